import os
import signal
import socket
import time
from contextlib import ExitStack

import pytest
from distributed import Client
from polars.testing import assert_frame_equal
from processes import python
from support import book, predict

from pamir_sql import evaluate, evaluate_iid
from pamir_sql.cli import run as command

BOOKS = [book(name="a"), book(401, name="b", seed=1), book(name="c", seed=2)]


@pytest.fixture(scope="module")
def client():
    """A real cluster on loopback, started as the docs say."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DASK_LOGGING__DISTRIBUTED", "critical")
        patch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "1")
        stack.enter_context(python("dask", "scheduler", "--port", port, *local, module=True))
        workers = ("--nworkers", 2, "--nthreads", 1)
        stack.enter_context(python("dask", "worker", address, *workers, *local, module=True))
        client = stack.enter_context(Client(address, timeout=90, set_as_default=False))
        client.wait_for_workers(2, timeout=90)
        yield client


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
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not [name for names in plugins.values() for name in names if "pamir" in name]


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
    assert len(sent) == len(BOOKS)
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
