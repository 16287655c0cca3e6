"""The loans and their features, as the checks' SQL takes them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.labels import DEFAULT, REPAID
from pamir_sql.datasets.scratch import query

# With these, an AUC of 0.93 has a standard error of 0.006, and a correlation one of 0.03 at most.
_SAMPLED_DEFAULTS, _SAMPLED_OTHERS = 1000, 1500
_MOST_COHORTS, _DEFAULTS_A_COHORT = 10, 12
_PERIODS = 50


@dataclass(frozen=True)
class Loans:
    """Some of a book's loans, in its order.

    `facts` has the label `y`; `defaulted`, at any age; `repaid`; `life`, the days from origination
    to the end of a loan that has ended; and `time`, which is 0 throughout an undated book. Where
    there are lives, there is also each loan's `age` at the export.
    """

    features: pl.DataFrame
    facts: pl.DataFrame

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        facts = pl.DataFrame({"y": dataset.y == 1}).with_columns(
            defaulted="y", repaid=~pl.col("y"), life=pl.lit(None, pl.Int64), time=0
        )
        if dataset.wall_time is not None:
            facts = facts.with_columns(time=dataset.wall_time.dt.epoch())
            if dataset.outcome_time is not None and dataset.final_status is not None:
                life = (dataset.outcome_time - dataset.wall_time).dt.total_days()
                fates = _fates(dataset.final_status, life)
                facts = facts.with_columns(**fates, age=_ages(dataset))
        return cls(dataset.X, facts)

    @property
    def has_late_defaults(self) -> bool:
        return bool((self.facts["y"] != self.facts["defaulted"]).any())

    @property
    def odds_of_default(self) -> float:
        n_defaults = int(self.facts["defaulted"].sum())
        return n_defaults / max(len(self.facts) - n_defaults, 1)

    def sample(self) -> Self:
        """Enough of the defaults and of the others, with a `stratum` for each cohort.

        Young loans have had less time to default, so a feature that only trends with time would
        seem to know the outcome, unless loans are compared with those of their own cohort.
        """
        random = np.random.default_rng(0)
        defaulted = self.facts["defaulted"].to_numpy()
        drawn = [
            random.choice(np.flatnonzero(group), min(size, group.sum()), replace=False)
            for group, size in ((defaulted, _SAMPLED_DEFAULTS), (~defaulted, _SAMPLED_OTHERS))
        ]
        rows = np.sort(np.concatenate(drawn))
        facts = self.facts[rows]
        n_cohorts = min(len(drawn[0]) // _DEFAULTS_A_COHORT, _MOST_COHORTS)
        cohort = bins(facts["time"], n_cohorts, even_among=facts["defaulted"])
        half = random.integers(2, size=len(rows))
        return type(self)(self.features[rows], facts.with_columns(stratum=cohort, half=half))

    def with_features(self, features: Sequence[pl.Series]) -> Self:
        return replace(self, features=pl.DataFrame(features))

    def without(self, names: Container[str]) -> Self:
        return self.with_features([each for each in self.features if each.name not in names])

    def with_facts(self, **facts: pl.Expr | pl.Series) -> Self:
        return replace(self, facts=self.facts.with_columns(**facts))

    def with_usual_rate(self) -> Self:
        """Add the default rate of the loans that were made at about the same time as each."""
        period = bins(self.facts["time"], min(len(self.facts) // _PERIODS, _PERIODS))
        return self.with_facts(usual_rate=pl.col("defaulted").mean().over(period))

    def read(self, statement: str) -> list[dict[str, Any]]:
        """Run SQL over `cells`, a row for each loan and feature. Each result names its feature."""
        if not self.features.width:
            return []
        names = self.features.columns
        feature = np.repeat(np.arange(len(names), dtype=np.int32), len(self.facts))
        cells = pl.concat([self.facts] * len(names)).with_columns(
            feature=feature,
            is_text=np.array([dtype == pl.String for dtype in self.features.dtypes])[feature],
            value=pl.concat(map(as_numbers, self.features)),
        )
        rows = query(statement, cells=cells.rechunk())
        return [row | {"feature": names[row["feature"]]} for row in rows]


def _fates(status: pl.Series, life: pl.Series) -> dict[str, pl.Series]:
    defaulted = status == DEFAULT
    # Where no status was named as repaid, a date of ending has to tell; failing that, any may be.
    guesses = (status == REPAID, ~defaulted & life.is_not_null())
    repaid = next((guess for guess in guesses if guess.any()), ~defaulted)
    return {"defaulted": defaulted, "repaid": repaid, "life": life.set(~(defaulted | repaid), None)}


def _ages(dataset: Dataset) -> pl.Expr:
    """In days, when the export was made. That was no sooner than its last default."""
    clock = pl.max_horizontal(pl.lit(dataset.clock), pl.lit(dataset.default_time).max())
    return (clock - dataset.wall_time).dt.total_days()


def as_numbers(column: pl.Series) -> pl.Series:
    """Text gets a number for each of its values."""
    numbers = column.rank("dense") if column.dtype == pl.String else column
    return pl.Series(column.name, numbers.cast(pl.Float64).to_numpy(), nan_to_null=True)


def bins(values: pl.Series, n: int, even_among: pl.Series | None = None) -> pl.Series:
    """Number up to `n` bins of about equal size. Equal values share a bin."""
    counted = values if even_among is None else values.filter(even_among)
    shares = np.arange(1, max(n, 1)) / max(n, 1)
    edges = np.quantile(counted.drop_nulls().to_numpy(), shares, method="lower")
    return pl.Series(np.searchsorted(edges, values.to_numpy()))
