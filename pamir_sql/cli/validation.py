"""The commands that compare, validate and report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.options import Format, Run, WarehousePath
from pamir_sql.cli.results import name_synthetic

if TYPE_CHECKING:
    import polars as pl

app = Typer()

Alpha = Annotated[float, Option(help="The level of the tests and intervals.")]

_KEYS = ("dataset", "split", "mode")
_COMPARISON = (
    *(*_KEYS, "n", "auc_a", "auc_b", "auc_arrival_a", "auc_arrival_b", "auc_diff", "ci_low"),
    *("ci_high", "p_holm", "log_e_a", "log_e_b", "verdict"),
)
_VALIDATION = (
    *(*_KEYS, "status", "n", "n_defaults", "auc", "auc_low", "auc_high", "auc_arrival", "gini"),
    *("ks", "brier", "log_loss", "mean_pd", "default_rate", "spiegelhalter_z"),
)


@app.command()
def compare(
    a: Run,
    b: Run,
    alpha: Alpha = 0.05,
    across_settings: Annotated[
        bool, Option("--across-settings", help="The runs' settings differ, and that is the point.")
    ] = False,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Test whether two runs differ by more than noise."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.compare(a, b, alpha=alpha, across_settings=across_settings)
    output.show(figures, format, _COMPARISON, heading=f"a: {a}, b: {b}")
    verdicts = figures["verdict"].to_list()
    output.say(
        f"\nOf {len(verdicts)} tested at alpha {alpha:g}: {verdicts.count('a')} for {a}, "
        f"{verdicts.count('b')} for {b}, {verdicts.count('undecided')} undecided."
    )
    name_synthetic(history.results(a))


@app.command()
def validate(
    run: Run, alpha: Alpha = 0.05, warehouse: WarehousePath = None, format: Format = "table"
) -> None:
    """Show how well a run ranks, and how right its probabilities are."""
    history = pamir_sql.Warehouse(warehouse)
    output.show(history.validate(run, alpha=alpha), format, _VALIDATION)
    name_synthetic(history.results(run))


@app.command()
def calibration(
    run: Run,
    bins: Annotated[
        str, Option(help="A number of bins, or grade edges such as 0.01,0.05,0.2.")
    ] = "10",
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Set predicted against observed default rates, by bin or grade."""
    history = pamir_sql.Warehouse(warehouse)
    _show_parts(history.calibration(run, bins=_count_or_edges(bins)), format)
    name_synthetic(history.results(run))


@app.command()
def stability(
    run: Run,
    window: Annotated[str, Option(help="A number of positions, or a duration such as 3mo.")],
    alpha: Alpha = 0.05,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Follow a run's AUC, default rate and PSI from window to window."""
    history = pamir_sql.Warehouse(warehouse)
    size = int(window) if window.isdecimal() else window
    _show_parts(history.stability(run, window=size, alpha=alpha), format)
    name_synthetic(history.results(run))


@app.command()
def report(
    runs: Annotated[list[str] | None, Argument(help="The runs to cover. Default: all.")] = None,
    out: Annotated[Path, Option(help="The HTML file to write.")] = Path("report.html"),
    warehouse: WarehousePath = None,
) -> None:
    """Write an HTML report that opens with no network, and print its path."""
    print(pamir_sql.Warehouse(warehouse).report(out, runs or None))


def _count_or_edges(bins: str) -> int | list[float]:
    try:
        return int(bins) if bins.isdecimal() else [float(edge) for edge in bins.split(",")]
    except ValueError:
        raise ValueError(f"--bins takes a whole number, or edges with commas; got {bins}") from None


def _show_parts(figures: "pl.DataFrame", format: str) -> None:
    output.show(figures, format, [name for name in figures.columns[2:] if name != "auc_se"])
    if figures.is_empty():
        output.say("The run has no resolved scores on a dataset that finished without a failure.")
