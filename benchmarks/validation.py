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

SIZES = (20_000, 1_000_000)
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
        for n in SIZES:
            yield from _figures(Path(folder) / f"{n}.duckdb", n)
        yield from _report(Path(folder))


def _figures(path: Path, n: int) -> Iterator[Row]:
    book = loans(n)
    dataset = Dataset.from_frame(book, target="y", id="id", name="book")
    warehouse = Warehouse(path)
    for model in "ab":
        warehouse.import_scores(
            book, name=model, score=model, dataset=dataset, id="id", kind="probability"
        )
    arrays = [book[name].to_numpy() for name in ("y", "a", "b")]
    window = n // 10
    features: list[tuple[Callable[[], object], str, str, Callable[..., object], str]] = [
        (
            partial(warehouse.compare, "a", "b"),
            *("compare('a', 'b')", "compare a b"),
            *(midrank_delong, "midrank DeLong in SciPy"),
        ),
        (
            partial(warehouse.validate, "a"),
            *("validate('a')", "validate a"),
            *(usual_validation, "scikit-learn and SciPy"),
        ),
        (
            partial(warehouse.calibration, "a"),
            *("calibration('a')", "calibration a"),
            *(usual_calibration, "NumPy and SciPy"),
        ),
        (
            partial(warehouse.stability, "a", window=window),
            *(f"stability('a', {window})", f"stability a --window {window}"),
            *(usual_stability, "scikit-learn and NumPy"),
        ),
    ]
    for call, macro, command, peer, peer_name in features:
        python, sql, theirs = side_by_side(call, partial(_sql, path, macro), partial(peer, *arrays))
        work = f"{command.split()[0]}, {n:,} rows"
        target = 1 if peer is midrank_delong and n == max(SIZES) else None
        yield Row(f"{work}, Python", python, peer_name, theirs, target)
        yield Row(f"{work}, SQL", sql, peer_name, theirs, target)
        cold, floor = side_by_side(
            partial(_command, path, *command.split()), partial(_command, path, "runs"), repeat=2
        )
        yield Row(f"{work}, command line", cold, "pamir-sql runs", floor)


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
