"""The plain data that passes from a protocol through the runner to storage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Positions = slice | NDArray[np.intp]
Labels = NDArray[np.integer]
Scores = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Refit:
    """One model call: fit on the rows `train`, and score the rows `scored`.

    `judged` are the rows whose score counts, and `arrivals` those that arrive while this refit is
    the latest. An i.i.d. split shuffles the rows with `shuffle_seed` first.
    """

    index: int
    train: range
    scored: range
    judged: range
    arrivals: range
    shuffle_seed: int | None = None
    probe: bool = False

    def positions(self) -> tuple[Positions, Positions]:
        """Where the training rows and the scored rows stand in the dataset."""
        train = slice(self.train.start, self.train.stop)
        test = slice(self.scored.start, self.scored.stop)
        if self.shuffle_seed is None:
            return train, test
        order = np.random.RandomState(self.shuffle_seed).permutation(self.scored.stop)
        return order[train], order[test]

    def labels(self, y: Labels) -> Labels:
        """The labels of the training rows."""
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
