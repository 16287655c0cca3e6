"""The commands about stored books."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, confirm

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.book_options import FormOptions, RoleOptions
from pamir_sql.cli.options import Format, WarehousePath, Yes, with_groups
from pamir_sql.names import counted, listing

app = Typer()

_BOOK_COLUMNS = (
    *("book", "horizon", "first_as_of", "as_of", "outcomes_until"),
    *("n_loads", "n_loans", "n_defaults", "attributes"),
)


@app.command()
@with_groups
def load(
    export: Annotated[Path, Argument(metavar="FILE", help="The export: a file, folder or glob.")],
    *,
    book: Annotated[str, Option(help="The stored book. The first load creates it.")],
    restate: Annotated[
        bool, Option("--restate", help="Let the export overrule what was first recorded.")
    ] = False,
    outcomes_complete: Annotated[
        bool | None,
        Option(
            "--outcomes-complete/--outcomes-incomplete",
            help="Whether all defaults up to --as-of are now known. Default: if FILE gives the "
            "status of any earlier loan.",
            show_default=False,
        ),
    ] = None,
    roles: RoleOptions,
    form: FormOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Take an export into a stored book.

    The first load needs --id, --time, --target, --outcome-time and --horizon. The book remembers
    them, so a later one needs only --book and --as-of.
    """
    counts = pamir_sql.Warehouse(warehouse).load(
        export,
        book=book,
        restate=restate,
        outcomes_complete=outcomes_complete,
        **roles.given() | form.given(),
    )
    output.show(counts, format)


@app.command()
def books(warehouse: WarehousePath = None, format: Format = "table") -> None:
    """List the stored books."""
    output.show(pamir_sql.Warehouse(warehouse).books(), format, _BOOK_COLUMNS)


@app.command()
def delete_book(
    book: Annotated[str, Argument(help="A stored book's name.")],
    yes: Yes = False,
    warehouse: WarehousePath = None,
) -> None:
    """Remove a stored book, with its runs."""
    history = pamir_sql.Warehouse(warehouse)
    models = history.book_runs(book)["model"]
    runs = counted(len(models), "run")
    if not yes:
        which = (
            f" ({listing(map(repr, models.unique(maintain_order=True)))})" if len(models) else ""
        )
        confirm(f"Delete the book {book!r} and its {runs}{which}?", abort=True, err=True)
    history.delete_book(book)
    output.say(f"Deleted the book {book!r} and its {runs}.")
