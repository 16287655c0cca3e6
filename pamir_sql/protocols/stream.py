"""The streaming protocol: labels come late, and the model is refitted as they do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pamir_sql import checks
from pamir_sql.datasets import Dataset
from pamir_sql.durations import Duration
from pamir_sql.protocols.delay import first_rows_to_know, needs_horizon
from pamir_sql.protocols.refits import Labels, Plan, Refit
from pamir_sql.spelling import option

_REFERENCE_LAG = 1000
_PROBES = 3


@dataclass(frozen=True, kw_only=True)
class Stream:
    """The streaming protocol, with a lag in rows or on the calendar."""

    protocol: ClassVar[str] = "stream"

    mode: str
    lag: int | None
    calendar_lag: Duration | None
    k_refit: int
    min_defaults: int
    max_lag_frac: float | None

    @classmethod
    def checked(
        cls,
        books: Sequence[Dataset],
        *,
        mode: object = None,
        lag: object = None,
        k_refit: object = 10,
        min_defaults: object = 3,
        max_lag_frac: object = None,
    ) -> Self:
        """The settings that were given, and the defaults that suit the user's `books`."""
        if lag is None:
            lag = _default_lag(books)
        calendar_lag = Duration.of_book(lag, "lag") if isinstance(lag, str | timedelta) else None
        if mode is None:
            # A refresh score does not depend on the lag, so it says nothing about a real lender.
            has_own = any(book.kind == "own" for book in books)
            mode = "arrival" if calendar_lag or has_own else "refresh"
        if calendar_lag and mode == "refresh":
            raise ValueError("a calendar lag scores each loan on arrival: mode must be 'arrival'")
        if calendar_lag and max_lag_frac is not None:
            raise ValueError("max_lag_frac caps a lag in rows, so it cannot go with a calendar lag")
        return cls(
            mode=checks.one_of("mode", mode, checks.MODES),
            lag=None if calendar_lag else checks.whole("lag", lag, least=0),
            calendar_lag=calendar_lag,
            k_refit=checks.whole("k_refit", k_refit),
            min_defaults=checks.whole("min_defaults", min_defaults),
            max_lag_frac=(
                None if max_lag_frac is None else checks.fraction("max_lag_frac", max_lag_frac)
            ),
        )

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

    def plan(self, dataset: Dataset) -> Plan:
        n = len(dataset)
        if self.calendar_lag:
            first_to_know = first_rows_to_know(dataset, self.calendar_lag)
            prefixes = _whole_date_prefixes(dataset, self.k_refit, self.min_defaults)
            return Plan(self._refits(prefixes, first_to_know[prefixes - 1], n))
        lag = self._lag_in_rows(dataset)
        prefixes = _prefixes(dataset.y, self.k_refit, self.min_defaults)
        refits = self._refits(prefixes, prefixes + lag, n)
        return Plan(refits, n_resolved=max(n - lag, 0), lag_effective=lag)

    def _refits(self, prefixes: NDArray[np.intp], starts: NDArray[np.intp], n: int) -> list[Refit]:
        """Each refit trains on one of `prefixes`, and takes effect at its row of `starts`."""
        # A refit that the next replaces before any loan arrives, or that comes after the last
        # loan, would score nothing.
        is_used = starts < np.minimum(np.append(starts[1:], n), n)
        rescored = [range(*edges) for edges in pairwise([*prefixes[is_used].tolist(), n])]
        arrivals = [range(*edges) for edges in pairwise([*starts[is_used].tolist(), n])]
        is_refresh = self.mode == "refresh"
        scored = [range(rows.start, n) for rows in rescored] if is_refresh else arrivals
        probed = _spread([index for index, rows in enumerate(scored) if len(rows) > 1])
        return [
            Refit(
                index=index,
                train=range(rescored[index].start),
                scored=scored[index],
                judged=rescored[index] if is_refresh else arrivals[index],
                arrivals=arrivals[index],
                probe=index in probed,
            )
            for index in range(len(arrivals))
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


def _prefixes(y: Labels, k_refit: int, min_defaults: int) -> NDArray[np.intp]:
    """The lengths of the training prefixes, which do not depend on the lag."""
    defaults = np.cumsum(y, dtype=np.intp)
    repaid = np.arange(1, len(y) + 1) - defaults
    enough = (defaults >= min_defaults) & (repaid >= min_defaults)
    due = np.flatnonzero(enough & ((defaults == min_defaults) | (defaults >= k_refit)))
    if not len(due):
        return due
    later = np.flatnonzero(y)[int(defaults[due[0]]) + k_refit - 1 :: k_refit]
    return np.append(due[0], later) + 1


def _whole_date_prefixes(dataset: Dataset, k_refit: int, min_defaults: int) -> NDArray[np.intp]:
    """Prefixes that hold all loans of a date or none, whatever their order within it."""
    assert dataset.time is not None
    time = dataset.time.to_physical().to_numpy()
    repaid_first = dataset.y[np.lexsort((dataset.y, time))]
    last_rows = _prefixes(repaid_first, k_refit, min_defaults) - 1
    return time.searchsorted(time[last_rows], "right")


def _spread(indices: list[int]) -> set[int]:
    """A few of `indices`, from the first to the last."""
    places = np.linspace(0, len(indices) - 1, min(_PROBES, len(indices)), dtype=int)
    return {indices[place] for place in places}
