import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from sklearn.linear_model import LogisticRegression
from support import book, predict
from threadpoolctl import threadpool_info

from pamir_sql import evaluate
from pamir_sql.runner.cores import count_cores


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf"), 10**400, "5", True])
def test_a_bad_timeout_is_refused(warehouse, timeout):
    with pytest.raises(ValueError, match="timeout must be a number of seconds"):
        evaluate(predict, book(), timeout=timeout, warehouse=warehouse)
    assert not warehouse.path.exists()


def test_too_many_workers_are_refused(warehouse, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    with pytest.raises(ValueError, match="n_jobs=500 is past the limit of 16 workers on 2 cores"):
        evaluate(predict, book(), n_jobs=500, warehouse=warehouse)
    assert not warehouse.path.exists()


def test_a_timeout_needs_a_model_that_can_go_to_a_worker(warehouse):
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"cannot be pickled.*leave out timeout="):
        evaluate(lambda X, y, T: lock, book(), timeout=5, warehouse=warehouse)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_two_runs_in_two_threads_leave_the_process_as_it_was(memory, monkeypatch):
    inside = {C: threading.Event() for C in (1, 2)}
    first_is_over = threading.Event()

    class Overlapping(LogisticRegression):
        def fit(self, X, y):
            inside[self.C].set()
            assert (inside[2] if self.C == 1 else first_is_over).wait(60)
            assert (os.environ["MKL_NUM_THREADS"], blas_threads()) == ("1", {1})
            return super().fit(X, y)

    def run(C):
        options = {"lag": 20, "k_refit": 500, "n_jobs": 1, "on_error": "raise"}
        return evaluate(Overlapping(C=C), book(), warehouse=memory, **options)["status"].item()

    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    environment, cores, pools = dict(os.environ), count_cores(), blas_threads()
    with ThreadPoolExecutor() as threads:
        first = threads.submit(run, 1)
        first.add_done_callback(lambda _: first_is_over.set())
        assert inside[1].wait(60)
        assert count_cores() == cores
        second = threads.submit(run, 2)
        assert first.result() == second.result() == "scored"
        assert blas_threads() == pools
    assert dict(os.environ) == environment
