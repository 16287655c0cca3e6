"""Sums of money as shares of the loan's size, which would otherwise hide what they know.

The payments received say little of a loan, until they are divided by the amount lent.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from pamir_sql.datasets.leaks.loans import Loans, as_numbers

_LEAST_CORRELATION = 0.5
_LEAD = 0.1
_FEWEST_PEERS = 30
# With no more values than this, a column is a count or a term, and no sum of money.
_MOST_COUNTS = 40


def likely_ratios(
    loans: Loans, involvement: Mapping[str, float]
) -> tuple[dict[str, str], list[pl.Series]]:
    """The name of each sum's divisor, and the ratios, which keep the names of the sums.

    A sum is divided by the feature that it follows most closely among the repaid loans.
    `involvement`, from 0 to 1, is how much each has to do with the outcome. The divisor has clearly
    less, so that what the ratio knows can be put down to the dividend.
    """
    numbers = [as_numbers(column) for column in loans.features if column.dtype.is_numeric()]
    numbers = [column for column in numbers if column.n_unique() > 2]
    repaid = loans.facts["repaid"]
    peers = repaid if repaid.sum() >= _FEWEST_PEERS else ~loans.facts["defaulted"]
    if len(numbers) < 2 or peers.sum() < _FEWEST_PEERS:
        return {}, []
    ranks = pl.DataFrame(numbers).filter(peers).select(pl.all().rank().cast(pl.Float64))
    with np.errstate(all="ignore"):
        closeness = np.corrcoef(ranks.fill_null(strategy="mean").to_numpy(), rowvar=False)
    involved = np.array([involvement.get(column.name, 0) for column in numbers])
    is_size = np.array([(column > 0).sum() > 0.9 * len(column) for column in numbers])
    may_divide = is_size & (involved < involved[:, np.newaxis] - _LEAD)
    closeness = np.where(may_divide, np.nan_to_num(closeness), 0)
    divisors, ratios = {}, []
    for dividend, row in zip(numbers, closeness, strict=True):
        is_money = dividend.n_unique() > _MOST_COUNTS
        if is_money and row.max() > _LEAST_CORRELATION:
            divisor = numbers[row.argmax()]
            divisors[dividend.name] = divisor.name
            ratios.append(dividend / divisor.set(divisor <= 0, None))
    return divisors, ratios
