"""Finding the agreed term, which honestly knows something of how long a loan will live.

So do the features that follow it, such as the instalment, unless loans are compared with those of
like term. What has to be told from a term is a counter, such as the number of payments made.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from pamir_sql.datasets.leaks.loans import Loans, as_numbers, bins
from pamir_sql.datasets.leaks.timing import MOST_FROM_TERM, timings

_FEW_TERMS, _MOST_TERMS = 8, 120
_ENOUGH_YOUNG_LOANS = 20
_LEAST_FIT = 0.15


@dataclass(frozen=True)
class Term:
    values: pl.Series
    fit: float  # its rank correlation with a loan's life


def find_term(
    loans: Loans, final_auc: Mapping[str, float], early_auc: Mapping[str, float]
) -> Term | None:
    """Of the features that could be the term, the one that grows most surely with a loan's life.

    The AUCs, against all defaults and against the early ones, are low where defaults have less of
    a feature, as they have of a counter.
    """
    life = loans.facts["life"]
    if not life.count():
        return None
    numbered = (_as_term(column, life) for column in loans.features)
    candidates = loans.with_features([column for column in numbered if column is not None])
    terms = []
    for name, timing in timings(candidates).items():
        column = candidates.features[name]
        # A loan that is due in one sum defaults at the end of its term, so a term can be tight too.
        is_loose = timing.defaults.value < MOST_FROM_TERM
        is_no_counter = early_auc.get(name, 0.5) > 0.4 or (
            is_loose and (final_auc.get(name, 0.5) > 0.35 or column.n_unique() <= _FEW_TERMS)
        )
        # Clearer still: a term has its full length from the first day, and a counter starts low.
        young = _place_of_young_loans(column, loans)
        if young is not None and not 0.3 < young < 0.42:
            is_no_counter = young > 0.3
        for fit in (timing.defaults, timing.repaid):
            if is_no_counter and fit.value > 0 and fit.is_beyond(_LEAST_FIT, honest=0):
                terms.append(Term(column, fit.value))
    return max(terms, key=lambda term: term.fit, default=None)


def by_term(loans: Loans, term: Term) -> Loans:
    """Split each stratum by the term, which is then no longer among the features."""
    # Within a bin, a tight term would still decide the life.
    is_exact = term.fit >= MOST_FROM_TERM or term.values.n_unique() <= _FEW_TERMS
    part = term.values.rank("dense").fill_null(0) if is_exact else bins(term.values, _FEW_TERMS)
    stratum = pl.col("stratum") * (_MOST_TERMS + 1) + part.cast(pl.Int64)
    return loans.with_facts(stratum=stratum).without({term.values.name})


def _as_term(column: pl.Series, life: pl.Series) -> pl.Series | None:
    """Numbers that put a column's values in order, if nearly all loans have one of a few."""
    n_values = column.n_unique()
    if n_values > _MOST_TERMS or column.count() < 0.9 * len(column):
        return None
    if column.dtype != pl.String:
        numbers = as_numbers(column)
        return numbers if n_values <= _FEW_TERMS or (numbers == numbers.round()).all() else None
    # Such as "36 months", or else a product.
    months = column.str.extract(r"([0-9]{1,4})").cast(pl.Float64)
    if months.count() == column.count():
        return months
    mean_life = life.to_frame(column.name).select(pl.first().mean().over(column)).to_series()
    return mean_life if n_values <= _FEW_TERMS else None


def _place_of_young_loans(column: pl.Series, loans: Loans) -> float | None:
    """Their mean place among all loans in the order of `column`, from 0 to 1, if there are any."""
    short_life = pl.col("life").filter("defaulted").quantile(0.25)
    is_young = loans.facts.select(pl.col("age") < short_life).to_series()
    places = (column.rank() / column.count()).filter(is_young).drop_nulls()
    return float(places.to_numpy().mean()) if len(places) >= _ENOUGH_YOUNG_LOANS else None
