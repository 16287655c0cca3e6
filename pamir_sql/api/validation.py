"""Comparing and validating stored runs: the arguments' checks, around the macros of those names."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise
from numbers import Real

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History
from pamir_sql.durations import Duration


def compare(history: History, a: str, b: str, alpha: float, across_settings: bool) -> pl.DataFrame:
    return _figures(
        history,
        "compare",
        run_a=checks.text("a", a),
        run_b=checks.text("b", b),
        alpha=checks.fraction("alpha", alpha),
        across_settings=bool(across_settings),
    )


def validate(history: History, run: str, alpha: float) -> pl.DataFrame:
    return _figures(history, "validate", run=run, alpha=checks.fraction("alpha", alpha))


def calibration(history: History, run: str, bins: int | Iterable[float]) -> pl.DataFrame:
    if isinstance(bins, Iterable) and not isinstance(bins, str):
        return _figures(history, "calibration", run=run, bins=None, edges=_edges([*bins]))
    return _figures(history, "calibration", run=run, bins=checks.whole("bins", bins), edges=None)


def stability(
    history: History, run: str, window: int | str | timedelta, alpha: float
) -> pl.DataFrame:
    options = {"run": run, "alpha": checks.fraction("alpha", alpha)}
    if not isinstance(window, str | timedelta):
        positions = checks.whole("window", window)
        return _figures(history, "stability_by_position", positions=positions, **options)
    duration = Duration.parse(window, "window")
    if bool(duration.months) == bool(duration.days or duration.microseconds):
        raise ValueError(
            f"window must be longer than 0, in whole months or days and hours; got {window!r}"
        )
    return _figures(history, "stability_by_time", duration=str(duration), **options)


def _edges(edges: list[float]) -> list[float]:
    are_probabilities = all(isinstance(edge, Real) and 0 <= edge <= 1 for edge in edges)
    if not edges or not are_probabilities or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(
            f"bins must be a number of bins, or rising grade edges from 0 to 1; got {edges!r}"
        )
    return [float(edge) for edge in edges]


def _figures(history: History, query: str, **params: object) -> pl.DataFrame:
    """Only i.i.d. runs have splits."""
    figures = history.query(f"validation/{query}", **params)
    return figures if figures["split"].count() else figures.drop("split")
