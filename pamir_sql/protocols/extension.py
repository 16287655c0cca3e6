"""What a finished run has still to do for the new loans of a later export."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from pamir_sql.datasets import Dataset
from pamir_sql.datasets.fingerprint import fingerprint
from pamir_sql.protocols.by_calendar import NEVER
from pamir_sql.protocols.delay import rising_times
from pamir_sql.protocols.fits import LabelHistory
from pamir_sql.protocols.refits import Refit, Rows
from pamir_sql.protocols.stream import Stream
from pamir_sql.spelling import option

SAMPLE_SIZE = 1000
# A few old loans may be erased or redated between two exports, without it being another portfolio.
_MOST_CHURN = 0.01


@dataclass(frozen=True)
class StoredRefit:
    index: int
    day: date | None
    train_n: int
    train_defaults: int

    @property
    def key(self) -> Hashable:
        """What tells a refit from the others, wherever an export has put its rows."""
        return self.day or (self.train_n, self.train_defaults)

    def resembles(self, other: "StoredRefit") -> bool:
        theirs, ours = ((refit.train_n, refit.train_defaults) for refit in (other, self))
        return np.allclose(theirs, ours, rtol=_MOST_CHURN)


@dataclass(frozen=True)
class Extension:
    """A run with the refits `stored`, on a dataset that holds more loans than it has scored."""

    stream: Stream
    dataset: Dataset
    history: LabelHistory
    keep: str
    stored: Sequence[StoredRefit]

    def refits(self, is_scored: NDArray[np.bool_]) -> list[Refit]:
        """The refits of a fresh run that the new loans need, each to score only those.

        A stored refit keeps its number, and the others get the next ones.
        """
        stream = self._from_the_first_new_loan(is_scored)
        if stream is None:
            return []
        plan = self._plan(stream)
        self._refuse_other_history(plan)
        numbers = {refit.key: refit.index for refit in self.stored}
        needed = []
        for key, refit in plan.items():
            # An empty period gets its refit as in a fresh run, but only once.
            wanted = refit.arrivals if refit.arrivals or key in numbers else refit.scored
            if is_scored[wanted.start : wanted.stop].all():
                continue
            old = np.flatnonzero(is_scored[refit.scored.start : refit.scored.stop])
            index = numbers.setdefault(key, len(numbers))
            needed.append(
                replace(refit, index=index, scored_before=refit.scored.start + old, probe=False)
            )
        return needed

    def repeated(self, index: int, rows: Rows) -> Refit | None:
        """The stored refit `index`, to score `rows`. None if the dataset no longer allows it."""
        stored, stream = self.stored[index], self.stream
        if stored.day:
            stream = replace(stream, start=stored.day, refit_every=NEVER)
        refit = self._plan(stream).get(stored.key)
        if refit is None or not len(rows):
            return None
        scored = range(rows[0], rows[-1] + 1)
        others = np.setdiff1d(np.arange(scored.start, scored.stop), rows)
        return replace(refit, index=index, scored=scored, scored_before=others, probe=False)

    def _from_the_first_new_loan(self, is_scored: NDArray[np.bool_]) -> Stream | None:
        """Settings that spare planning what is done already. None if there is no new loan."""
        times = rising_times(self.dataset)
        days = sorted(refit.day for refit in self.stored if refit.day)
        if days:
            opening = int(times.searchsorted(np.datetime64(days[0])))
        else:
            opening = int(is_scored.argmax())
        new = times[opening:][~is_scored[opening:]]
        if not len(new):
            return None
        in_force = max((day for day in days if day <= new[0].item().date()), default=None)
        return replace(self.stream, start=in_force)

    def _plan(self, stream: Stream) -> dict[Hashable, Refit]:
        plan = stream.plan(self.dataset, self.history, self.keep)
        return {self._as_stored(refit).key: refit for refit in plan.refits}

    def _as_stored(self, refit: Refit) -> StoredRefit:
        n_defaults = int(refit.labels(self.dataset.y).sum())
        return StoredRefit(refit.index, refit.day, refit.train_n, n_defaults)

    def _refuse_other_history(self, plan: dict[Hashable, Refit]) -> None:
        """The warehouse holds no features, so a refit can learn only from the export at hand."""
        latest = max(self.stored, key=lambda refit: (refit.day or date.min, refit.train_n))
        again = plan.get(latest.key)
        if again is None or not latest.resembles(self._as_stored(again)):
            raise ValueError(
                f"cannot extend the run: its latest refit was trained on {latest.train_n:,} loans "
                f"with {latest.train_defaults:,} defaults, and this dataset of {self.dataset.name} "
                "has others for that time. Pass the same earlier loans as before, or leave out "
                f"{option('extend')} to start a new run"
            )


def first_sample(refits: Sequence[Refit]) -> Refit | None:
    """A cheap call of a new run, which an extension repeats to see that the model is the same."""
    refit = next((refit for refit in refits if refit.arrivals), None)
    return refit and replace(refit, scored=refit.arrivals[:SAMPLE_SIZE])


def digest(dataset: Dataset, refit: Refit) -> str:
    """A hash of all that the model is handed in this call."""
    rows = np.r_[refit.positions()]
    labels = refit.labels(dataset.y).astype(np.int8)
    return fingerprint(dataset.X[rows], labels, None, None, None)
