"""One warehouse with every kind of run, built once."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from marts.marts import BOOKS, LONG, a_lenders_month, build, chances, cut_short, stream
from support import book, predict

from pamir_sql import Dataset, Warehouse, evaluate_iid
from pamir_sql.durations import Duration


def fails_on_b(X_train, y_train, X_test):
    if len(X_train) > 1000 and X_test.index.max() == len(BOOKS[1]) - 1:
        raise ValueError("no good")
    return chances(X_train, y_train, X_test)


def infinite(X_train, y_train, X_test):
    scores = predict(X_train, y_train, X_test)
    return np.where(abs(scores) > 3, np.copysign(np.inf, scores), scores)


def dated(n=1500):
    plain, days = book(n), [datetime(2020, 1, 1) + timedelta(day) for day in range(n)]
    horizon = Duration.parse("30d", "horizon")
    return Dataset("dated", plain.X, plain.y, pl.Series("time", days), horizon=horizon)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("built") / "my runs" / "it's.duckdb")
    stream(warehouse, chances, "long", [book(LONG)], k_refit=LONG // 12, max_n=None)
    stream(warehouse, chances, "chances")
    stream(warehouse, chances, "on arrival", mode="arrival", keep="committed")
    stream(warehouse, predict, "a'); drop table runs; --")
    stream(warehouse, infinite, "infinite")
    stream(warehouse, fails_on_b, "fails")
    stream(warehouse, chances, "unavailable", ["gmsc", BOOKS[0]])
    stream(warehouse, chances, "short", [book(24, y=[1, 0] * 12)], lag=10)
    stream(warehouse, chances, "calendar", [dated()], lag="2mo", k_refit=None, refit_every="6mo")
    cut_short(warehouse, "cut", within=BOOKS[1])
    cut_short(warehouse, "cut early", within=BOOKS[0])
    evaluate_iid(chances, book(2100), n_seeds=2, name="iid", warehouse=warehouse, verbose=False)
    scores = pl.DataFrame({"y": BOOKS[1].y, "pd": (BOOKS[1].X["x"].tanh() + 1) / 2})
    for kind in ("probability", "risk", "points"):
        warehouse.import_scores(scores, name=kind, score="pd", dataset="own", target="y", kind=kind)
    a_lenders_month(warehouse, "2020-12-31")
    build(warehouse)
    return warehouse
