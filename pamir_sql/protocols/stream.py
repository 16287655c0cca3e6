"""The streaming protocol: labels come late, and the model is refitted as they do."""

import math
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pamir_sql import checks
from pamir_sql.datasets import Dataset
from pamir_sql.durations import Duration
from pamir_sql.protocols.delay import calendar_delay
from pamir_sql.protocols.refits import Labels, Plan, Refit

_PROBES = 3


@dataclass(frozen=True)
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
        cls, mode: object, lag: object, k_refit: object, min_defaults: object, max_lag_frac: object
    ) -> Self:
        calendar_lag = Duration.parse(lag, "lag") if isinstance(lag, str | timedelta) else None
        if mode is None:
            mode = "arrival" if calendar_lag else "refresh"
        if calendar_lag and mode == "refresh":
            raise ValueError("a calendar lag scores each loan on arrival: mode must be 'arrival'")
        if calendar_lag and max_lag_frac is not None:
            raise ValueError("max_lag_frac caps a lag in rows, so it cannot go with a calendar lag")
        return cls(
            checks.one_of("mode", mode, checks.MODES),
            None if calendar_lag else checks.whole("lag", lag, least=0),
            calendar_lag,
            checks.whole("k_refit", k_refit),
            checks.whole("min_defaults", min_defaults),
            None if max_lag_frac is None else checks.fraction("max_lag_frac", max_lag_frac),
        )

    def settings(self) -> dict[str, Any]:
        return {**vars(self), "calendar_lag": self.calendar_lag and str(self.calendar_lag)}

    def plan(self, dataset: Dataset) -> Plan:
        n = len(dataset)
        if self.calendar_lag:
            lag = None
            known_from, n_resolved = calendar_delay(dataset, self.calendar_lag)
        else:
            lag = self._lag_in_rows(dataset)
            known_from, n_resolved = np.arange(1, n + 1) + lag, max(n - lag, 0)

        prefixes = _prefixes(dataset.y, self.k_refit, self.min_defaults)
        starts = known_from[prefixes - 1]
        # Of the refits that would take effect at one row only the last runs; none runs at the end.
        runs = starts < np.minimum(np.append(starts[1:], n), n)
        rescored = [range(*edges) for edges in pairwise([*prefixes[runs].tolist(), n])]
        arrivals = [range(*edges) for edges in pairwise([*starts[runs].tolist(), n])]
        probed = _spread([i for i, batch in enumerate(arrivals) if len(batch) > 1])
        is_refresh = self.mode == "refresh"
        refits = [
            Refit(
                index=i,
                train=range(judged.start),
                scored=range(judged.start, n) if is_refresh else batch,
                judged=judged if is_refresh else batch,
                arrivals=batch,
                probe=i in probed and not is_refresh,
            )
            for i, (judged, batch) in enumerate(zip(rescored, arrivals, strict=True))
        ]
        return Plan(refits, n_resolved, lag)

    def _lag_in_rows(self, dataset: Dataset) -> int:
        assert self.lag is not None
        if dataset.horizon:
            raise ValueError(
                f"the labels of {dataset.name} take {dataset.horizon} to mature, which a lag of "
                f"{self.lag} rows would leak: pass lag='{dataset.horizon}' or longer"
            )
        lag, n = self.lag, len(dataset)
        if self.max_lag_frac is not None:
            lag = min(lag, math.floor(self.max_lag_frac * n))
        # Two benchmark tables are no longer than the reference lag, and would resolve nothing.
        return n // 5 if dataset.kind == "benchmark" and n <= lag else lag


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


def _spread(indices: list[int]) -> set[int]:
    """A few of `indices`, from the first to the last."""
    places = np.linspace(0, len(indices) - 1, min(_PROBES, len(indices)), dtype=int)
    return {indices[place] for place in places}
