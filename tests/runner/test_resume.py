import math
import signal
import threading
import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from processes import wait_until
from support import book, predict

from pamir_sql import PamirError, evaluate, evaluate_iid
from pamir_sql.durations import Duration
from pamir_sql.errors import DatasetUnavailableError
from pamir_sql.runner import planning
from pamir_sql.storage import call_records, recorder

BOOKS = [book(name="a"), book(name="b", seed=1)]


@pytest.fixture(autouse=True)
def no_probes(monkeypatch):
    """These tests count a model's calls."""
    monkeypatch.setattr("pamir_sql.protocols.stream._PROBES", 0)


def interruptible(calls, stop_at, scale=1.0):
    def model(X_train, y_train, X_test):
        calls.append(len(X_train))
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return predict(X_train, y_train, X_test) * scale

    return model


def cut_run(warehouse, model, protocol=evaluate, books=BOOKS, **options):
    with pytest.raises(KeyboardInterrupt):
        protocol(model, books, warehouse=warehouse, **options)
    return warehouse.runs()["run_id"][-1]


@pytest.mark.parametrize(
    ("protocol", "options", "stop_at"),
    [
        (evaluate, {"lag": 20}, 14),
        (evaluate, {"lag": 20, "keep": "committed"}, 3),
        (evaluate_iid, {}, 8),
    ],
)
def test_resuming_fits_only_what_is_missing(warehouse, caplog, protocol, options, stop_at):
    calls = []
    model = interruptible(calls, stop_at)
    run_id = cut_run(warehouse, model, protocol, **options)
    assert "resume=True" in caplog.text
    assert warehouse.leaderboard().select("status", "rank", "auc").row(0) == (
        "interrupted",
        None,
        None,
    )

    resumed = protocol(model, BOOKS, warehouse=warehouse, resume=True, **options)
    assert set(resumed["run_id"]) == {run_id}
    # One call was cut, and one stored refit was repeated as a check.
    assert len(calls) == resumed["n_calls"].sum() + 2
    unbroken = protocol(predict, BOOKS, warehouse=warehouse, name="model", **options)
    assert_frame_equal(resumed.drop("run_id"), unbroken.drop("run_id"))
    assert warehouse.sql("select count(*) from predictions group by run_id").n_unique() == 1

    again = protocol(model, BOOKS, warehouse=warehouse, resume=True, **options)
    assert again["run_id"][0] != run_id


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"model": interruptible([0] * 9, 5, scale=2.0)}, "other model code or parameters"),
        ({"lag": 30}, "had lag 20, not 30"),
        ({"datasets": [BOOKS[0], book(name="b", seed=2)]}, "other data in b"),
        ({"datasets": BOOKS[:1]}, "had datasets"),
    ],
)
def test_a_changed_call_does_not_continue_the_run(warehouse, caplog, change, reason):
    model = interruptible([], 5)
    run_id = cut_run(warehouse, model, lag=20)
    call = {"model": model, "datasets": BOOKS, "lag": 20, "warehouse": warehouse, **change}
    with pytest.raises(ValueError, match=reason):
        evaluate(**call, resume=run_id)
    assert evaluate(**call, resume=True)["run_id"][0] != run_id
    assert reason in caplog.text
    assert warehouse.run(run_id)["status"] == "interrupted"


def test_a_calendar_run_resumes_by_its_id_with_its_own_settings(warehouse):
    days = pl.Series(np.datetime64("2020-01-01", "us") + np.arange(400) * np.timedelta64(1, "D"))
    loans = replace(BOOKS[0], time=days, horizon=Duration(months=1))
    options = {"refit_every": "14d", "train_window": "6mo", "start": "2020-07-15"}
    calls = []
    model = interruptible(calls, 5)
    run_id = cut_run(warehouse, model, books=loans, **options)
    resumed = evaluate(model, loans, warehouse=warehouse, resume=run_id)
    assert len(calls) == resumed["n_calls"].item() + 2
    unbroken = evaluate(predict, loans, warehouse=warehouse, name="model", **options)
    assert_frame_equal(resumed.drop("run_id"), unbroken.drop("run_id"))


def test_a_change_in_what_the_model_imports_is_caught_by_its_scores(warehouse, monkeypatch):
    inner = interruptible([], 5)

    def model(X_train, y_train, X_test):
        return inner(X_train, y_train, X_test) * math.tau

    run_id = cut_run(warehouse, model, lag=20)
    monkeypatch.setattr(math, "tau", 6.0)
    for resume in (True, run_id):
        with pytest.raises(PamirError, match=r"no longer gives its stored scores. The model has"):
            evaluate(model, BOOKS, lag=20, warehouse=warehouse, resume=resume)
    assert warehouse.runs()["status"].to_list() == ["interrupted"]
    assert warehouse.sql("select count(*) from refits where run_id = ?", [run_id]).item() == 4


def test_a_random_model_resumes_by_its_run_id(warehouse):
    inner = interruptible([], 5)

    def model(X_train, y_train, X_test):
        return inner(X_train, y_train, X_test) + np.random.default_rng().random(len(X_test))

    run_id = cut_run(warehouse, model, lag=20)
    with pytest.raises(PamirError, match=f"resume='{run_id}'"):
        evaluate(model, BOOKS, lag=20, warehouse=warehouse, resume=True)
    resumed = evaluate(model, BOOKS, lag=20, warehouse=warehouse, resume=run_id)
    assert resumed.select("run_id", "status").unique().rows() == [(run_id, "scored")]


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_during_the_last_writes_keeps_them_in_order(warehouse, monkeypatch, presses):
    monkeypatch.setattr(recorder, "_SCORES_WORTH_A_WRITE", 1)
    real_calls, calls, writing = call_records.calls, [], threading.Event()
    unbroken = evaluate(predict, BOOKS[0], lag=20, name="model", warehouse=":memory:")

    def model(X_train, y_train, X_test):
        calls.append(len(X_train))
        assert len(calls) == 1 or writing.wait(60)
        return predict(X_train, y_train, X_test)

    def slow_first_write(*batch):
        if not writing.is_set():
            writing.set()
            wait_until(lambda: len(calls) == unbroken["n_calls"].item())
            for _ in range(presses):
                time.sleep(0.2)
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
        return real_calls(*batch)

    monkeypatch.setattr(call_records, "calls", slow_first_write)
    run_id = cut_run(warehouse, model, books=BOOKS[0], lag=20)
    wait_until(lambda: warehouse.run(run_id)["status"] == "interrupted")
    wait_until(lambda: not list(warehouse.store.folder.iterdir()))
    resumed = evaluate(model, BOOKS[0], lag=20, warehouse=warehouse, resume=run_id)
    assert_frame_equal(resumed.drop("run_id"), unbroken.drop("run_id"))


def test_a_live_run_is_neither_taken_over_nor_deleted(warehouse):
    inner_runs = []

    def model(X_train, y_train, X_test):
        if not inner_runs:
            inner_runs.append(warehouse.runs()["run_id"].item())
            with pytest.raises(PamirError, match="still running"):
                warehouse.delete(inner_runs[0])
            evaluate(model, BOOKS, lag=20, warehouse=warehouse, resume=True, on_error="raise")
        return predict(X_train, y_train, X_test)

    evaluate(model, BOOKS, lag=20, warehouse=warehouse, on_error="raise")
    assert warehouse.runs()["status"].to_list() == ["finished"] * 2


def test_a_table_that_was_unavailable_gets_another_try(warehouse, monkeypatch):
    def offline(id, max_n):
        raise DatasetUnavailableError("no network")

    model, datasets = interruptible([], 5), ["gmsc", BOOKS[0]]
    monkeypatch.setattr(planning, "load_dataset", offline)
    run_id = cut_run(warehouse, model, books=datasets, lag=20, on_error="ignore")
    monkeypatch.setattr(planning, "load_dataset", lambda id, max_n: book(name=id))
    resumed = evaluate(model, datasets, lag=20, warehouse=warehouse, resume=True)
    assert resumed.select("run_id", "status").rows() == [(run_id, "scored")] * 2
