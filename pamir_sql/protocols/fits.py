"""What a cadence decides: when each model takes over, and what it could learn from by then."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from pamir_sql.protocols.refits import Labels, Rows

UNKNOWN = -1


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A model that is in force from the row `first_arrival` on. The rest is as in `Refit`."""

    first_arrival: int
    train: range
    day: date | None = None
    withheld: Rows | None = None
    relabelled: Rows | None = None


@dataclass(frozen=True)
class LabelHistory:
    """A dataset's labels `y` and, if it belongs to a stored book, what each load made of them.

    `read` takes one of `load_days`, and gives each row's label on that day, or `UNKNOWN`.
    """

    y: Labels
    load_days: Sequence[date] = ()
    read: Callable[[date], Labels] | None = None

    def before(self, day: date) -> Labels:
        """The labels as they stood on the eve of `day`. The lag must still be waited for.

        Up to the first load they are that load's, so the loans' own dates decide.
        """
        if self.read is None:
            return self.y
        return self.read(self.load_days[max(bisect_left(self.load_days, day) - 1, 0)])

    def fit(self, due: range, known: Labels, first_arrival: int, day: date | None = None) -> Fit:
        """A fit on those of the rows `due` that have a label in `known`. There must be one."""
        if self.read is None:
            return Fit(first_arrival=first_arrival, train=due, day=day)
        labelled = due.start + np.flatnonzero(known[due.start : due.stop] != UNKNOWN)
        start, stop = int(labelled[0]), int(labelled[-1]) + 1
        then, now = known[start:stop], self.y[start:stop]
        return Fit(
            first_arrival=first_arrival,
            train=range(start, stop),
            day=day,
            withheld=start + np.flatnonzero(then == UNKNOWN),
            relabelled=start + np.flatnonzero(then == 1 - now),
        )
