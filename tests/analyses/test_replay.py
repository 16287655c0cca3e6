from itertools import product

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import book, predict

from pamir_sql import evaluate, evaluate_iid

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")


def assert_same_results(replayed, fresh):
    ignored = ("run_id", "model", "row_independent")
    assert_frame_equal(replayed.drop(ignored), fresh.drop(ignored), rel_tol=0, abs_tol=1e-12)


@settings(max_examples=30)
@given(
    opening=st.integers(0, 9),
    seed=st.integers(0, 100),
    k_refit=st.integers(1, 4),
    times=st.integers(1, 4),
    extra_lag=st.sampled_from([0, 7, 60, 500]),
    mode=st.sampled_from(["refresh", "arrival"]),
    max_lag_frac=st.sampled_from([None, 0.3]),
)
def test_replay_equals_a_fresh_run_or_needs_a_refit_that_is_missing(
    memory, opening, seed, k_refit, times, extra_lag, mode, max_lag_frac
):
    dataset = book(y=[1] * opening + [*(np.random.default_rng(seed).random(150) < 0.3)])
    common = {"warehouse": memory, "max_lag_frac": max_lag_frac}
    stored = evaluate(predict, dataset, lag=5, k_refit=k_refit, **common)["run_id"].item()
    setting = {"lag": 5 + extra_lag, "k_refit": k_refit * times, "mode": mode}
    fresh = evaluate(predict, dataset, **setting, **common)

    def prefixes(run_id):
        return set(memory.sql("select train_n from refits where run_id = ?", [run_id])["train_n"])

    if prefixes(fresh["run_id"].item()) <= prefixes(stored):
        assert_same_results(memory.replay(stored, **setting), fresh)
    else:
        with pytest.raises(ValueError, match="not stored"):
            memory.replay(stored, **setting)


@pytest.mark.usefixtures("real_tables")
def test_a_grid_on_real_tables(warehouse):
    tables = ["sba", "south_german", "lc_small"]
    evaluate("logistic", tables, lag=150, k_refit=20, name="stored", warehouse=warehouse)
    grid = {"lag": [150, 400, 1000], "k_refit": [20, 60], "mode": ["refresh", "arrival"]}
    replayed = warehouse.replay("stored", **grid)
    for values in product(*grid.values()):
        setting = dict(zip(grid, values, strict=True))
        fresh = evaluate("logistic", tables, warehouse=warehouse, **setting)
        assert_same_results(replayed.filter(**setting), fresh)


def test_the_macro_works_from_a_plain_connection(warehouse):
    evaluate(predict, book(), lag=10, k_refit=2, warehouse=warehouse)
    with duckdb.connect(warehouse.path, read_only=True) as connection:
        by_sql = connection.sql("from replay('predict', lags := [30, 40], k_refits := [4])").pl()
    assert_frame_equal(by_sql, warehouse.replay("predict", lag=[30, 40], k_refit=4))


def test_a_failed_refit_fails_only_the_settings_that_use_it(memory):
    def flaky(X_train, y_train, X_test):
        return None if y_train.sum() == 13 else predict(X_train, y_train, X_test)

    evaluate(flaky, book(), lag=10, warehouse=memory)
    replayed = memory.replay("flaky", k_refit=[10, 20])
    assert replayed["status"].to_list() == ["failed", "scored"]
    assert replayed["auc"].is_null().to_list() == [True, False]


@pytest.mark.parametrize(
    ("stored", "asked", "message"),
    [
        ({}, {"lag": 9}, "lag of 10 or more"),
        ({}, {"k_refit": [20, 15]}, "k_refit 15 .* multiple of 10"),
        ({}, {"lag": "12mo"}, "lag must be a whole number"),
        ({}, {"lag": []}, "empty"),
        ({}, {"mode": "later"}, "mode must be"),
        ({"mode": "arrival"}, {}, "mode 'refresh'"),
        ({"keep": "committed"}, {}, "keep 'all'"),
    ],
)
def test_what_cannot_be_replayed_is_refused(memory, stored, asked, message):
    run_id = evaluate(predict, book(), lag=10, warehouse=memory, **stored)["run_id"].item()
    with pytest.raises(ValueError, match=message):
        memory.replay(run_id, **asked)


def test_an_iid_run_is_refused(memory):
    with pytest.raises(ValueError, match="replay needs"):
        memory.replay(evaluate_iid(predict, book(), warehouse=memory)["run_id"].item())
