"""Features that alone tell the defaults from the other loans better than any forecast can."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from pamir_sql.datasets.leaks.loans import Loans
from pamir_sql.datasets.leaks.signs import Sign

_DECISIVE_AUC, _DOUBTFUL_AUC = 0.93, 0.88
# An AUC counts only if chance cannot have lifted it from this one, by so many standard errors.
_HONEST_AUC, _STANDARD_ERRORS = 0.85, 4


@dataclass(frozen=True)
class Contrast:
    words: str
    defaults: pl.Expr
    others: pl.Expr


FINAL = Contrast("the defaults from the other loans", pl.col("defaulted"), ~pl.col("defaulted"))
EARLY = Contrast("the early defaults from the other loans", pl.col("y"), ~pl.col("defaulted"))
ENDED = Contrast("the defaults from the repaid loans", pl.col("defaulted"), pl.col("repaid"))


@dataclass(frozen=True)
class Separation:
    feature: str
    by_level: bool  # else by order, where an AUC under 0.5 means that the defaults are lower
    auc: float
    n_effective: float
    contrast: Contrast

    @property
    def strength(self) -> float:
        return self.auc if self.by_level else max(self.auc, 1 - self.auc)

    def is_beyond(self, honest_auc: float) -> bool:
        """1 - AUC is a mean of skewed shares, whose cube root is near normal (Wilson-Hilferty)."""
        root = math.cbrt((1 - self.strength) / (1 - honest_auc))
        return (1 - root) * 3 * math.sqrt(self.n_effective) > _STANDARD_ERRORS


def separations(loans: Loans, contrast: Contrast) -> list[Separation]:
    target = pl.when(contrast.defaults).then(1).when(contrast.others).then(0)
    rows = loans.with_facts(target=target).read("separation")
    return [Separation(**row, contrast=contrast) for row in rows]


def separation_signs(found: Iterable[Separation]) -> Iterator[Sign]:
    for each in sorted(found, key=lambda each: -each.strength):
        evidence = f"alone tells {each.contrast.words} (AUC {each.strength:.3f})"
        if each.strength > _DECISIVE_AUC and each.is_beyond(_HONEST_AUC):
            yield Sign(each.feature, evidence, decisive=True)
        elif each.strength > _DOUBTFUL_AUC and each.is_beyond(_HONEST_AUC - 0.05):
            yield Sign(each.feature, evidence, decisive=False)
