"""The command that writes the report."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import pamir_sql
from pamir_sql.cli.options import (
    WarehousePath,
)

app = Typer()


@app.command()
def report(
    runs: Annotated[list[str] | None, Argument(help="The runs to cover. Default: all.")] = None,
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("report.html"),
    warehouse: WarehousePath = None,
) -> None:
    """Write an HTML report that opens with no network, and print its path."""
    print(pamir_sql.Warehouse(warehouse).report(out, runs or None))
