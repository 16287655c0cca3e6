"""From scores to a decision: grades and cut-offs."""

from collections.abc import Iterable
from itertools import pairwise
from numbers import Real
from typing import Unpack

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History
from pamir_sql.api.selection import Selecting, Selection


class Deciding(History):
    def calibration(
        self, run: str, *, bins: int | Iterable[float] = 10, **selection: Unpack[Selecting]
    ) -> pl.DataFrame:
        """Predicted and observed default rates with the Jeffreys test, a row per dataset and bin.

        `bins` is a number of bins of about equal size, or the edges of rating grades.
        """
        are_edges = isinstance(bins, Iterable) and not isinstance(bins, str)
        return self.figures(
            "validation/calibration",
            Selection.checked("calibration", selection),
            run=run,
            bins=None if are_edges else checks.whole("bins", bins),
            edges=_edges([*bins]) if isinstance(bins, Iterable) and are_edges else None,
        )


def _edges(edges: list[float]) -> list[float]:
    are_probabilities = all(isinstance(edge, Real) and 0 <= edge <= 1 for edge in edges)
    if not edges or not are_probabilities or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(
            f"bins must be a number of bins, or rising grade edges from 0 to 1; got {edges!r}"
        )
    return [float(edge) for edge in edges]
