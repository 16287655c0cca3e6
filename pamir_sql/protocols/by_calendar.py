"""Refits on the dates of a calendar, on all earlier loans or on a window of them."""

from collections.abc import Iterator
from datetime import date
from typing import Final, Literal

import numpy as np
import polars as pl

from pamir_sql.datasets import Dataset
from pamir_sql.durations import Duration, as_day
from pamir_sql.protocols.delay import all_due, rising_times
from pamir_sql.protocols.fits import Fit, LabelHistory
from pamir_sql.spelling import option

NEVER: Final = "never"
Cadence = Duration | Literal["never"]

_MONTH = Duration(months=1)
_LAST_DAY_OF_ALL_MONTHS = 28


def checked_cadence(value: object) -> Cadence:
    if isinstance(value, str) and value == NEVER:
        return NEVER
    return checked_days("refit_every", value)


def checked_days(name: str, value: object) -> Duration:
    duration = Duration.of_book(value, name)
    if duration.microseconds or duration == Duration():
        raise ValueError(
            f"{name} must be whole days or months, as in {option(name, '12mo')}; got {value!r}"
        )
    return duration


def checked_start(value: object) -> date:
    start = as_day(value, "start")
    if start.day > _LAST_DAY_OF_ALL_MONTHS:
        raise ValueError(
            f"start must be a day from the 1st to the 28th, which every month has; got {value!r}"
        )
    return start


class Calendar:
    """The fits that one book allows on any day."""

    def __init__(
        self,
        dataset: Dataset,
        history: LabelHistory,
        *,
        lag: Duration,
        train_window: Duration | None,
        min_defaults: int,
    ) -> None:
        self._history, self._lag, self._window = history, lag, train_window
        self._min_defaults = min_defaults
        self._all_due, self._times = all_due(dataset, lag), rising_times(dataset)

    def fits(self, every: Cadence, start: date | None) -> list[Fit]:
        """A fit for each date up to the last loan's, but for those with too little to learn."""
        start = start or self._first_month()
        return [] if start is None else list(self._fits_on(self._days(start, every)))

    def _first_month(self) -> date | None:
        opening = self._times[0].item().date().replace(day=1)
        return next((fit.day for fit in self._fits_on(self._days(opening, _MONTH))), None)

    def _days(self, start: date, every: Cadence) -> pl.Series:
        last = self._times[-1].item().date()
        if isinstance(every, Duration):
            return pl.date_range(start, last, str(every), eager=True)
        return pl.Series([start] if start <= last else [], dtype=pl.Date)

    def _fits_on(self, days: pl.Series) -> Iterator[Fit]:
        midnights = days.cast(pl.Datetime("us"))
        first_arrivals = self._times.searchsorted(midnights.to_numpy())
        stops = self._all_due.searchsorted(midnights.to_numpy())
        starts = np.zeros_like(stops)
        if self._window:
            oldest = midnights.dt.offset_by(f"-{self._lag}").dt.offset_by(f"-{self._window}")
            starts = self._times.searchsorted(oldest.to_numpy())
        for day, first_arrival, start, stop in zip(
            days, first_arrivals.tolist(), starts.tolist(), stops.tolist(), strict=True
        ):
            known = self._history.before(day)
            counts = (np.count_nonzero(known[start:stop] == label) for label in (0, 1))
            if all(count >= self._min_defaults for count in counts):
                yield self._history.fit(range(start, stop), known, first_arrival, day)
