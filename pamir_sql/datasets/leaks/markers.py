"""Features that mark out some loans whose outcome is all but certain, such as recoveries."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from pamir_sql.datasets.leaks.loans import Loans
from pamir_sql.datasets.leaks.signs import Sign

_WORDS = {
    "missing": "where it is missing",
    "filled": "where it is filled in",
    "unusual": "where it has not its usual value",
    "telling": "with certain of its values",
}
# A very bad grade can be 98% defaults, and firms that filed no accounts 96%.
_SPARED_IN_A_GRADE, _SPARED_IF_MISSING = 0.02, 0.04
_MANY_VALUES = 10


@dataclass(frozen=True)
class Marked:
    """Some loans that a feature marks out; see `markers.sql`."""

    feature: str
    mark: str
    n: int
    n_defaults: int
    n_repaid: int
    expected: float
    n_values: int

    @property
    def rate(self) -> float:
        return self.n_defaults / self.n

    @property
    def surprise(self) -> float:
        """The defaults beyond those expected, in standard deviations."""
        variance = self.expected * (1 - self.expected / self.n)
        return (self.n_defaults - self.expected) / math.sqrt(max(variance, 0) + 0.25)

    def is_purer_than(self, spared_share: float) -> bool:
        """Whether far fewer loans were spared than that. Chance spares none of 7 once in 1,000."""
        spared = spared_share * self.n
        return spared >= 7 and self.n - self.n_defaults <= 0.1 * spared

    def __str__(self) -> str:
        return f"{self.n_defaults:,} of the {self.n:,} loans {_WORDS[self.mark]} defaulted"


def marker_signs(book: Loans, sample: Loans) -> Iterator[Sign]:
    """The sample picks the features to look at, and all loans then judge them."""
    picked = _worth_counting(book, sample)
    if not picked:
        return
    book = book.with_usual_rate()
    n_defaults = int(book.facts["defaulted"].sum())
    is_dated = book.facts["time"].n_unique() > 1
    for column in book.features:
        if column.name in picked:
            is_dummy = _is_dummy(column, book.features)
            for marked in _marked(book.with_features([column])):
                if marked.surprise > 5:
                    yield from _default_signs(marked, n_defaults, is_dummy=is_dummy)
                elif marked.mark != "telling" and not is_dummy:
                    yield from _no_default_signs(marked, n_defaults, is_dated=is_dated)


def _worth_counting(book: Loans, sample: Loans) -> set[str]:
    """The features whose marked loans in the sample come anywhere near a sign."""
    # The sample holds more than its share of the defaults.
    enrichment = sample.odds_of_default / book.odds_of_default
    return {
        each.feature
        for each in _marked(sample.with_usual_rate())
        if (each.surprise > 2.5 and each.n_defaults > 0.5 * enrichment * (each.n - each.n_defaults))
        or each.n_defaults + 1 < 0.1 * each.expected
    }


def _marked(loans: Loans) -> list[Marked]:
    return [Marked(**row) for row in loans.read("markers")]


def _default_signs(marked: Marked, all_defaults: int, *, is_dummy: bool) -> Iterator[Sign]:
    if marked.n < (10 if marked.rate == 1 else 20):
        return
    covered = marked.n_defaults / all_defaults
    may_be_a_grade = marked.mark == "telling" or is_dummy
    if may_be_a_grade or marked.mark == "missing":
        share = _SPARED_IN_A_GRADE if may_be_a_grade else _SPARED_IF_MISSING
        decisive = marked.is_purer_than(share) or (covered > 0.6 and marked.rate > 0.99)
    else:
        # Loans in arrears may be marked too, before they have defaulted.
        only_arrears = marked.rate > 0.75 and marked.n_repaid < 0.03 * marked.n_defaults
        decisive = covered > 0.02 and (marked.rate > 0.9 or only_arrears)
    is_doubtful = marked.rate > 0.5 and marked.n_defaults > 2 * marked.expected
    if decisive or (is_doubtful and not may_be_a_grade):
        yield Sign(marked.feature, str(marked), decisive)


def _no_default_signs(marked: Marked, all_defaults: int, *, is_dated: bool) -> Iterator[Sign]:
    if marked.expected < max(15, 0.1 * all_defaults) or marked.n_defaults > 0.01 * marked.expected:
        return
    evidence = f"{marked}, against {marked.expected:,.0f} of as many others"
    # A flag can honestly mark very safe loans, of which a small book may hold no default. And
    # without dates, the loans may be those with a new product, and too young to default.
    is_flag = marked.mark == "unusual" and marked.n_values < _MANY_VALUES
    yield Sign(marked.feature, evidence, is_dated and (marked.expected >= 100 or not is_flag))


def _is_dummy(column: pl.Series, features: pl.DataFrame) -> bool:
    """Whether a column is one of the 0/1 columns that a category was spread over."""
    if not _is_flag(column):
        return False
    marked = column.cast(pl.Boolean).fill_null(False)
    rivals = [
        other
        for other in features
        if other.dtype == column.dtype and _is_flag(other) and not other.filter(marked).sum()
    ]
    # With one value left out as the base, the other columns still hold a quarter of the rest.
    held = sum(int(other.sum()) for other in rivals)
    return len(rivals) >= 2 and 4 * held > (~marked).sum()


def _is_flag(column: pl.Series) -> bool:
    return column.dtype != pl.String and bool(column.cast(pl.Float64).is_in([0.0, 1.0]).all())
