"""The commands that answer from stored scores, and call no model."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.options import (
    Alpha,
    Format,
    Run,
    SelectionOptions,
    Tags,
    WarehousePath,
    as_tags,
    listed,
    number_or_text,
    with_groups,
)
from pamir_sql.cli.results import name_synthetic, show_figures, show_results

if TYPE_CHECKING:
    import polars as pl

app = Typer()

Values = Annotated[list[str] | None, Option(help="One value or several: repeat it, or use commas.")]

_IN_ROWS = ("mode", "lag", "lag_effective", "k_refit", "n_refits", "status", "auc", "auc_arrival")
_ON_THE_CALENDAR = ("calendar_lag", "refit_every", "start", "n_refits", "status", "auc")
_ON_COMMON_LOANS = ("n_missing", "n_common", "auc_common", "auc_diff", "ci_low", "ci_high")


@app.command()
def replay(
    run: Run,
    *,
    lag: Values = None,
    refit_every: Values = None,
    k_refit: Values = None,
    mode: Values = None,
    paired: Annotated[
        bool, Option("--paired", help="Test each setting against the first.")
    ] = False,
    alpha: Alpha = 0.05,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Give a run's results at other settings, with no refit."""
    results = pamir_sql.Warehouse(warehouse).replay(
        run,
        lag=_numbers_or_text(lag),
        refit_every=listed(refit_every),
        k_refit=_numbers_or_text(k_refit),
        mode=listed(mode),
        paired=paired,
        alpha=alpha,
    )
    output.show(_main_columns(results) if format == "table" else results, format)
    name_synthetic(results.unique("dataset", maintain_order=True))


@app.command()
@with_groups
def decay(
    run: Run,
    *,
    matrix: Annotated[
        bool, Option("--matrix", help="The AUC of each refit in each window of origination.")
    ] = False,
    window: Annotated[str | None, Option(help="The length of those windows, such as 12mo.")] = None,
    alpha: Alpha = 0.05,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Show what a model loses with each month since its refit."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.decay(run, matrix=matrix, window=window, alpha=alpha, **selection.keywords())
    show_figures(figures, format, selection, hidden=["mode"])
    name_synthetic(history.results(run))


@app.command()
def blend(
    runs: Annotated[
        list[str], Argument(metavar="RUN[=WEIGHT]...", help="Two or more; a weight defaults to 1.")
    ],
    *,
    name: Annotated[str, Option(help="The blend's name in the warehouse.")],
    tags: Tags = None,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Store the weighted mean of runs' probabilities as a run."""
    weights = dict(map(_weighted, runs))
    if len(weights) < len(runs):
        raise ValueError("a blend takes each run once, and one was named twice")
    results = pamir_sql.Warehouse(warehouse).blend(weights, name=name, tags=as_tags(tags))
    show_results(results, format)


def _main_columns(results: "pl.DataFrame") -> "pl.DataFrame":
    """Few enough for one table, so without those that only say the usual."""
    usual = {"dataset": results["dataset"][0], "status": "scored", "lag_effective": results["lag"]}
    quiet = [name for name, value in usual.items() if results[name].eq_missing(value).all()]
    settings = _IN_ROWS if results["lag"].count() else _ON_THE_CALENDAR
    shown = results.select(
        name
        for name in ("dataset", *settings, *_ON_COMMON_LOANS)
        if name in results and name not in quiet
    )
    return shown.rename({"calendar_lag": "lag"}, strict=False)


def _weighted(argument: str) -> tuple[str, Any]:
    run, equals, weight = argument.rpartition("=")
    return (run, number_or_text(weight)) if equals else (argument, 1)


def _numbers_or_text(values: list[str] | None) -> Any:
    """The API says what is wrong with a value that is neither a count nor a duration."""
    parts = listed(values)
    return parts and [number_or_text(part) for part in parts]
