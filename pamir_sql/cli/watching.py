"""The commands that follow a book and its scores through time."""

from typing import Annotated

from typer import Option, Typer

import pamir_sql
from pamir_sql.cli.options import (
    Alpha,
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
def stability(
    run: Run,
    *,
    window: Annotated[str, Option(help="A number of positions, or a duration such as 3mo.")],
    alpha: Alpha = 0.05,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Follow a run's AUC, default rate and PSI from window to window."""
    history = pamir_sql.Warehouse(warehouse)
    size = int(window) if window.isdecimal() else window
    figures = history.stability(run, window=size, alpha=alpha, **selection.keywords())
    show_figures(figures, format, hidden=["auc_se"])
    name_synthetic(history.results(run))
