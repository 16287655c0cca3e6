"""The commands about grades and cut-offs."""

from typing import Annotated, Any

from typer import Argument, Option, Typer

import pamir_sql
from pamir_sql.cli.options import (
    AcrossSettings,
    Format,
    Run,
    SelectionOptions,
    WarehousePath,
    with_groups,
)
from pamir_sql.cli.results import name_synthetic, show_figures

app = Typer()

# Beside a second run, the table shows only the differences in these.
_OF_EACH_SIDE = ("n_approved", "n_defaults", "exposure", "loss")
# Loans that tie at a cut-off are approved in part, but a table counts whole loans.
_COUNTS = "^(n_.*|defaults_saved)$"


@app.command()
@with_groups
def calibration(
    run: Run,
    *,
    bins: Annotated[
        str, Option(help="A number of bins, or grade edges such as 0.01,0.05,0.2.")
    ] = "10",
    edges: Annotated[str | None, Option(help="Grade edges, even a single one.")] = None,
    grades: Annotated[str | None, Option(help="An attribute whose values are the bins.")] = None,
    correlation: Annotated[
        float | None, Option(help="Also test with this asset correlation, such as 0.04.")
    ] = None,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Set predicted against observed default rates, by bin or grade."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.calibration(
        run,
        bins=int(bins) if bins.isdecimal() and not edges else _numbers("bins", edges or bins),
        grades=grades,
        correlation=correlation,
        **selection.keywords(),
    )
    show_figures(figures, format, selection)
    name_synthetic(history.results(run))


@app.command()
@with_groups
def concentration(
    run: Run,
    *,
    grades: Annotated[str | None, Option(help="The attribute that holds the grades.")] = None,
    edges: Annotated[str | None, Option(help="Or the edges between them: 0.01,0.05,0.2.")] = None,
    n_grades: Annotated[int | None, Option(help="The size of the whole scale.")] = None,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Measure how much the loans crowd into a few grades."""
    if grades and edges:
        raise ValueError("give --grades or --edges, not both")
    figures = pamir_sql.Warehouse(warehouse).concentration(
        run,
        grades=_numbers("edges", edges) if edges else grades,
        n_grades=n_grades,
        **selection.keywords(),
    )
    show_figures(figures, format, selection)


@app.command()
@with_groups
def gains(
    run: Run,
    *,
    bins: Annotated[int, Option(help="The number of bins.")] = 20,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Show the table behind the ROC, CAP and lift curves."""
    history = pamir_sql.Warehouse(warehouse)
    show_figures(history.gains(run, bins=bins, **selection.keywords()), format, selection)
    name_synthetic(history.results(run))


@app.command()
@with_groups
def cutoffs(
    a: Run,
    b: Annotated[str | None, Argument(help="A second run: shows what the first saves.")] = None,
    *,
    approval: Annotated[str | None, Option(help="Shares to approve, such as 0.7,0.8,0.9.")] = None,
    across_settings: AcrossSettings = False,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Show what approving the safest loans would cost or save."""
    import polars as pl

    history = pamir_sql.Warehouse(warehouse)
    shares: dict[str, Any] = {"approval": _numbers("approval", approval)} if approval else {}
    figures = history.cutoffs(
        a, b, across_settings=across_settings, **shares, **selection.keywords()
    )
    if format == "table":
        counts = pl.col(_COUNTS).exclude(selection.segments_among(figures.columns))
        figures = figures.with_columns(counts.round().cast(pl.Int64))
    hidden = ["run_id_a", "run_id_b"]
    hidden += [f"{name}_{side}" for name in _OF_EACH_SIDE for side in "ab"]
    show_figures(figures, format, selection, hidden=hidden, sides=(a, b) if b else None)
    name_synthetic(history.results(a))


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise ValueError(f"--{option} takes numbers with commas between them; got {text}") from None
