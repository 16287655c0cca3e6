"""Does a row's score depend on the other rows that were scored with it?"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pamir_sql.models.outputs import checked_scores, same_scores
from pamir_sql.protocols.refits import Positions, Scores

Places = NDArray[np.intp]

# A model that tosses a coin between two answers gets through five rounds once in a thousand times.
_ROUNDS = 5
_TIMES_THE_NOISE = 3.0


def is_row_independent(
    scorer: Callable[[Positions], object], rows: Positions, scores: Scores, *, seed: int
) -> bool | None:
    """Score a shuffled half of `rows` again. None if the model is too random to tell.

    Each call refits a `predict_fn`, so an honest model is cleared by one call and a random one
    by about two. Only a suspect pays for the rounds that rule out chance.
    """
    if len(scores) < 2:
        return None
    batch, rng = _Batch(scorer, rows, scores), np.random.default_rng(seed)
    half = rng.permutation(len(scores))[: (len(scores) + 1) // 2]
    change = batch.change_apart(half)
    if change == 0:
        return True
    noise = batch.change_on_repeat(half)
    if change <= _TIMES_THE_NOISE * noise:
        return None
    # Noise from a fixed seed repeats too, but it follows a row's place and not its company.
    if all(batch.change_in_place(rng) <= _TIMES_THE_NOISE * noise for _ in range(_ROUNDS)):
        return None
    for _ in range(_ROUNDS - 1):
        change = min(change, batch.change_apart(half))
        noise = max(noise, batch.change_on_repeat(half))
        if change <= _TIMES_THE_NOISE * noise:
            return None
    return False


@dataclass(frozen=True)
class _Batch:
    """The rows of one call and their scores. Each method calls again, and says how far they moved.

    A place counts from the start of the batch, and a position from the start of the dataset.
    """

    scorer: Callable[[Positions], object]
    rows: Positions
    scores: Scores

    def change_on_repeat(self, places: Places) -> float:
        """The identical call, judged at `places`."""
        return self._change(self.rows, before=places, after=places)

    def change_apart(self, places: Places) -> float:
        """Only the rows at `places`, in that order."""
        positions, all_of_them = np.r_[self.rows], np.arange(len(places))
        change = self._change(positions[places], before=places, after=all_of_them)
        if math.isinf(change):
            # An honest model may insist on its rows in order of time.
            in_order = np.sort(places)
            return self._change(positions[in_order], before=in_order, after=all_of_them)
        return change

    def change_in_place(self, rng: np.random.Generator) -> float:
        """A batch of half the length, in which some rows keep their places among new neighbours."""
        length = (len(self.scores) + 1) // 2
        kept = rng.permutation(length)[: (length + 1) // 2]
        places = np.arange(length)
        vacant = np.setdiff1d(places, kept)
        others = np.setdiff1d(np.arange(len(self.scores)), kept)
        places[vacant] = rng.choice(others, len(vacant), replace=False)
        return self._change(np.r_[self.rows][places], before=kept, after=kept)

    def _change(self, rows: Positions, *, before: Places, after: Places) -> float:
        """The mean distance from the first scores; infinite if the model fails on `rows`."""
        try:
            new = checked_scores(self.scorer(rows), rows)[after]
        except (Exception, SystemExit):
            return math.inf
        # Among all the scores, since their typical size says what is mere rounding.
        updated = self.scores.copy()
        updated[before] = new
        if same_scores(self.scores, updated):
            return 0.0
        moved = self.scores != updated  # Equal infinities have no difference.
        return float(np.abs(self.scores[moved] - updated[moved]).sum()) / len(new)
