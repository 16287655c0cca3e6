from itertools import product

import duckdb
import numpy as np
import pytest
from analyses import lender
from analyses.calendar_runs import assert_same_results, on_common_loans
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from support import book, predict

from pamir_sql import evaluate, evaluate_iid
from pamir_sql.api import replaying

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")


@settings(max_examples=25)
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
    by_python = warehouse.replay("predict", lag=[30, 40], k_refit=4)
    assert_frame_equal(by_sql.select(by_python.columns), by_python)


def test_lags_are_compared_on_the_loans_that_all_of_them_judge(memory):
    lags = [40, 5, 90]
    fresh = [
        evaluate(predict, book(), lag=lag, k_refit=3, warehouse=memory)["run_id"].item()
        for lag in lags
    ]
    grid = memory.replay(fresh[1], lag=lags, mode=["refresh", "arrival"], paired=True)
    common = on_common_loans(memory, fresh)
    for lag, run_id in zip(lags, fresh, strict=True):
        diff, se = lender.auc_and_se(common, run_id, less=fresh[0])
        expected = (len(common), lender.auc_and_se(common, run_id)[0], diff, diff + 1.959964 * se)
        rows = grid.filter(lag=lag).select("n_common", "auc_common", "auc_diff", "ci_high").rows()
        assert rows == [pytest.approx(expected)] * 2


def test_a_grid_in_parts_has_the_common_loans_and_first_setting_of_the_whole(memory, monkeypatch):
    books = [book(), book(300, seed=1, name="other")]
    run_id = evaluate(predict, books, lag=5, k_refit=2, warehouse=memory)["run_id"][0]
    grid = {"lag": [5, 90, 40], "k_refit": [2, 8], "paired": True}
    whole = memory.replay(run_id, **grid)
    monkeypatch.setattr(replaying, "_SETTINGS_TIMES_LOANS_A_PART", 1500)
    assert_frame_equal(memory.replay(run_id, **grid), whole, rel_tol=0, abs_tol=1e-12)


def test_sql_refuses_a_grid_that_one_statement_cannot_hold(memory):
    run_id = evaluate(predict, book(4000), lag=5, k_refit=400, warehouse=memory)["run_id"].item()
    for n_lags, message in ((13_000, "in parts"), (20_001, "up to 20,000 settings")):
        with pytest.raises(duckdb.InvalidInputException, match=message):
            memory.sql("from replay(?, lags := range(5, ?))", [run_id, 5 + n_lags])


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
        ({}, {"refit_every": "3mo"}, "needs a run with a calendar lag"),
        ({}, {"lag": range(10, 10**12)}, "up to 20,000 settings"),
        ({}, {"lag": range(10, 1000), "k_refit": range(10, 1000, 10)}, "up to 20,000 settings"),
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
