"""Refits after every so many newly known defaults."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from pamir_sql.datasets import Dataset
from pamir_sql.durations import Duration
from pamir_sql.protocols.delay import all_due, rising_times
from pamir_sql.protocols.fits import UNKNOWN, Fit, LabelHistory
from pamir_sql.protocols.refits import Labels, Rows


def lagged_by_rows(y: Labels, lag: int, *, k_refit: int, min_defaults: int) -> list[Fit]:
    return [
        Fit(first_arrival=prefix + lag, train=range(prefix))
        for prefix in _prefixes(y, k_refit, min_defaults).tolist()
        if prefix + lag < len(y)
    ]


def lagged_by_time(
    dataset: Dataset, history: LabelHistory, lag: Duration, *, k_refit: int, min_defaults: int
) -> list[Fit]:
    """Between two loads of a stored book, only the defaults that the earlier one knew count."""
    due = all_due(dataset, lag)
    first_to_know = rising_times(dataset).searchsorted(due, "right")
    fits: list[Fit] = []
    n_passed = 0
    for rows, known in _between_loads(dataset, history):
        prefixes = _whole_date_prefixes(dataset, known, k_refit, min_defaults)[n_passed:]
        starts = np.maximum(first_to_know[prefixes - 1], rows.start)
        n_passed += int(np.count_nonzero(starts < rows.stop))
        # A refit that the next replaces before any loan arrives would score nothing.
        is_used = starts < np.minimum(np.append(starts[1:], rows.stop), rows.stop)
        fits += [
            history.fit(range(prefix), known, start)
            for prefix, start in zip(
                prefixes[is_used].tolist(), starts[is_used].tolist(), strict=True
            )
        ]
    return fits


def _between_loads(dataset: Dataset, history: LabelHistory) -> Iterator[tuple[range, Labels]]:
    """The rows that arrived while each load was the latest, and the labels known then."""
    days = rising_times(dataset).astype("datetime64[D]")
    last_days = np.array([*history.load_days[1:], date.max], dtype=days.dtype)
    start = 0
    for stop in days.searchsorted(last_days, "right").tolist():
        if stop > start:
            yield range(start, stop), history.before(days[start].item())
        start = stop


def _prefixes(y: Labels, k_refit: int, min_defaults: int) -> Rows:
    """The lengths of the training prefixes, which do not depend on the lag."""
    defaults = np.cumsum(y, dtype=np.intp)
    repaid = np.arange(1, len(y) + 1) - defaults
    enough = (defaults >= min_defaults) & (repaid >= min_defaults)
    due = np.flatnonzero(enough & ((defaults == min_defaults) | (defaults >= k_refit)))
    if not len(due):
        return due
    later = np.flatnonzero(y)[int(defaults[due[0]]) + k_refit - 1 :: k_refit]
    return np.append(due[0], later) + 1


def _whole_date_prefixes(dataset: Dataset, known: Labels, k_refit: int, min_defaults: int) -> Rows:
    """Prefixes that hold all loans of a date or none, whatever their order within it."""
    assert dataset.time is not None
    time = dataset.time.to_physical().to_numpy()
    is_known = known != UNKNOWN
    y, time_of_y = known[is_known], time[is_known]
    repaid_first = y[np.lexsort((y, time_of_y))]
    last_rows = _prefixes(repaid_first, k_refit, min_defaults) - 1
    return np.asarray(time.searchsorted(time_of_y[last_rows], "right"))
