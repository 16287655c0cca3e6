"""The commands about stored books."""

from typer import Typer

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.options import (
    Format,
    WarehousePath,
)

app = Typer()


@app.command()
def books(warehouse: WarehousePath = None, format: Format = "table") -> None:
    """List the stored books."""
    output.show(pamir_sql.Warehouse(warehouse).books(), format)
