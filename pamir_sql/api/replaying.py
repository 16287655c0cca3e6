"""Other settings of a stored run, and the ageing of its models, from its stored scores."""

import math
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any, Unpack

import polars as pl

from pamir_sql import checks, engine
from pamir_sql.api.history import History
from pamir_sql.api.selection import Selecting, Selection
from pamir_sql.durations import Duration
from pamir_sql.errors import warn
from pamir_sql.protocols.by_calendar import checked_cadence
from pamir_sql.spelling import option

Span = str | timedelta

_MOST_SETTINGS = 20_000
# A grid is worked through in parts, which bounds its memory.
_SETTINGS_TIMES_LOANS_A_PART = 2_000_000
_PAIRED_ONLY = ("auc_diff", "ci_low", "ci_high")


class Replaying(History):
    def replay(
        self,
        run: str,
        *,
        lag: int | Span | Iterable[int | Span] | None = None,
        refit_every: Span | Iterable[Span] | None = None,
        k_refit: int | Iterable[int] | None = None,
        mode: str | Iterable[str] | None = None,
        paired: bool = False,
        alpha: float = 0.05,
    ) -> pl.DataFrame:
        """The results that `run` would have had at other settings, from its stored scores.

        Each setting takes a list too, for a grid. No model is called. Settings judge different
        loans, so compare them by `auc_common`, the AUC on arrival on the loans that all judge.

        Args:
            lag: A longer lag: in rows, or longer by whole steps of the run's `refit_every`.
            refit_every: A multiple of the run's, or "never".
            k_refit: A multiple of the run's.
            mode: "refresh" or "arrival", for a run with a lag in rows.
            paired: Add `auc_diff`, each `auc_common` less the first setting's, with its interval.
            alpha: The level of that interval.
        """
        grid = {
            "lags": _each("lag", lag, _checked_lag),
            "refit_every": _each("refit_every", refit_every, checked_cadence),
            "k_refits": _each("k_refit", k_refit, partial(checks.whole, "k_refit")),
            "modes": _each("mode", mode, partial(checks.one_of, "mode", allowed=checks.MODES)),
        }
        if math.prod(len(values) for values in grid.values() if values) > _MOST_SETTINGS:
            raise ValueError(f"replay takes up to {_MOST_SETTINGS:,} settings: ask for fewer")
        test = {"paired": checks.flag("paired", paired), "alpha": checks.fraction("alpha", alpha)}
        asked = {"run": checks.text("run", run), "part_size": _SETTINGS_TIMES_LOANS_A_PART, **grid}
        with self.store.reading() as connection, engine.refusals():
            engine.script(connection, "replaying/grid", asked)
            results = pl.concat(
                engine.short_frame(
                    connection, engine.statement("replaying/part"), {"part": part} | test
                )
                for (part,) in engine.rows(connection, engine.statement("replaying/parts"))
            )
        return _saying_what_lacks(results if paired else results.drop(_PAIRED_ONLY), run)

    def decay(
        self,
        run: str,
        *,
        matrix: bool = False,
        window: str | None = None,
        alpha: float = 0.05,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """What a model loses as it ages, a row for each `age`: the months since its refit.

        `auc` is that of the scores of that age, and `auc_fresh` that of the arrival scores on the
        same loans. The run needs `refit_every`.

        Args:
            matrix: Give instead the AUC of each refit in each window of origination.
            window: The length of those windows, in months; by default the run's `refit_every`.
            alpha: The level of the interval of `auc_diff`.
        """
        if window is not None and not matrix:
            raise ValueError(f"{option('window')} goes with {option('matrix', True)}")
        figures = self.figures(
            "replaying/decay",
            Selection.checked("decay", selection),
            run=run,
            matrix=checks.flag("matrix", matrix),
            size=None if window is None else str(Duration.of_book(window, "window")),
            alpha=checks.fraction("alpha", alpha),
        )
        return _saying_what_lacks(figures, run)


def _each(name: str, values: Any, check: Callable[[Any], object]) -> list[str] | None:
    """The checked values as text. Those past the limit of a grid are not even read."""
    if values is None:
        return None
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    listed = [values] if is_one else list(islice(values, _MOST_SETTINGS + 1))
    if not listed:
        raise ValueError(f"{name} must not be an empty list")
    return [str(check(value)) for value in listed]


def _checked_lag(lag: object) -> Duration | int:
    if isinstance(lag, Span):
        return Duration.of_book(lag, "lag")
    return checks.whole("lag", lag, least=0)


def _saying_what_lacks(figures: pl.DataFrame, run: str) -> pl.DataFrame:
    n_lacking = figures.filter(pl.col("n_missing") > 0).height
    if not n_lacking:
        return figures.drop("n_missing")
    warn(
        f"{n_lacking:,} of the {figures.height:,} rows leave out loans, as counted in n_missing: "
        f"they joined the book after the refits of {run} that would score them. Evaluate the "
        "model afresh for the whole answer."
    )
    return figures
