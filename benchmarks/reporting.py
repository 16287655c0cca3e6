"""dbt builds: from nothing and after one more run, on short and long histories."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, seconds, side_by_side
from pamir_sql import Dataset, Warehouse, dbt, demo_book, evaluate

MANY = 1000


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from many_runs(Path(folder))
        yield from long_runs(Warehouse(Path(folder, "long.duckdb")))


def add_runs(warehouse: Warehouse, book: Dataset, n: int, **options: object) -> None:
    def model(X_train, y_train, X_test):
        return np.random.default_rng(len(X_train)).random(len(X_test))

    for _ in range(n):
        evaluate(model, book, warehouse=warehouse, verbose=False, **options)


def build(warehouse: Warehouse, *options: str) -> float:
    def work() -> None:
        if dbt.run("build", "--quiet", *options, warehouse=warehouse):
            raise RuntimeError(f"dbt build failed on {warehouse.path}")

    return seconds(work)


def after_one_more(warehouse: Warehouse, book: Dataset, **options: object) -> float:
    add_runs(warehouse, book, 1, **options)
    return build(warehouse)


def many_runs(folder: Path) -> Iterator[Row]:
    book, many = demo_book(5000), Warehouse(folder / "many.duckdb")
    add_runs(many, book, 10)
    few = Warehouse(shutil.copy(many.path, folder / "few.duckdb"))
    add_runs(many, book, MANY - 10)

    first = build(few)
    [start_up] = side_by_side(lambda: dbt.run("parse", "--quiet", warehouse=few))
    yield Row("first dbt build, 10 runs of 5k rows", first, "dbt parse alone", start_up)
    first_of_many = build(many)
    yield Row(f"first dbt build, {MANY:,} runs", first_of_many, "10 runs", first, 10 / MANY)

    rounds = [(after_one_more(many, book), after_one_more(few, book)) for _ in range(3)]
    long, short = map(min, zip(*rounds, strict=True))
    yield Row(f"dbt build after one more run, beside {MANY:,}", long, "beside 10", short, 1 / 3)


def long_runs(warehouse: Warehouse) -> Iterator[Row]:
    book, options = demo_book(300_000), {"max_n": None, "k_refit": 2000}
    add_runs(warehouse, book, 10, **options)
    build(warehouse)
    ours, full = after_one_more(warehouse, book, **options), build(warehouse, "--full-refresh")
    yield Row("dbt build after an 11th run of 300k rows", ours, "--full-refresh", full, 1)
