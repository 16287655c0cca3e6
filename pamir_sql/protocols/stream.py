"""The streaming protocol: labels come late, and the model is refitted as they do."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date, timedelta
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from pamir_sql import checks
from pamir_sql.datasets import Dataset
from pamir_sql.durations import Duration
from pamir_sql.protocols import by_calendar, by_defaults
from pamir_sql.protocols.delay import needs_horizon
from pamir_sql.protocols.fits import Fit, LabelHistory
from pamir_sql.protocols.refits import Plan, Refit
from pamir_sql.spelling import option

_REFERENCE_LAG = 1000
_BY_DEFAULTS = {"k_refit": 10, "min_defaults": 3}
# Scorecard libraries cannot bin a handful of defaults.
_BY_CALENDAR = {"refit_every": "1mo", "min_defaults": 30}
_CALENDAR_ONLY = ("refit_every", "train_window", "start")
_CHECKS: dict[str, Callable[[Any], object]] = {
    "mode": partial(checks.one_of, "mode", allowed=checks.MODES),
    "lag": partial(checks.whole, "lag", least=0),
    "calendar_lag": partial(Duration.of_book, option="lag"),
    "refit_every": by_calendar.checked_cadence,
    "train_window": partial(by_calendar.checked_days, "train_window"),
    "start": by_calendar.checked_start,
    "k_refit": partial(checks.whole, "k_refit"),
    "min_defaults": partial(checks.whole, "min_defaults"),
    "max_lag_frac": partial(checks.fraction, "max_lag_frac"),
}
_PROBES = 3


@dataclass(frozen=True, kw_only=True)
class Stream:
    """A lag in rows or on the calendar, and refits by a count of defaults or on the calendar."""

    protocol: ClassVar[str] = "stream"

    mode: str
    lag: int | None = None
    calendar_lag: Duration | None = None
    refit_every: by_calendar.Cadence | None = None
    train_window: Duration | None = None
    start: date | None = None
    k_refit: int | None = None
    min_defaults: int
    max_lag_frac: float | None = None

    @classmethod
    def checked(cls, books: Sequence[Dataset], *, lag: object = None, **given: object) -> Self:
        """The settings that were given, and the defaults that suit the user's `books`."""
        if lag is None:
            lag = _default_lag(books)
        is_dated = isinstance(lag, str | timedelta)
        _refuse_clashes(given, is_dated=is_dated)
        # A refresh score does not depend on the lag, so it says nothing about a real lender.
        has_own = any(book.kind == "own" for book in books)
        settings: dict[str, Any] = {
            "mode": "arrival" if is_dated or has_own else "refresh",
            "calendar_lag" if is_dated else "lag": lag,
            **(_BY_CALENDAR if is_dated and "k_refit" not in given else _BY_DEFAULTS),
            **given,
        }
        settings = {name: _CHECKS[name](value) for name, value in settings.items()}
        return cls(**settings)

    @classmethod
    def options_of(cls, run: Mapping[str, Any]) -> dict[str, Any]:
        """The options that would give a stored run's settings."""
        options = {field.name: run[field.name] for field in fields(cls)}
        if calendar_lag := options.pop("calendar_lag"):
            options["lag"] = calendar_lag
        return options

    def settings(self) -> dict[str, Any]:
        return {
            name: str(value) if isinstance(value, Duration) else value
            for name, value in vars(self).items()
        }

    def plan(self, dataset: Dataset, history: LabelHistory, keep: str) -> Plan:
        n = len(dataset)
        if self.calendar_lag and self.refit_every:
            calendar = by_calendar.Calendar(
                dataset,
                history,
                lag=self.calendar_lag,
                train_window=self.train_window,
                min_defaults=self.min_defaults,
            )
            return Plan(self._refits(calendar.fits(self.refit_every, self.start), n, keep))
        assert self.k_refit is not None
        counts = {"k_refit": self.k_refit, "min_defaults": self.min_defaults}
        if self.calendar_lag:
            fits = by_defaults.lagged_by_time(dataset, history, self.calendar_lag, **counts)
            return Plan(self._refits(fits, n, keep))
        lag = self._lag_in_rows(dataset)
        refits = self._refits(by_defaults.lagged_by_rows(dataset.y, lag, **counts), n, keep)
        return Plan(refits, n_resolved=max(n - lag, 0), lag_effective=lag)

    def _refits(self, fits: list[Fit], n: int, keep: str) -> list[Refit]:
        """Give each fit the rows that it scores, of the `n` that there are."""
        arrivals = _up_to_the_next([fit.first_arrival for fit in fits], n)
        is_refresh = self.mode == "refresh"
        judged = _up_to_the_next([fit.train.stop for fit in fits], n) if is_refresh else arrivals
        # Replay and decay ask what a model would have said, had it stayed in force.
        scores_all_later = is_refresh or (self.refit_every is not None and keep == "all")
        scored = [range(rows.start, n) for rows in judged] if scores_all_later else judged
        used = [place for place, rows in enumerate(scored) if rows]
        probed = _spread([place for place in used if len(scored[place]) > 1])
        return [
            Refit(
                index=index,
                train=fits[place].train,
                scored=scored[place],
                judged=judged[place],
                arrivals=arrivals[place],
                day=fits[place].day,
                withheld=fits[place].withheld,
                relabelled=fits[place].relabelled,
                probe=place in probed,
            )
            for index, place in enumerate(used)
        ]

    def _lag_in_rows(self, dataset: Dataset) -> int:
        assert self.lag is not None
        if dataset.horizon:
            raise ValueError(
                f"the labels of {dataset.name} take {dataset.horizon} to mature, which a lag of "
                f"{self.lag} rows would leak: pass {option('lag', str(dataset.horizon))} or longer"
            )
        lag, n = self.lag, len(dataset)
        if self.max_lag_frac is not None:
            lag = min(lag, math.floor(self.max_lag_frac * n))
        # Two benchmark tables are no longer than the reference lag, and would resolve nothing.
        return n // 5 if dataset.kind == "benchmark" and n <= lag else lag


def _refuse_clashes(given: Mapping[str, object], *, is_dated: bool) -> None:
    on_calendar = next((name for name in _CALENDAR_ONLY if name in given), None)
    if on_calendar and "k_refit" in given:
        raise ValueError(
            f"{option('k_refit')} refits by a count of defaults, and {option(on_calendar)} is for "
            "refits on the calendar: give only one of them"
        )
    if on_calendar and not is_dated:
        raise ValueError(
            f"{option(on_calendar)} needs a lag on the calendar, such as {option('lag', '12mo')}, "
            f"and so a book with {option('time')} and {option('horizon')}"
        )
    if is_dated and given.get("mode") == "refresh":
        raise ValueError("a calendar lag scores each loan on arrival: mode must be 'arrival'")
    if is_dated and "max_lag_frac" in given:
        raise ValueError("max_lag_frac caps a lag in rows, so it cannot go with a calendar lag")


def _default_lag(books: Sequence[Dataset]) -> int | str:
    """The books' horizon. A dated book of the user's must have one; all else gets 1,000 rows."""
    for book in books:
        if book.kind == "own" and book.time is not None and book.horizon is None:
            raise ValueError(
                f"{book.name} has dates but no performance window, so "
                f"{needs_horizon(book, '12mo')}. To count the delay in rows all the same, pass "
                f"{option('lag', _REFERENCE_LAG)}"
            )
    horizons = sorted({str(book.horizon) for book in books if book.horizon})
    if len(horizons) > 1:
        raise ValueError(
            f"the books have different horizons, {' and '.join(horizons)}: pass a "
            f"{option('lag')} that is as long as the longest"
        )
    return horizons[0] if horizons else _REFERENCE_LAG


def _up_to_the_next(starts: list[int], n: int) -> list[range]:
    return [range(*edges) for edges in pairwise([*starts, n])]


def _spread(indices: list[int]) -> set[int]:
    """A few of `indices`, from the first to the last."""
    places = np.linspace(0, len(indices) - 1, min(_PROBES, len(indices)), dtype=int)
    return {indices[place] for place in places}
