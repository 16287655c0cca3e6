import os
import random
import signal
import threading
import time

import psutil
import pytest
from polars.testing import assert_frame_equal
from processes import is_alive, python, wait_until
from support import book, predict

from pamir_sql import Warehouse, evaluate

SLOW_RUN = """
import os, sys, time
from pamir_sql import evaluate
from pamir_sql.storage import recorder
from support import book, predict

recorder._SECONDS_BETWEEN_WRITES = 0.05

def slow(X_train, y_train, X_test):
    if len(X_train) + len(X_test) == 400:  # A probe scores fewer rows.
        os.write(2, b"a fit\\n")
    time.sleep(0.03)
    return predict(X_train, y_train, X_test)

books = [book(name="a"), book(name="b", seed=1)]
_, path, n_jobs = sys.argv
evaluate(slow, books, lag=20, k_refit=3, warehouse=path, resume=True, n_jobs=int(n_jobs),
         verbose=False)
"""


@pytest.fixture
def unbroken(warehouse):
    books = [book(name="a"), book(name="b", seed=1)]
    return evaluate(predict, books, lag=20, k_refit=3, warehouse=warehouse)


def assert_no_refit_is_partial(warehouse):
    assert warehouse.sql("""
        select run_id, dataset, refit
        from refits full join predictions using (run_id, dataset, refit)
        group by all having count(pos) is distinct from 400 - any_value(train_n)
    """).is_empty()


def assert_resumes_to(unbroken, warehouse):
    stored = warehouse.sql("from refits join runs using (run_id) where model = 'slow'").height
    with python(SLOW_RUN, warehouse.path, 1) as process:
        fits = process.communicate()[1].count("a fit\n")
    assert fits == unbroken["n_calls"].sum() - stored + (stored > 0)
    ignored = ("run_id", "model")
    assert_frame_equal(warehouse.results("slow").drop(ignored), unbroken.drop(ignored))
    assert warehouse.runs()["status"].to_list() == ["finished"] * 2
    assert_no_refit_is_partial(warehouse)


def test_kill_9_at_random_moments(warehouse, unbroken):
    earlier = "from predictions join runs using (run_id) where model = 'predict' order by all"
    before, moments = warehouse.sql(earlier), random.Random(5)
    for _ in range(3):
        with python(SLOW_RUN, warehouse.path, 1) as process:
            for _ in range(moments.randint(5, 15)):
                assert process.stderr.readline()
            time.sleep(moments.uniform(0, 0.03))
        assert_frame_equal(warehouse.sql(earlier), before)
        assert_no_refit_is_partial(warehouse)
        cut = warehouse.leaderboard().filter(model="slow").row(0, named=True)
        assert (cut["status"], cut["rank"], cut["auc"]) == ("running", None, None)
    assert_resumes_to(unbroken, warehouse)


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9 of the driver"])
def test_the_workers_stop_with_the_run(warehouse, unbroken, how):
    with python(SLOW_RUN, warehouse.path, 2) as process:
        for _ in range(20):
            assert process.stderr.readline()
        workers = psutil.Process(process.pid).children(recursive=True)
        assert len(workers) >= 2
        if how == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
            assert "resume=True" in process.communicate()[1]
            assert warehouse.runs()["status"].to_list() == ["finished", "interrupted"]
            assert warehouse.sql("from refits").height > unbroken["n_calls"].sum()
        else:
            process.kill()
        wait_until(lambda: not any(map(is_alive, workers)))
    assert_resumes_to(unbroken, warehouse)


STUCK_RUN = """
import sys, time
from pamir_sql import evaluate
from support import book

stuck = lambda *split: print(flush=True) or time.sleep(999)
evaluate(stuck, book(), lag=20, n_jobs=2, warehouse=sys.argv[1], verbose=False)
"""


def test_ctrl_c_does_not_wait_for_a_long_refit(warehouse):
    with python(STUCK_RUN, warehouse.path) as process:
        process.stderr.readline()
        wait_until(lambda: warehouse.path.exists() and warehouse.runs().height)
        os.killpg(process.pid, signal.SIGINT)
        assert "resume=True" in process.communicate(timeout=60)[1]


def test_finished_refits_are_written_while_a_long_one_runs(warehouse):
    def stalls(X_train, y_train, X_test):
        if y_train.sum() == 23:
            wait_until(lambda: Warehouse(warehouse.path).sql("from refits").height == 2)
        return predict(X_train, y_train, X_test)

    assert evaluate(stalls, book(), lag=20, warehouse=warehouse)["status"].item() == "scored"


def test_a_dead_worker_fails_its_dataset_only(warehouse):
    def crashes(X_train, y_train, X_test):
        if len(X_train) + len(X_test) == 401 and y_train.sum() > 20:
            os.kill(os.getpid(), signal.SIGKILL)
        return predict(X_train, y_train, X_test)

    books = [book(name="before"), book(401, name="fatal"), book(name="after")]
    with pytest.warns(UserWarning, match="fatal has no AUC.*the worker died"):
        results = evaluate(crashes, books, lag=20, n_jobs=2, warehouse=warehouse)
    alone = evaluate(predict, book(), lag=20, warehouse=warehouse)["auc"].item()
    assert results["status"].to_list() == ["scored", "failed", "scored"]
    assert results["auc"].to_list() == [alone, None, alone]


def test_an_exception_comes_back_from_a_worker(warehouse):
    def raises(X_train, y_train, X_test):
        raise KeyError("in a worker")

    with pytest.raises(KeyError, match="in a worker") as caught:
        evaluate(raises, book(), lag=20, n_jobs=2, on_error="raise", warehouse=warehouse)
    assert "in raises" in "".join(caught.value.__notes__)


def test_workers_give_the_bits_of_this_process(warehouse):
    for n_jobs in (1, 2):
        evaluate("logistic", "demo_cards", n_jobs=n_jobs, warehouse=warehouse)
    twice = "select count(*) from predictions group by refit, pos, score"
    assert set(warehouse.sql(twice).to_series()) == {2}


def test_a_model_that_cannot_be_pickled_is_refused_before_any_work(warehouse):
    lock = threading.Lock()

    def locked(X_train, y_train, X_test):
        with lock:
            return predict(X_train, y_train, X_test)

    with pytest.raises(ValueError, match="locked cannot be pickled"):
        evaluate(locked, book(), lag=20, n_jobs=2, warehouse=warehouse)
    assert not warehouse.path.exists()
    assert evaluate(locked, book(), lag=20, warehouse=warehouse)["status"].item() == "scored"
