"""The plain data that passes from the schedule through the runner to the warehouse."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Rows = slice | NDArray[np.intp]
Labels = NDArray[np.integer]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Refit:
    """One model call: train on the first `train_n` rows, score `rows`.

    `judged` are the rows whose score counts, and `arrivals` those that arrive while this refit is
    the latest. An i.i.d. split shuffles the rows with `shuffle_seed` first.
    """

    index: int
    train_n: int
    rows: range
    judged: range
    arrivals: range
    shuffle_seed: int | None = None
    probe: bool = False

    def positions(self) -> tuple[Rows, Rows]:
        """Where the training rows and the scored rows stand in the dataset."""
        train, test = slice(0, self.train_n), slice(self.rows.start, self.rows.stop)
        if self.shuffle_seed is None:
            return train, test
        order = np.random.RandomState(self.shuffle_seed).permutation(self.rows.stop)
        return order[train], order[test]


@dataclass(frozen=True)
class Plan:
    """The refits of one dataset, whose first `n_resolved` labels are known at the end."""

    refits: list[Refit]
    n_resolved: int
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
