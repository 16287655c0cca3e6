"""The commands about grades and cut-offs."""

from typing import Annotated

from typer import Option, Typer

import pamir_sql
from pamir_sql.cli.options import (
    Format,
    Run,
    SelectionOptions,
    WarehousePath,
    with_groups,
)
from pamir_sql.cli.results import name_synthetic, show_figures

app = Typer()


@app.command()
@with_groups
def calibration(
    run: Run,
    *,
    bins: Annotated[
        str, Option(help="A number of bins, or grade edges such as 0.01,0.05,0.2.")
    ] = "10",
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Set predicted against observed default rates, by bin or grade."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.calibration(run, bins=_count_or_edges(bins), **selection.keywords())
    show_figures(figures, format)
    name_synthetic(history.results(run))


def _count_or_edges(bins: str) -> int | list[float]:
    try:
        return int(bins) if bins.isdecimal() else [float(edge) for edge in bins.split(",")]
    except ValueError:
        raise ValueError(f"--bins takes a whole number, or edges with commas; got {bins}") from None
