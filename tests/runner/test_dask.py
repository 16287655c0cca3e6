import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from distributed import Client
from polars.testing import assert_frame_equal
from processes import is_alive, python, wait_until
from support import book, predict

from pamir_sql import PamirError, evaluate, evaluate_iid
from pamir_sql.cli import run as command

BOOKS = [book(name="a"), book(401, name="b", seed=1), book(name="c", seed=2)]


@contextmanager
def cluster(n_workers):
    """A real cluster on loopback, started as the docs say. Gives a client and the scheduler."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DASK_LOGGING__DISTRIBUTED", "critical")
        patch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "1")
        scheduler = python("dask", "scheduler", "--port", port, *local, module=True)
        scheduler = stack.enter_context(scheduler)
        workers = ("--nworkers", n_workers, "--nthreads", 1)
        stack.enter_context(python("dask", "worker", address, *workers, *local, module=True))
        client = stack.enter_context(Client(address, timeout=90, set_as_default=False))
        client.wait_for_workers(n_workers, timeout=90)
        yield client, scheduler


@pytest.fixture(scope="module")
def client():
    with cluster(n_workers=2) as (client, _):
        yield client


def our_plugins(client):
    on_workers = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    on_scheduler = client.run_on_scheduler(
        lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins]
    )
    return [name for names in (on_scheduler, *on_workers) for name in names if "pamir" in name]


def assert_same(results, expected):
    assert_frame_equal(results.drop("run_id", "model"), expected.drop("run_id", "model"))


@pytest.mark.parametrize(("protocol", "options"), [(evaluate, {"lag": 20}), (evaluate_iid, {})])
def test_a_cluster_gives_the_local_result_and_keeps_no_data(client, memory, protocol, options):
    driver = os.getpid()

    def elsewhere(X_train, y_train, X_test):
        assert os.getpid() != driver
        return predict(X_train, y_train, X_test)

    results = protocol(elsewhere, BOOKS, client=client, warehouse=memory, **options)
    assert_same(results, protocol(predict, BOOKS, warehouse=memory, **options))
    assert not our_plugins(client)


def test_each_dataset_is_sent_once_and_few_tasks_are_in_flight(client, memory, monkeypatch):
    sent, in_flight, submitted = [], [], []
    register, submit = client.register_plugin, client.submit

    def counting_submit(*arguments, **options):
        in_flight.append(1 + sum(future.status == "pending" for future in submitted))
        submitted.append(submit(*arguments, **options))
        return submitted[-1]

    monkeypatch.setattr(client, "submit", counting_submit)
    monkeypatch.setattr(client, "register_plugin", lambda *a, **k: sent.append(register(*a, **k)))
    slow = lambda *split: time.sleep(0.06) or predict(*split)  # noqa: E731
    evaluate(slow, BOOKS, lag=20, client=client, warehouse=memory)
    assert len(sent) == len(BOOKS) + 1  # and the scheduler's plugin, which holds no data
    assert len(submitted) > 20
    assert max(in_flight) <= 4


def test_the_command_line_connects_by_address(client, warehouse):
    options = ["--dask", client.scheduler.address, "--warehouse", str(warehouse.path)]
    assert command(["run", "logistic", "demo_sme", *options]) == 0
    assert_same(
        warehouse.results("logistic"), evaluate("logistic", "demo_sme", warehouse=warehouse)
    )


def test_a_worker_killed_mid_run_changes_nothing(client, memory, tmp_path):
    killed = tmp_path / "killed"

    def unlucky(X_train, y_train, X_test):
        if y_train.sum() == 43 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return predict(X_train, y_train, X_test)

    results = evaluate(unlucky, BOOKS, lag=20, client=client, warehouse=memory)
    assert killed.exists()
    assert_same(results, evaluate(predict, BOOKS, lag=20, warehouse=memory))


def test_a_model_that_kills_every_worker_fails_its_dataset_only(client, memory):
    def crashes(X_train, y_train, X_test):
        if len(X_train) + len(X_test) == 401 and y_train.sum() == 83:
            os.kill(os.getpid(), signal.SIGKILL)
        return predict(X_train, y_train, X_test)

    results = evaluate(crashes, BOOKS, lag=20, client=client, on_error="ignore", warehouse=memory)
    assert results["status"].to_list() == ["scored", "failed", "scored"]


def test_a_hung_refit_fails_its_dataset_and_spares_the_dask_workers(client, memory):
    def hangs(X_train, y_train, X_test):
        if len(X_train) + len(X_test) == 401 and y_train.sum() == 83:
            sum(range(10**15))
        return predict(X_train, y_train, X_test)

    client.wait_for_workers(2, timeout=90)
    before = client.run(os.getpid)
    options = {"lag": 20, "on_error": "ignore", "warehouse": memory}
    results = evaluate(hangs, BOOKS[1:], client=client, timeout=1.5, **options)
    assert results["status"].to_list() == ["failed", "scored"]
    errors = memory.sql(
        "select error from refits where run_id = ? and not ok", [results["run_id"][0]]
    )
    assert "stopped after 1.5 s" in errors.item()
    assert results["auc"][1] == evaluate(predict, BOOKS[2], **options)["auc"].item()
    assert client.run(os.getpid) == before


STUCK_DRIVER = """
import os, sys, time
from pathlib import Path
from distributed import Client
from pamir_sql import evaluate
from support import book

_, address, folder = sys.argv
stuck = lambda *split: Path(folder, str(os.getpid())).touch() or time.sleep(999)
evaluate(stuck, book(), lag=20, client=Client(address), timeout=999, warehouse=":memory:")
"""


def test_the_loans_and_the_refits_go_with_a_killed_driver(client, tmp_path):
    with python(STUCK_DRIVER, client.scheduler.address, tmp_path) as driver:
        wait_until(lambda: any(tmp_path.iterdir()))
        fitting = [psutil.Process(int(path.name)) for path in tmp_path.iterdir()]
        assert our_plugins(client)
        driver.kill()
        wait_until(lambda: not our_plugins(client) and not any(map(is_alive, fitting)))


def assert_a_run_survives(mishap, message, client, warehouse, folder):
    def waits(X_train, y_train, X_test):
        if y_train.sum() >= 83:
            (folder / "reached").touch()
            while not (folder / "go on").exists():
                time.sleep(0.02)
        return predict(X_train, y_train, X_test)

    options = {"lag": 20, "warehouse": warehouse}
    with ThreadPoolExecutor() as background:
        run = background.submit(evaluate, waits, BOOKS, client=client, **options)
        try:
            wait_until(lambda: (folder / "reached").exists() and warehouse.path.exists())
            wait_until(lambda: warehouse.sql("from refits").height)
            struck = background.submit(mishap)  # A restart waits for the refits to go on.
            with pytest.raises(PamirError, match=message):
                run.result(timeout=60)
        finally:
            (folder / "go on").touch()
        struck.result()
    [(run_id, status)] = warehouse.runs().select("run_id", "status").rows()
    assert status == "interrupted"
    resumed = evaluate(waits, BOOKS, resume=True, **options)
    assert set(resumed["run_id"]) == {run_id}
    assert_same(resumed, evaluate(predict, BOOKS, **options))


def test_a_restart_interrupts_the_run(client, warehouse, tmp_path):
    assert_a_run_survives(client.restart, "restarted", client, warehouse, tmp_path)
    wait_until(lambda: not our_plugins(client))


def test_a_lost_scheduler_interrupts_the_run(warehouse, tmp_path):
    with cluster(n_workers=1) as (client, scheduler):
        assert_a_run_survives(scheduler.kill, "no connection", client, warehouse, tmp_path)
        with pytest.raises(PamirError, match="connect a new client"):
            evaluate(predict, BOOKS, client=client, warehouse=warehouse)
