"""The command that writes the report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import pamir_sql
from pamir_sql.cli.options import WarehousePath

app = Typer()


@app.command()
def report(
    runs: Annotated[list[str] | None, Argument(help="The runs to cover. Default: all.")] = None,
    out: Annotated[Path, Option(help="The .html or .xlsx file to write.")] = Path("report.html"),
    champion: Annotated[
        str | None,
        Option(metavar="RUN", help="The score in production. Default: the book's first import."),
    ] = None,
    as_of: Annotated[str | None, Option(metavar="DAY", help="Only what was known then.")] = None,
    warehouse: WarehousePath = None,
) -> None:
    """Write a report, as a page or a workbook, and print its path."""
    print(pamir_sql.Warehouse(warehouse).report(out, runs or None, champion=champion, as_of=as_of))
