"""Questions to past runs: a long history, the cumulative AUC and imports."""

import math
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Row, seconds, side_by_side
from pamir_sql import Dataset, Warehouse, demo_book, engine, evaluate


def measure() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        yield from many_runs(Path(folder))
        yield from importing(Path(folder))
    yield from cumulative_auc()


def many_runs(folder: Path) -> Iterator[Row]:
    book, many = demo_book(5000), Warehouse(folder / "many.duckdb")
    feature = next(column.name for column in book.X if column.dtype.is_float())

    def model(X_train, y_train, X_test):
        return X_test[feature].fillna(0) + np.random.default_rng().random(len(X_test))

    run_ids, costs = [], []

    def add_run() -> None:
        run_ids.append(evaluate(model, book, warehouse=many, verbose=False)["run_id"][0])

    for _ in range(1000):
        costs.append(seconds(add_run))
        if len(run_ids) == 10:
            few = Warehouse(shutil.copy(many.path, folder / "few.duckdb"))
    yield Row("one more run, beside 1,000", min(costs[-10:]), "beside 10", min(costs[:10]), 1 / 3)

    def of_one_run(relation: str):
        return lambda wh: wh.sql(
            f"select max(columns(*)) from {relation} where run_id = ?", [run_id]
        )

    run_id = run_ids[5]
    questions = {"leaderboard": Warehouse.leaderboard, "replay": lambda wh: wh.replay(run_id)}
    for relation in ("predictions", "committed", "auc_curve", "auc_by_budget", "leakage_audit"):
        questions[f"{relation} of one run"] = of_one_run(relation)
    for label, ask in questions.items():
        long, short = side_by_side(lambda ask=ask: ask(many), lambda ask=ask: ask(few), repeat=7)
        yield Row(f"{label}, among 1,000 runs", long, "among 10", short, 1 / 3)


def importing(folder: Path) -> Iterator[Row]:
    n, rng = 5_000_000, np.random.default_rng(0)
    y = rng.random(n) < 0.05
    loans = pl.DataFrame({"id": rng.permutation(n), "y": y, "score": rng.normal(y, 1)})
    book = Dataset.from_frame(loans.drop("score"), target="y", id="id", name="book")
    shuffled = loans.sample(fraction=1, shuffle=True, seed=0)
    paths = (folder / f"import{i}.duckdb" for i in range(99))

    def store(source: pl.DataFrame, **options) -> None:
        Warehouse(next(paths)).import_scores(source, name="production", score="score", **options)

    theirs, *times = side_by_side(
        lambda: roc_auc_score(y, loans["score"].to_numpy()),
        lambda: store(loans, dataset="book", target="y"),
        lambda: store(loans, dataset="book", target="y", id="id"),
        lambda: store(shuffled, dataset=book, id="id"),
        repeat=2,
    )
    labels = ("", ", with ids", ", matched to a Dataset by id")
    for label, ours in zip(labels, times, strict=True):
        yield Row(f"import of 5M scores{label}", ours, "scikit-learn's AUC alone", theirs, 1 / 3)


def cumulative_auc() -> Iterator[Row]:
    def timed(n: int, decimals: int) -> float:
        rng = np.random.default_rng(0)
        y = (rng.random(n) < 0.1).astype(np.int8)
        rows = {"key": 0, "pos": np.arange(n), "y": y, "score": rng.normal(y, 1).round(decimals)}
        with engine.scratch() as connection:
            connection.register("scores", pl.DataFrame(rows))
            query = "select avg(auc) from cumulative_auc(scores)"
            return side_by_side(lambda: connection.sql(query).fetchall())[0]

    growth = 10 * math.log(1e6) / math.log(1e5)
    for label, decimals in (("distinct scores", 15), ("heavy ties", 0)):
        ours, scaled = timed(1_000_000, decimals), growth * timed(100_000, decimals)
        yield Row(f"cumulative AUC, 1M rows, {label}", ours, "n log n from 100k", scaled, 1 / 1.5)
