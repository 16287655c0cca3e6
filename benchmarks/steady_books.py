"""Books in which nothing changes and the PD is right, until a fault is planted."""

from datetime import date
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from pamir_sql import Dataset, Warehouse

FIRST_DAY = date(2020, 1, 1)
# Defaults come evenly over the first year, so a quarter of them are early.
MEAN_PD = 0.1


def steady_loans(
    n: int, months: int, *, n_numbers: int, n_texts: int, n_lenders: int = 1, seed: int = 0
) -> pl.DataFrame:
    """`n` loans for each lender. `luck` and `life` decide whether and when each one defaults."""
    random = np.random.default_rng(seed)
    n *= n_lenders
    days = (np.datetime64(FIRST_DAY, "M") + months).astype("datetime64[D]") - np.datetime64(
        FIRST_DAY
    )
    pd = special.expit(random.normal(-2.5, 1, n))
    columns: dict[str, Any] = {
        "loan": np.arange(n),
        "lender": random.permutation(n) % n_lenders,
        "opened": np.datetime64(FIRST_DAY) + np.sort(random.integers(0, days.astype(int), n)),
        "pd": np.minimum(pd * MEAN_PD / pd.mean(), 1),
        "luck": random.random(n),
        "life": random.integers(1, 366, n),
    }
    for i in range(n_numbers):
        columns[f"number_{i}"] = random.normal(size=n)
    for i in range(n_texts):
        levels = pl.Series([f"level {level}" for level in range(3 + 4 * i)])
        shares = 1 / np.arange(1, len(levels) + 1)
        columns[f"text_{i}"] = levels.gather(random.choice(len(levels), n, p=shares / shares.sum()))
    return pl.DataFrame(columns)


def as_export(loans: pl.DataFrame, as_of: date, risk: pl.Expr | float = 1) -> pl.DataFrame:
    """The loans as they stood on a day, had each been `risk` times as likely to default."""
    ended = pl.col("opened") + pl.duration(days="life")
    is_bad = (pl.col("luck") < pl.col("pd") * risk) & (ended <= as_of)
    return (
        loans.filter(pl.col("opened") <= as_of)
        .with_columns(bad=is_bad.cast(pl.Int8), defaulted=pl.when(is_bad).then(ended))
        .drop("luck", "life")
    )


def import_as_prod(warehouse: Warehouse, export: pl.DataFrame, as_of: date, **options: Any) -> None:
    """Store `pd` as a run named prod. `lender` is an attribute if there are several."""
    attributes = [name for name in export.columns if name.startswith(("number_", "text_"))]
    book = Dataset.from_frame(
        export,
        name="steady",
        as_of=as_of,
        id="loan",
        time="opened",
        target="bad",
        outcome_time="defaulted",
        horizon="12mo",
        features=["pd"],
        attributes=attributes + ["lender"] * (export["lender"].n_unique() > 1),
    )
    scores = export.select("loan", "pd")
    warehouse.import_scores(
        scores, name="prod", dataset=book, id="loan", score="pd", kind="probability", **options
    )
