"""A lender whose exports come in any order of rows, and tell of some things late."""

from datetime import date

import numpy as np
import polars as pl

from pamir_sql import Dataset

ROLES = {
    "target": "bad",
    "id": "loan",
    "time": "opened",
    "outcome_time": "defaulted",
    "horizon": "2mo",
}
LOAD_DAYS = [date(2020, 7, 31), date(2020, 8, 31), date(2020, 10, 15), date(2020, 12, 31)]


def lender(seed=0, n=400, *, late_loans=True):
    """A year's loans, none in September. `listed` and `reported` say when each fact is exported."""
    rng = np.random.default_rng(seed)
    days = np.sort(rng.choice([day for day in range(366) if not 244 <= day < 274], n))
    opened = np.datetime64("2020-01-01") + days
    is_bad = rng.random(n) < 0.3
    defaulted = opened + rng.integers(1, 75, n)
    loans = {
        "loan": [f"L{row}" for row in range(n)],
        "row": np.arange(n),
        "x": np.round(rng.normal(is_bad, 1.5), 1),
        "opened": opened,
        "listed": opened + late_loans * rng.choice([0, 100], n, p=[0.9, 0.1]),
        "defaulted": pl.Series(defaulted).set(pl.Series(~is_bad), None),
        "reported": defaulted + rng.choice([0, 90], n, p=[0.7, 0.3]),
    }
    return pl.DataFrame(loans)


def export(loans, day, *, shuffled=False):
    known = loans.filter(pl.col("listed") <= day).with_columns(
        defaulted=pl.when(pl.col("reported") <= day).then("defaulted")
    )
    known = known.with_columns(bad=pl.col("defaulted").is_not_null()).drop("listed", "reported")
    return known.sample(fraction=1, shuffle=True, seed=day.month) if shuffled else known


def dataset(frame, day, name="cards", **roles):
    options = ROLES | {"features": ["x", "row"], "trust": ["x", "row"]} | roles
    return Dataset.from_frame(frame, name=name, as_of=day, **options)


def load(warehouse, loans, day, *, shuffled=False):
    """Load the export of `day`, and give it as a dataset."""
    frame = export(loans, day, shuffled=shuffled)
    warehouse.load(frame, book="cards", as_of=day, **ROLES)
    return dataset(frame, day)


def labels_before(loans, moment, load_days=LOAD_DAYS):
    """Each loan's label in the last export before `moment`, or None if that could not tell."""
    day = max((day for day in load_days if day < moment.date()), default=load_days[0])
    due = pl.col("opened").dt.offset_by("2mo")
    is_bad = ((pl.col("reported") <= day) & (pl.col("defaulted") <= due)).fill_null(False)
    is_known = (pl.col("listed") <= day) & (due <= day)
    return loans.select(pl.when(is_known).then(is_bad.cast(pl.Int8))).to_series().to_list()
