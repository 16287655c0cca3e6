"""Features that know how long a loan lived, such as the payments received."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from pamir_sql.datasets.leaks.loans import Loans
from pamir_sql.datasets.leaks.signs import Sign

# What a term can reach: defaults at any time within either 6 or 60 months come to 0.78.
MOST_FROM_TERM = 0.8
# What a feature that only follows the term can reach, such as the amount.
_FROM_FOLLOWING = 0.6
# What a forecast can reach, since riskier loans default somewhat sooner.
_FROM_RISK = 0.3
_STANDARD_ERRORS = 3.3


@dataclass(frozen=True)
class Limits:
    doubtful: float
    decisive: float


FOR_FEATURES = Limits(doubtful=0.4, decisive=0.5)
# The instalment over the amount is little else than the term.
FOR_RATIOS = Limits(doubtful=0.7, decisive=MOST_FROM_TERM)


@dataclass(frozen=True)
class Correlation:
    value: float = 0
    n_effective: int = 0

    def is_beyond(self, limit: float, *, honest: float) -> bool:
        """Whether its size passes `limit`, and chance cannot have lifted it there from `honest`."""
        size = min(abs(self.value), 0.999)
        lead = (math.atanh(size) - math.atanh(honest)) * math.sqrt(max(self.n_effective - 3, 0))
        return size > limit and lead > _STANDARD_ERRORS

    def evidence(self, event: str) -> str:
        return f"knows how soon a loan {event} (rank correlation {self.value:.2f})"


@dataclass(frozen=True)
class Timing:
    """A feature's rank correlation with the time from origination to a loan's end."""

    defaults: Correlation = Correlation()
    repaid: Correlation = Correlation()

    @property
    def strength(self) -> float:
        return max(abs(self.defaults.value), abs(self.repaid.value))


def timings(loans: Loans) -> dict[str, Timing]:
    if not loans.facts["life"].count():
        return {}
    ordered = [column for column in loans.features if column.dtype != pl.String]
    found = {
        (row["feature"], row["defaulted"]): Correlation(row["correlation"], row["n_effective"])
        for row in loans.with_features(ordered).read("timing")
    }
    return {
        name: Timing(*(found.get((name, side), Correlation()) for side in (True, False)))
        for name, _ in sorted(found)
    }


def timing_signs(found: Mapping[str, Timing], limits: Limits) -> Iterator[Sign]:
    """A correlation among the repaid is never decisive: who repays early can be foreseen."""
    for name, timing in found.items():
        defaults, repaid = timing.defaults, timing.repaid
        # A term that is no feature may still show through those that follow it, and then it shows
        # at least as clearly among the repaid.
        is_like_a_term = abs(defaults.value) < min(abs(repaid.value) + 0.05, _FROM_FOLLOWING)
        if defaults.is_beyond(limits.decisive, honest=_FROM_RISK) and not is_like_a_term:
            yield Sign(name, defaults.evidence("defaulted"), decisive=True)
        elif defaults.is_beyond(limits.doubtful, honest=_FROM_RISK / 2):
            yield Sign(name, defaults.evidence("defaulted"), decisive=False)
        elif repaid.is_beyond(limits.doubtful, honest=_FROM_RISK / 2):
            yield Sign(name, repaid.evidence("was repaid"), decisive=False)
