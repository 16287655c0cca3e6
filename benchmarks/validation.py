"""Comparing and validating, beside NumPy and SciPy on arrays."""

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

from benchmarks.harness import Row, side_by_side
from pamir_sql import Dataset, Warehouse

N_LOANS, N_SMALL = 1_000_000, 20_000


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
        small, large = (Path(folder, f"{name}.duckdb") for name in ("small", "large"))
        # These have no target: opening the file takes longer than any of the peers.
        for row in _against_arrays(small, N_SMALL):
            print(f"{row.work}: {row.ours:.3f} s, against {row.theirs:.3f} s", file=sys.stderr)
        yield from _against_arrays(large, N_LOANS)
        validate = partial(Warehouse(large).validate, "a")
        segmented, whole = side_by_side(partial(validate, by="region"), validate, repeat=5)
        yield Row(
            "validate by 50 segments, 1,000,000 loans", segmented, "without by", whole, 1 / 1.5
        )


def _against_arrays(path: Path, n: int) -> Iterator[Row]:
    segments = pl.Series(np.random.default_rng(1).integers(0, 50, n))
    book = loans(n).with_columns(region="region " + segments.cast(pl.String))
    dataset = Dataset.from_frame(book, target="y", id="id", name="book", attributes="region")
    warehouse = Warehouse(path)
    for model in "ab":
        warehouse.import_scores(
            book, name=model, score=model, dataset=dataset, id="id", kind="probability"
        )
    arrays = [book[name].to_numpy() for name in ("y", "a", "b")]
    window = n // 10

    def race(
        call: Callable[[], object],
        macro: str,
        peer: Callable[..., object],
        name: str,
        target: float,
    ) -> Iterator[Row]:
        python, sql, theirs = side_by_side(call, partial(_sql, path, macro), partial(peer, *arrays))
        work = f"{macro.split('(')[0]}, {n:,} loans"
        yield Row(f"{work}, Python", python, name, theirs, target)
        yield Row(f"{work}, SQL", sql, name, theirs, target)

    validate = partial(warehouse.validate, "a")
    compare, calibration = partial(warehouse.compare, "a", "b"), partial(warehouse.calibration, "a")
    stability = partial(warehouse.stability, "a", window=window)
    yield from race(validate, "validate('a')", usual_validation, "scikit-learn and SciPy", 1)
    yield from race(compare, "compare('a', 'b')", midrank_delong, "midrank DeLong in SciPy", 2)
    yield from race(calibration, "calibration('a')", usual_calibration, "NumPy and SciPy", 1)
    yield from race(stability, f"stability('a', {window})", usual_stability, "scikit-learn", 1)


def _sql(path: Path, macro: str) -> None:
    with duckdb.connect(path, read_only=True) as connection:
        connection.sql(f"from {macro}").fetchall()
