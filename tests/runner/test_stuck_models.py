import os
import signal
import sys
import time

import psutil
import pytest
from processes import is_alive, python, wait_until
from support import book, predict

from pamir_sql import evaluate
from pamir_sql.errors import ModelError

POOL_AND_GIL = """
import multiprocessing, sys, time
from pamir_sql import evaluate
from support import book

def stuck(X_train, y_train, X_test):
    pool = multiprocessing.get_context("fork").Pool(2)
    pool.map_async(time.sleep, [999, 999])
    print("stuck", flush=True)
    sum(range(10**15))  # C code that never lets go of the GIL

evaluate(stuck, book(), lag=20, timeout=999, warehouse=":memory:", verbose=False)
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_stuck_worker_and_its_pool_go_with_the_driver(how):
    with python(POOL_AND_GIL) as driver:
        assert "stuck\n" in driver.stderr
        family = psutil.Process(driver.pid).children(recursive=True)
        assert len(family) >= 4
        driver.send_signal(how)
        wait_until(lambda: not any(map(is_alive, family)), seconds=30)


def test_a_hung_refit_fails_its_dataset_only_and_leaves_no_child(memory, tmp_path):
    def hangs(X_train, y_train, X_test):
        if len(X_train) + len(X_test) == 401 and y_train.sum() == 33:
            if not (child := os.fork()):  # It keeps the worker's pipes open.
                time.sleep(999)
            (tmp_path / str(child)).touch()
            sum(range(10**15))
        return predict(X_train, y_train, X_test)

    books = [book(401, name="hung"), book(name="after")]
    with pytest.warns(UserWarning, match="hung has no AUC.*stopped after 1 s.*timeout="):
        results = evaluate(hangs, books, lag=20, timeout=1, warehouse=memory)
    alone = evaluate(predict, book(), lag=20, warehouse=memory)["auc"].item()
    assert results.select("status", "auc").rows() == [("failed", None), ("scored", alone)]
    failed = "select refit, seconds from refits where run_id = ? and not ok"
    assert memory.sql(failed, [results["run_id"][0]]).rows() == [(3, 1.0)]
    [child] = [int(path.name) for path in tmp_path.iterdir()]
    assert not any(is_alive(process) for process in psutil.process_iter() if process.pid == child)


class SlowToLoad:
    def __reduce__(self):
        return time.sleep, (1.2,)


def test_the_limit_is_for_each_call_and_its_error_shows_where_the_model_stood(memory):
    cargo = SlowToLoad()

    def dawdles(X_train, y_train, X_test):
        # The first refit and its probe take longer than the limit together, as does loading.
        time.sleep(0.6 if y_train.sum() < 10 and cargo is None else 999)
        return predict(X_train, y_train, X_test)

    options = {"lag": 20, "mode": "arrival", "on_error": "raise", "warehouse": memory}
    with pytest.raises(ModelError, match="stopped after 1 s") as caught:
        evaluate(dawdles, book(), timeout=1, **options)
    notes = "".join(caught.value.__notes__)
    assert "in dawdles" in notes
    assert "refit 1 of book" in notes


@pytest.mark.filterwarnings("ignore:A worker stopped")
def test_a_worker_that_is_replaced_for_its_memory_gets_the_data_again(memory):
    def hoards(X_train, y_train, X_test):
        if y_train.sum() == 23:
            sys.hoard = b"x" * 320_000_000
            time.sleep(1.1)  # loky weighs a worker at most once a second.
        return predict(X_train, y_train, X_test)

    results = evaluate(hoards, book(), lag=20, timeout=60, warehouse=memory)
    assert (
        results["auc"].item() == evaluate(predict, book(), lag=20, warehouse=memory)["auc"].item()
    )
