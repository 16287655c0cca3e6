"""The commands that follow a book and its scores through time."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Argument, Exit, Option, Typer

import pamir_sql
from pamir_sql.cli.options import (
    Alpha,
    Format,
    Run,
    SelectionOptions,
    WarehousePath,
    as_days,
    with_groups,
)
from pamir_sql.cli.output import say, show
from pamir_sql.cli.results import name_synthetic, show_figures

if TYPE_CHECKING:
    import polars as pl

    from pamir_sql.api.selection import Period

app = Typer()

Window = Annotated[str, Option(help="The length of a window of origination, such as 3mo.")]
Reference = Annotated[
    str | None, Option(metavar="FIRST,LAST", help="Compare with the loans made on these days.")
]

_WORST_FIRST = ("red", "amber", "green")
_VALUES = {
    "drift": "the population stability index",
    "early_default": "the default rate at that age, divided by the reference rate",
    "gini": "how far the Gini has fallen below the reference Gini",
    "calibration": "the default rate, divided by the mean PD (shown as the reference)",
}
_ALARM = 3
_HEADINGS = ("dataset", "mode", "backtest")
_NO_LOANS = "No scored loan is selected on a dataset that finished without a failure."


@app.command()
@with_groups
def monitor(
    run: Run,
    *,
    window: Window = "3mo",
    reference: Reference = None,
    limits: Annotated[
        list[str] | None,
        Option(metavar="CHECK=AMBER,RED", help="Other sizes for a check's lights; repeatable."),
    ] = None,
    correlation: Annotated[
        float | None, Option(help="An asset correlation for the calibration test.")
    ] = None,
    fail_on: Annotated[
        Literal["amber", "red"] | None,
        Option(help="Exit with 3 if the latest light of any check and subject is this bad."),
    ] = None,
    every_window: Annotated[
        bool, Option("--all", help="Show every window, and not only the latest lights.")
    ] = False,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Show a light for drift, early defaults, Gini and calibration."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.monitor(
        run,
        window=window,
        reference=_as_period(reference),
        limits=_as_limits(limits),
        correlation=correlation,
        **selection.keywords(),
    )
    latest = figures.filter("is_latest")
    shown = figures if every_window or format != "table" else _worst_first(latest)
    _show_windows(shown, format, selection)
    if format == "table" and shown.height:
        _explain_values(set(shown["check"]))
    lights = Counter(latest["light"])
    if lights:
        counts = ", ".join(f"{lights[light]} {light}" for light in _WORST_FIRST)
        if lights[None]:
            counts += f", {lights[None]} not lit"
        say(f"\nLatest lights: {counts}.")
    results = history.results(run)
    name_synthetic(results)
    if fail_on and (lights["red"] or lights[fail_on]):
        raise Exit(_ALARM)
    # A scheduler must not take a dataset that could not be watched for one that is well.
    if failed := results.filter(results["status"].is_in(["failed", "unavailable"])).height:
        say(f"The run failed on {failed} of its datasets, which have no lights.")
        raise Exit(1)


@app.command()
@with_groups
def drift(
    run: Run,
    *,
    window: Window = "1mo",
    reference: Reference = None,
    bins: Annotated[bool, Option("--bins", help="Show the shares behind each PSI.")] = False,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Show how far the score and each attribute have moved from the reference."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.drift(
        run, window=window, reference=_as_period(reference), bins=bins, **selection.keywords()
    )
    _show_windows(figures, format, selection)
    name_synthetic(history.results(run))


@app.command()
@with_groups
def vintages(
    book: Annotated[str, Argument(help="A stored book, or the dataset of a run.")],
    *,
    months: Annotated[str, Option(help="The ages to look at, with commas.")] = "3,6,12",
    window: Window = "3mo",
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Show a book's default rate by window of origination and age."""
    ages = [age.strip() for age in months.split(",")]
    if not all(age.isdecimal() for age in ages):
        raise ValueError(f"--months takes whole numbers with commas, such as 3,6,12; got {months}")
    figures = pamir_sql.Warehouse(warehouse).vintages(
        book, months=map(int, ages), window=window, **selection.keywords()
    )
    _show_windows(
        figures, format, selection, "No window has selected loans that are all old enough."
    )


@app.command()
@with_groups
def stability(
    run: Run,
    *,
    window: Annotated[str, Option(help="A number of positions, or a duration such as 3mo.")],
    reference: Reference = None,
    alpha: Alpha = 0.05,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Follow a run's AUC, default rate and PSI from window to window."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.stability(
        run,
        window=int(window) if window.isdecimal() else window,
        reference=_as_period(reference),
        alpha=alpha,
        **selection.keywords(),
    )
    show_figures(figures, format, selection, hidden=["auc_se", "n_empty_bins", "is_reference"])
    name_synthetic(history.results(run))


def _as_period(days: str | None) -> "Period | None":
    """The API refuses anything but two days."""
    return cast("Period | None", as_days(days))


def _as_limits(limits: list[str] | None) -> dict[str, list[float]]:
    parsed = {}
    for limit in limits or ():
        check, _, sizes = limit.partition("=")
        try:
            parsed[check.strip()] = [float(size) for size in sizes.split(",")]
        except ValueError:
            raise ValueError(
                f"--limits takes CHECK=AMBER,RED, such as gini=0.03,0.08; got {limit}"
            ) from None
    return parsed


def _explain_values(checks: set[str]) -> None:
    say("\nA higher value is worse. It is:")
    for check, meaning in _VALUES.items():
        if check in checks:
            say(f"  {check:15}{meaning}")


def _worst_first(lights: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    return lights.sort(
        pl.col("light").cast(pl.Enum(_WORST_FIRST)), nulls_last=True, maintain_order=True
    )


def _show_windows(
    figures: "pl.DataFrame", format: str, selection: SelectionOptions, if_empty: str = _NO_LOANS
) -> None:
    # What is the same in every row would push the light off its line.
    alike = [name for name in _HEADINGS if name in figures and figures[name].n_unique() == 1]
    if figures.height:
        show_figures(figures, format, selection, hidden=["is_latest", *alike])
    else:
        if format != "table":
            show(figures, format)
        say(if_empty)
    if "backtest" in alike and figures["backtest"][0] is True:
        say("A backtest: the run was stored after that day.")
