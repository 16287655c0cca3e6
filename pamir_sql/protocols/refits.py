"""The plain data that passes from a protocol through the runner to storage."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Positions = slice | Rows
Labels = NDArray[np.integer]
Scores = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Refit:
    """One model call: fit on the rows `train`, and score the rows `scored`.

    `judged` are the rows whose score counts, and `arrivals` those that arrive while this refit is
    the latest. A refit on the calendar has a `day`. An i.i.d. split shuffles the rows with
    `shuffle_seed` first.

    On a stored book, some rows of `train` are `withheld`, since their outcome was not yet known,
    and some are `relabelled`, since it was then the other one. A run that is extended leaves out
    the rows that it has `scored_before`.
    """

    index: int
    train: range
    scored: range
    judged: range
    arrivals: range
    day: date | None = None
    shuffle_seed: int | None = None
    withheld: Rows | None = None
    relabelled: Rows | None = None
    scored_before: Rows | None = None
    probe: bool = False

    @property
    def train_n(self) -> int:
        return len(self.train) - (0 if self.withheld is None else len(self.withheld))

    def positions(self) -> tuple[Positions, Positions]:
        """Where the training rows and the scored rows stand in the dataset."""
        train = _without(self.train, self.withheld)
        test = _without(self.scored, self.scored_before)
        if self.shuffle_seed is None:
            return train, test
        order = np.random.RandomState(self.shuffle_seed).permutation(self.scored.stop)
        return order[train], order[test]

    def n_scores_before(self, row: int) -> int:
        """How many of the call's scores are for the rows of `scored` that precede `row`."""
        n_gaps = 0 if self.scored_before is None else int(self.scored_before.searchsorted(row))
        return row - self.scored.start - n_gaps

    def labels(self, y: Labels) -> Labels:
        """The labels of the training rows."""
        if self.relabelled is not None:
            y = y.copy()
            y[self.relabelled] = 1 - y[self.relabelled]
        # `astype` copies: a slice would lead to the unresolved labels through `.base`.
        return y[self.positions()[0]].astype(np.int64)


@dataclass(frozen=True)
class Plan:
    """The refits of one dataset. Under a lag in rows, `n_resolved` labels are known at the end."""

    refits: list[Refit]
    n_resolved: int | None = None
    lag_effective: int | None = None


@dataclass(frozen=True)
class Call:
    """What came of a refit: its scores, or the error."""

    refit: Refit
    seconds: float
    scores: Scores | None = None
    error: str | None = None
    exception: BaseException | None = None
    row_independent: bool | None = None


def _without(rows: range, gaps: Rows | None) -> Positions:
    if gaps is None or not len(gaps):
        return slice(rows.start, rows.stop)
    return np.delete(np.arange(rows.start, rows.stop), gaps - rows.start)
