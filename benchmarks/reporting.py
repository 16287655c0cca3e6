"""The report and dbt builds, on a large book, a whole benchmark and a long history."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, in_new_process, seconds
from benchmarks.tables import DEMO_ROLES
from benchmarks.validation import loans
from pamir_sql import Dataset, Warehouse, dbt, demo_export, evaluate

FEW, MANY = 10, 300
# The benchmark tables run from 1,000 rows to the cut at 20,000.
FLEET_ROWS = (1_000, 1_000, 5_000, 6_000, 7_000, 10_000, *[20_000] * 13)


def measure() -> Iterator[Row]:
    for rows in (large_book, whole_benchmark, long_history):
        with tempfile.TemporaryDirectory() as folder:
            yield from rows(Warehouse(Path(folder, "runs.duckdb")))


def report(warehouse: Warehouse, work: str, most_seconds: float) -> Iterator[Row]:
    """From a cold start, as on the command line."""
    page = warehouse.path.with_name("report.html")
    call = f"pamir_sql.Warehouse({str(warehouse.path)!r}).report({str(page)!r}, verbose=False)"
    finished = in_new_process(f"import pamir_sql; {call}")
    yield Row(f"report, {work}", finished.seconds, "the limit", most_seconds, 1)
    yield Row(f"size of the report, {work}", page.stat().st_size / 1e6, "the limit", 10, 1, "MB")


def build(warehouse: Warehouse, *options: str) -> float:
    def work() -> None:
        if dbt.run("build", "--quiet", *options, warehouse=warehouse):
            raise RuntimeError(f"dbt build failed on {warehouse.path}")

    return seconds(work)


def blend(X_train, y_train, X, share):
    """It costs nothing, and its scores move with each refit."""
    return (share * X[:, 0] + (1 - share) * X[:, 1]) ** (1 + 10 / len(y_train))


def add_runs(warehouse: Warehouse, books: list[Dataset], shares: np.ndarray, **options) -> None:
    options |= {"mode": "refresh", "frame": "numpy", "warehouse": warehouse, "verbose": False}
    for share in shares:
        evaluate(partial(blend, share=share), books, name=f"blend {share:.4f}", **options)


def book(n: int, seed: int, kind: str) -> Dataset:
    own = Dataset.from_frame(loans(n, seed), target="y", id="id", name=f"book_{seed}")
    return replace(own, kind=kind)


def fill_with_large_book(warehouse: Warehouse) -> None:
    """All five parts: a champion, a bureau's score, and a challenger that is refitted."""
    export = demo_export(n=1_000_000)
    roles = DEMO_ROLES | {
        "as_of": "2025-12-31",
        "attributes": ["product", "region", "grade", "income"],
        "exposure": "amount",
        "loss": "lost",
    }
    with warnings.catch_warnings(action="ignore"):
        warehouse.load(export, book="loans", **roles)
        dataset = Dataset.from_frame(export, name="loans", features=["pd", "utilisation"], **roles)
    scores = partial(warehouse.import_scores, export, dataset="loans")
    scores(name="prod", score="pd", kind="probability", trained_until="2019-12-31")
    scores(name="bureau", score="bureau_score", kind="points")
    options = {"refit_every": "3mo", "start": "2020-01-01", "frame": "numpy", "verbose": False}
    evaluate(partial(blend, share=0.9), dataset, name="challenger", warehouse=warehouse, **options)


def large_book(warehouse: Warehouse) -> Iterator[Row]:
    fill_with_large_book(warehouse)
    yield from report(warehouse, "1M loans and three runs", 10)


def fill_with_benchmark(warehouse: Warehouse) -> None:
    books = [book(n, seed, "demo") for seed, n in enumerate(FLEET_ROWS)]
    add_runs(warehouse, books, np.arange(FEW) / FEW, max_lag_frac=0.2)


def whole_benchmark(warehouse: Warehouse) -> Iterator[Row]:
    fill_with_benchmark(warehouse)
    yield from report(warehouse, f"{FEW} runs of {len(FLEET_ROWS)} datasets", 5)


def long_history(many: Warehouse) -> Iterator[Row]:
    """Each run is on an own book and on a demo book, so the report has both of its shapes."""
    add = partial(
        add_runs, books=[book(5000, 0, "own"), book(5000, 1, "demo")], lag=500, k_refit=50
    )
    shares = np.arange(MANY) / MANY
    add(many, shares=shares[:FEW])
    few = Warehouse(shutil.copy(many.path, many.path.with_name("few.duckdb")))
    add(many, shares=shares[FEW:])
    yield from report(many, f"{MANY} runs on two books of 5k rows", 20)

    first, first_of_many = build(few), build(many)
    yield Row(f"first dbt build, {MANY} runs", first_of_many, f"{FEW} runs", first, FEW / MANY)
    for warehouse in (few, many):
        add(warehouse, shares=[1.0])
    short, long = build(few), build(many)
    work = f"dbt build after one more run, beside {MANY}"
    yield Row(work, long, f"beside {FEW}", short, 1 / 3)
