"""How long the rest of a run will take."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pamir_sql.protocols.refits import Call, Refit


class Forecast:
    """Learns what a refit costs from its size, since the later refits of a stream are larger."""

    def __init__(self, to_do: Mapping[str, Sequence[Refit]]) -> None:
        self._size_left = {name: _total_size(refits) for name, refits in to_do.items()}
        self._sizes: list[tuple[int, int, int]] = []
        self._seconds: list[float] = []
        self._start_up = 0.0

    def learn(self, dataset: str, calls: Sequence[Call], elapsed: float, *, is_last: bool) -> None:
        """`elapsed` is the wall time of the run so far."""
        self._size_left[dataset] -= _total_size([call.refit for call in calls])
        if is_last:
            self._size_left[dataset][:] = 0
        succeeded = [call for call in calls if not call.error]
        if not self._seconds:
            self._start_up = max(0.0, elapsed - sum(call.seconds for call in succeeded))
        self._sizes += [_size(call.refit) for call in succeeded]
        self._seconds += [call.seconds for call in succeeded]

    def seconds_left(self, elapsed: float) -> float | None:
        """None until a refit has succeeded."""
        from scipy.optimize import nnls

        in_the_model = sum(self._seconds)
        if not in_the_model:
            return None
        # The first refits also pay for the model's imports and cold caches.
        warm = slice(len(self._seconds) // 4, None)
        unit_costs, _ = nnls(np.array(self._sizes[warm], dtype=float), self._seconds[warm])
        model_seconds_left = sum(size @ unit_costs for size in self._size_left.values())
        # The ratio takes in both what workers save and what storing the scores costs.
        return float(model_seconds_left) * (elapsed - self._start_up) / in_the_model


def _size(refit: Refit) -> tuple[int, int, int]:
    """A refit costs something in itself, for each row that it trains on, and for each it scores."""
    return 1, len(refit.train), len(refit.scored)


def _total_size(refits: Sequence[Refit]) -> NDArray[np.int64]:
    return sum(map(np.array, map(_size, refits)), start=np.zeros(3, dtype=np.int64))
