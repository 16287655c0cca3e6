"""The command that stores scores made elsewhere."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

import pamir_sql
from pamir_sql.cli.book_options import FormOptions, OwnFile, RoleOptions
from pamir_sql.cli.options import Format, Tags, WarehousePath, as_tags, listed, with_groups
from pamir_sql.cli.results import show_results

app = Typer()


@app.command("import")
@with_groups
def import_(
    scores: Annotated[Path, Argument(metavar="FILE", help="The file that holds the scores.")],
    *,
    name: Annotated[str, Option(help="The model's name in the warehouse.")],
    score: Annotated[str | None, Option(help="The column of scores.")] = None,
    kind: Annotated[
        Literal["risk", "probability", "points"] | None,
        Option(help="With points, higher is safer."),
    ] = None,
    grades: Annotated[list[str] | None, Option(help="The letter grades, safest first.")] = None,
    trained_until: Annotated[
        str | None, Option(metavar="DAY", help="The last day of the development sample.")
    ] = None,
    partial: Annotated[bool, Option("--partial", help="Let loans go unscored.")] = False,
    score_id: Annotated[str | None, Option(help="FILE's id column, if not --id.")] = None,
    tags: Tags = None,
    own: OwnFile,
    roles: RoleOptions,
    form: FormOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Store scores made elsewhere as a run.

    If --book names a stored book, the scores are matched to its loans by id, and a later import
    of the same --name adds to the run with no other option. Otherwise FILE holds the labels too,
    or --file and its options give the book, as they did for `run`.
    """
    from pamir_sql.datasets.score_form import OF_ONE_FILE

    dataset: Any = own.dataset or scores.stem
    options = roles.given() | form.given()
    if own.file:
        dataset = own.read(roles, form, warehouse)
        of_the_book_alone = () if own.file == scores else OF_ONE_FILE
        options = {
            option: value
            for option, value in form.given().items()
            if option not in of_the_book_alone
        }
    options["id"] = score_id or roles.id
    results = pamir_sql.Warehouse(warehouse).import_scores(
        scores,
        name=name,
        score=score,
        dataset=dataset,
        kind=kind,
        grades=listed(grades),
        trained_until=trained_until,
        partial=partial or None,
        tags=as_tags(tags),
        **options,
    )
    show_results(results, format)
