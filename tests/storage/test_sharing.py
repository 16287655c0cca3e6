import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import duckdb
import pytest
from polars.testing import assert_frame_equal
from processes import holding, python
from storage.warehouses import run
from support import book, predict

from pamir_sql import PamirError, Warehouse, eval
from pamir_sql.storage import connections, store

RUN = """
import sys, time
from pamir_sql import evaluate
from pamir_sql.storage import recorder
from pamir_sql import eval
from support import book, predict

recorder._SECONDS_BETWEEN_WRITES = 0.1
model = lambda *split: time.sleep(0.03) or predict(*split)
print(flush=True); input()
evaluate(model, book(), lag=20, k_refit=3, warehouse=sys.argv[1])
"""


def assert_all_whole(warehouse, n_runs):
    assert warehouse.runs()["status"].to_list() == ["finished"] * n_runs
    aucs = warehouse.sql("select count(auc), count(distinct auc) from run_results")
    assert aucs.row(0) == (n_runs, 1)
    counts = warehouse.sql("select count(*) from predictions group by refit, pos, score")
    assert set(counts.to_series()) == {n_runs}
    assert not list(warehouse.store.folder.iterdir())


def test_four_processes_and_a_polling_reader_share_a_new_file(warehouse):
    with ExitStack() as stack:
        writers = [stack.enter_context(python(RUN, warehouse.path)) for _ in range(4)]
        for writer in writers:
            writer.stdout.readline()
        for writer in writers:
            print(file=writer.stdin, flush=True)
        polls = 0
        while any(writer.poll() is None for writer in writers):
            if warehouse.path.exists():
                polls += 1
                assert warehouse.sql("from leakage_audit").is_empty()
        assert [writer.returncode for writer in writers] == [0] * 4
    assert polls > 1
    assert_all_whole(warehouse, 4)


def test_threads_share_a_file(warehouse):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: run(Warehouse(warehouse.path)), range(3)))
    assert_all_whole(warehouse, 3)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_holder_that_never_lets_go_costs_no_refit(warehouse, monkeypatch, caplog, read_only):
    monkeypatch.setattr(store, "PATIENCE", 0.3)
    monkeypatch.setattr(connections, "_SECONDS_BEFORE_NAMING_A_HOLDER", 0.2)
    calls = []

    def counted(X_train, y_train, X_test):
        if len(X_train) + len(X_test) == len(book()):  # a probe scores fewer rows
            calls.append(len(X_train))
        return predict(X_train, y_train, X_test)

    expected = run(warehouse, name="counted")
    with holding(warehouse.path, read_only=read_only) as holder:
        with pytest.raises(PamirError, match=rf"PID {holder.pid}\).*resume=True"):
            run(warehouse.path, counted)
        assert f"PID {holder.pid}" in caplog.text
    assert len(calls) == expected["n_calls"].item()

    # As if a writer had died after landing the batches, and before removing their files.
    waiting = shutil.copytree(warehouse.store.folder, warehouse.path.with_name("copy"))
    with warehouse.store.writing():
        shutil.copytree(waiting, warehouse.store.folder, dirs_exist_ok=True)

    assert_frame_equal(run(warehouse, counted, resume=True).drop("run_id"), expected.drop("run_id"))
    assert len(calls) == expected["n_calls"].item() + 1
    assert_all_whole(warehouse, 2)


def test_a_holder_that_lets_go_in_time_costs_nothing(warehouse):
    run(warehouse)
    with holding(warehouse.path, read_only=True) as holder:

        def releases(X_train, y_train, X_test):
            assert list(warehouse.store.folder.glob("*.batch")) or holder.poll()
            holder.kill()
            holder.wait()
            return predict(X_train, y_train, X_test)

        run(warehouse, releases)
    assert_all_whole(warehouse, 2)


@pytest.mark.parametrize("exists", [True, False])
def test_a_notebooks_own_connection_keeps_working(warehouse, exists):
    if exists:
        run(warehouse)
    with duckdb.connect(str(warehouse.path)) as notebook:
        run(warehouse)
        assert notebook.sql("select count(*) from runs").fetchall() == [(1 + exists,)]
        assert warehouse.replay("predict", lag=30).height == 1
        assert eval.auc(warehouse.scores("predict"), "predict")["n"].item() > 300
        with pytest.raises(duckdb.Error, match="read-only"):
            warehouse.sql("delete from _runs")


def test_a_read_only_connection_here_is_an_error_before_any_fitting(warehouse):
    run(warehouse)
    with duckdb.connect(warehouse.path, read_only=True):
        with pytest.raises(PamirError, match="close that connection"):
            run(warehouse, lambda *split: pytest.fail("fitted"))
        assert warehouse.runs().height == 1
    assert_all_whole(warehouse, 1)
