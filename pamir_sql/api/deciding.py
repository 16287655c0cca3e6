"""From scores to a decision: grades and cut-offs."""

import math
from collections.abc import Iterable
from itertools import pairwise
from numbers import Real
from typing import Any, Unpack

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History
from pamir_sql.api.selection import Selecting, Selection
from pamir_sql.spelling import option

_APPROVALS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
_MOST_STEPS = 1000


class Deciding(History):
    def calibration(
        self,
        run: str,
        *,
        bins: int | Iterable[float] = 10,
        grades: str | None = None,
        correlation: float | None = None,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """Predicted and observed default rates with the Jeffreys test, a row per dataset and bin.

        Args:
            bins: A number of bins of about equal size, or the edges between rating grades, in the
                score's own units. Imported letter grades are each a bin.
            grades: An attribute whose values are the bins.
            correlation: Adds `p_correlated`, the test for defaults that move together.
        """
        edges = _edges("bins", bins) if _is_list(bins) else None
        if edges and grades:
            raise ValueError(f"give edges in {option('bins')} or {option('grades')}, not both")
        return self.figures(
            "deciding/calibration",
            Selection.checked("calibration", selection),
            run=run,
            bins=None if edges else checks.whole("bins", bins),
            edges=edges,
            grades=None if grades is None else checks.text("grades", grades),
            correlation=checks.correlation(correlation),
        )

    def concentration(
        self,
        run: str,
        *,
        grades: str | Iterable[float] | None = None,
        n_grades: int | None = None,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """How much the loans crowd into a few grades, from 0 (even) to 1 (all in one).

        Args:
            grades: An attribute, or the edges between the grades. Imported letter grades need none.
            n_grades: The size of the whole scale, if the book does not use all of it.
        """
        edges = _edges("grades", grades) if _is_list(grades) else None
        return self.figures(
            "deciding/concentration",
            Selection.checked("concentration", selection),
            run=run,
            grades=None if edges or grades is None else checks.text("grades", grades),
            edges=edges,
            n_grades=None if n_grades is None else checks.whole("n_grades", n_grades),
        )

    def gains(self, run: str, *, bins: int = 20, **selection: Unpack[Selecting]) -> pl.DataFrame:
        """The table behind the ROC, CAP and lift curves, from the riskiest bin to the safest."""
        chosen = Selection.checked("gains", selection)
        return self.figures("deciding/gains", chosen, run=run, bins=checks.whole("bins", bins))

    def cutoffs(
        self,
        a: str,
        b: str | None = None,
        *,
        approval: float | Iterable[float] = _APPROVALS,
        across_settings: bool = False,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """What comes of approving each share of the loans, safest first, a row for each share.

        With `b`, both runs decide on the loans that they share, and the rows say what `a` saves.
        """
        figures = self.figures(
            "deciding/cutoffs",
            Selection.checked("cutoffs", selection),
            run=checks.text("a", a),
            run_b=None if b is None else checks.text("b", b),
            approval=_shares(approval),
            across_settings=checks.flag("across_settings", across_settings),
        )
        # SQL cannot give a column the type of its score, so there a letter has a column to itself.
        for side in ("",) if b is None else ("_a", "_b"):
            if (letters := f"cutoff_grade{side}") in figures:
                figures = figures.with_columns(pl.col(letters).alias(f"cutoff{side}")).drop(letters)
        return figures


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _edges(name: str, values: Any) -> list[float]:
    edges = list(values)
    are_numbers = all(isinstance(edge, Real) and math.isfinite(edge) for edge in edges)
    if not edges or not are_numbers or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(f"a list of {name} must be rising grade edges; got {edges!r}")
    if len(edges) > _MOST_STEPS:
        raise ValueError(f"{name} may have at most {_MOST_STEPS:,} edges; got {len(edges):,}")
    return [float(edge) for edge in edges]


def _shares(approval: Any) -> list[float]:
    shares = list(approval) if _is_list(approval) else [approval]
    if len(shares) > _MOST_STEPS:
        raise ValueError(f"approval may have at most {_MOST_STEPS:,} shares; got {len(shares):,}")
    if not shares or not all(isinstance(share, Real) and 0 < float(share) <= 1 for share in shares):
        raise ValueError(
            f"approval must be shares above 0 and at most 1, such as 0.8; got {approval!r}"
        )
    return [float(share) for share in shares]
