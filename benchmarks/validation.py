"""Comparing and validating, beside NumPy and SciPy on arrays, and the report beside `dbt build`."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
import polars as pl
from scipy import special, stats
from sklearn import metrics

from benchmarks.harness import Row, seconds, side_by_side
from pamir_sql import Dataset, Warehouse, evaluate

N_LOANS = 1_000_000
N_RUNS = 10
# The benchmark tables run from 1,000 rows to the cut at 20,000.
FLEET_ROWS = (1_000, 1_000, 5_000, 6_000, 7_000, 10_000, *[20_000] * 13)


def loans(n: int, seed: int = 0) -> pl.DataFrame:
    """A book with a 7% default rate, and two noisy estimates of each loan's probability."""
    random = np.random.default_rng(seed)
    log_odds = random.normal(-3, 1, n)
    y = (random.random(n) < special.expit(log_odds)).astype(np.int8)
    a, b = (special.expit(log_odds + random.normal(0, noise, n)) for noise in (0.3, 0.4))
    return pl.DataFrame({"id": np.arange(n), "y": y, "a": a, "b": b})


def midrank_delong(y: Any, a: Any, b: Any) -> float:
    """The paired test as Sun and Xu compute it, from three rankings of each model's scores."""
    defaults, repaid = np.array([a[y == 1], b[y == 1]]), np.array([a[y == 0], b[y == 0]])
    m, n = defaults.shape[1], repaid.shape[1]
    ranks = stats.rankdata(np.hstack([defaults, repaid]), axis=1)
    v = (ranks[:, :m] - stats.rankdata(defaults, axis=1)) / n
    w = 1 - (ranks[:, m:] - stats.rankdata(repaid, axis=1)) / m
    covariance = np.cov(v) / m + np.cov(w) / n
    se = np.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1])
    return float(2 * stats.norm.sf(abs(v[0].mean() - v[1].mean()) / se))


def usual_validation(y: Any, p: Any, _: Any) -> object:
    return (
        metrics.roc_auc_score(y, p),
        stats.ks_2samp(p[y == 1], p[y == 0], method="asymp"),
        metrics.brier_score_loss(y, p),
        metrics.log_loss(y, p),
    )


def usual_calibration(y: Any, p: Any, _: Any) -> object:
    bins = np.searchsorted(np.quantile(p, np.arange(1, 10) / 10), p)
    n, defaults, expected = (np.bincount(bins, weights) for weights in (None, y, p))
    return stats.beta.cdf(expected / n, defaults + 0.5, n - defaults + 0.5)


def usual_stability(y: Any, p: Any, _: Any) -> object:
    windows = list(zip(np.split(y, 10), np.split(p, 10), strict=True))
    edges = np.quantile(windows[0][1], np.arange(1, 10) / 10)
    return [
        (metrics.roc_auc_score(labels, scores), np.bincount(np.searchsorted(edges, scores)))
        for labels, scores in windows
    ]


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from _figures(Path(folder) / "figures.duckdb")
        yield from _report(Path(folder))


def _figures(path: Path) -> Iterator[Row]:
    segments = pl.Series(np.random.default_rng(1).integers(0, 50, N_LOANS))
    book = loans(N_LOANS).with_columns(region="region " + segments.cast(pl.String))
    dataset = Dataset.from_frame(book, target="y", id="id", name="book", attributes="region")
    warehouse = Warehouse(path)
    for model in "ab":
        warehouse.import_scores(
            book, name=model, score=model, dataset=dataset, id="id", kind="probability"
        )
    arrays = [book[name].to_numpy() for name in ("y", "a", "b")]
    window = N_LOANS // 10

    def race(
        call: Callable[[], object],
        macro: str,
        peer: Callable[..., object],
        name: str,
        target: float,
    ) -> Iterator[Row]:
        python, sql, theirs = side_by_side(call, partial(_sql, path, macro), partial(peer, *arrays))
        work = f"{macro.split('(')[0]}, 1M loans"
        yield Row(f"{work}, Python", python, name, theirs, target)
        yield Row(f"{work}, SQL", sql, name, theirs, target)

    validate = partial(warehouse.validate, "a")
    compare, calibration = partial(warehouse.compare, "a", "b"), partial(warehouse.calibration, "a")
    stability = partial(warehouse.stability, "a", window=window)
    yield from race(validate, "validate('a')", usual_validation, "scikit-learn and SciPy", 1)
    yield from race(compare, "compare('a', 'b')", midrank_delong, "midrank DeLong in SciPy", 2)
    yield from race(calibration, "calibration('a')", usual_calibration, "NumPy and SciPy", 1)
    yield from race(stability, f"stability('a', {window})", usual_stability, "scikit-learn", 1)

    segmented, whole = side_by_side(partial(validate, by="region"), validate, repeat=5)
    yield Row("validate by 50 segments, 1M loans", segmented, "without by", whole, 1 / 1.5)


def fill_with_fleet(path: Path) -> None:
    """Runs of a model that costs nothing, at the default settings."""
    books = [
        Dataset.from_frame(loans(n, seed), target="y", id="id", name=f"book_{seed}")
        for seed, n in enumerate(FLEET_ROWS)
    ]
    for run in range(N_RUNS):

        def blend(X_train: Any, y_train: Any, X: Any, share: float = run / N_RUNS) -> Any:
            return (share * X[:, 0] + (1 - share) * X[:, 1]) ** (1 + 10 / len(y_train))

        options = {"frame": "numpy", "max_lag_frac": 0.2, "verbose": False}
        evaluate(blend, books, name=f"blend {run}", warehouse=path, **options)


def _report(folder: Path) -> Iterator[Row]:
    path, page = folder / "fleet.duckdb", folder / "report.html"
    fill_with_fleet(path)
    work = f"report, {N_RUNS} runs of {len(FLEET_ROWS)} datasets"
    dbt = seconds(partial(_command, path, "dbt", "build"))
    cold = seconds(partial(_command, path, "report", "--out", str(page)))
    yield Row(f"{work}, command line", cold, "pamir-sql dbt build", dbt, 1 / 2)
    python = seconds(partial(Warehouse(path).report, page))
    yield Row(f"{work}, Python", python, "pamir-sql dbt build", dbt, 1 / 2)
    yield Row(f"size of the {work}", page.stat().st_size / 1e6, "the limit", 10, 1, "MB")


def _sql(path: Path, macro: str) -> None:
    with duckdb.connect(path, read_only=True) as connection:
        connection.sql(f"from {macro}").fetchall()


def _command(path: Path, *arguments: str) -> None:
    command = [sys.executable, "-m", "pamir_sql", *arguments, "--warehouse", str(path)]
    subprocess.run(command, check=True, capture_output=True)
