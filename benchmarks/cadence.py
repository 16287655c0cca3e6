"""Monthly refits against the loop that a modeller writes, and `extend` against a fresh run."""

import shutil
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Row, seconds, side_by_side
from pamir_sql import Dataset, Warehouse, evaluate

FEATURES = [f"x{number}" for number in range(20)]
ROLES: dict[str, Any] = {
    "target": "bad",
    "id": "loan",
    "time": "opened",
    "outcome_time": "defaulted",
    "horizon": "12mo",
}
FIRST_DAY, START, LAST_DAY = date(2016, 1, 1), date(2017, 3, 1), date(2023, 12, 31)
MONTH_BEFORE = date(2023, 11, 30)
REPEATS = 3


def export(as_of: date = LAST_DAY, n: int = 300_000) -> pl.DataFrame:
    """Of `n` loans over 96 months, those made by `as_of`. What makes a loan risky drifts."""
    rng = np.random.default_rng(0)
    days = np.sort(rng.integers(0, (LAST_DAY - FIRST_DAY).days + 1, n))
    X = rng.normal(size=(n, len(FEATURES)))
    early, late = rng.normal(0, 0.2, (2, len(FEATURES)))
    age = days / days[-1]
    log_odds = -3.2 + (1 - age) * (X @ early) + age * (X @ late)
    opened = np.datetime64(FIRST_DAY) + days
    loans = pl.DataFrame(X, FEATURES).with_columns(
        loan=np.arange(n),
        opened=opened,
        defaulted=opened + rng.integers(30, 365, n),
        bad=rng.logistic(size=n) < log_odds,
    )
    is_bad = pl.col("bad") & (pl.col("defaulted") <= as_of)
    return loans.filter(pl.col("opened") <= as_of).with_columns(
        bad=is_bad, defaulted=pl.when(is_bad).then("defaulted")
    )


def book(as_of: date = LAST_DAY, n: int = 300_000) -> Dataset:
    return Dataset.from_frame(export(as_of, n), name="book", as_of=as_of, **ROLES)


def walk_forward(loans: pd.DataFrame, months: int | None = 1, start: date = START) -> float:
    """The AUC of the arrival scores of a model refitted every so many `months`, or never."""
    lag, scores = pd.DateOffset(months=12), pd.Series(np.nan, loans.index)
    due = loans["opened"] + lag
    days = pd.date_range(start, LAST_DAY, freq=f"{months}MS") if months else [pd.Timestamp(start)]
    for day, next_day in zip(days, [*days[1:], pd.Timestamp.max], strict=True):
        train = loans[due < day]
        arrivals = loans[(loans["opened"] >= day) & (loans["opened"] < next_day)]
        model = LogisticRegression().fit(train[FEATURES], train["bad"])
        scores[arrivals.index] = model.predict_proba(arrivals[FEATURES])[:, 1]
    judged = scores.notna() & (due <= pd.Timestamp(LAST_DAY))
    return float(roc_auc_score(loans.loc[judged, "bad"], scores[judged]))


def monthly_run(loans: Dataset, warehouse: Warehouse | Path, **options: Any) -> float:
    """The AUC of the same loop, as a run that also stores each refit's later scores."""
    results = evaluate(
        LogisticRegression(), loans, start=START, warehouse=warehouse, verbose=False, **options
    )
    return float(results["auc"].item())


def against_the_loop(folder: Path) -> Row:
    frame, aucs = export().to_pandas(), []
    # A dataset remembers its checks and its hash, so each run gets a new one.
    books = [book() for _ in range(REPEATS)]
    ours, theirs = side_by_side(
        lambda: aucs.append(monthly_run(books.pop(), folder / f"{len(books)}.duckdb")),
        lambda: aucs.append(walk_forward(frame)),
        repeat=REPEATS,
    )
    assert np.ptp(aucs) < 1e-6
    n_scores = Warehouse(folder / "0.duckdb").sql("select count(*) from predictions").item()
    work = f"Monthly refits on 300,000 loans, storing {n_scores / 1e6:.0f}M scores"
    return Row(work, ours, "pandas and scikit-learn, arrival scores only", theirs, 1.5)


def against_a_fresh_run(folder: Path) -> Row:
    before = Warehouse(folder / "before.duckdb")
    before.load(export(MONTH_BEFORE), book="book", as_of=MONTH_BEFORE, **ROLES)
    monthly_run(book(MONTH_BEFORE), before)
    before.load(export(), book="book", as_of=LAST_DAY)
    aucs = []

    def on_a_copy(*, extend: bool) -> float:
        loans, path = book(), shutil.copy(before.path, folder / f"copy-{len(aucs)}.duckdb")
        return seconds(lambda: aucs.append(monthly_run(loans, path, extend=extend)))

    rounds = [(on_a_copy(extend=True), on_a_copy(extend=False)) for _ in range(REPEATS)]
    assert np.ptp(aucs) < 1e-12
    extended, fresh = map(min, zip(*rounds, strict=True))
    return Row("Extend that run by one month", extended, "a fresh run", fresh, 10)


def measure() -> Iterator[Row]:
    for comparison in (against_the_loop, against_a_fresh_run):
        with tempfile.TemporaryDirectory() as folder:
            yield comparison(Path(folder))
