"""No call costs this process a lock that it holds, as a second process sees it."""

import os
from contextlib import closing, contextmanager

import duckdb
import polars as pl
import pytest
from processes import python
from storage.warehouses import run
from support import book

from pamir_sql import Dataset, PamirError, Warehouse, dbt, eval, open_files
from pamir_sql.storage import connections, store

WATCHER = """
import fcntl, sys

def lock_on(file):
    for asked, blocked_by in ((fcntl.LOCK_SH, "write"), (fcntl.LOCK_EX, "read")):
        try:
            fcntl.lockf(file, asked | fcntl.LOCK_NB)
        except OSError:
            return blocked_by
    return "none"

for path in sys.stdin:
    with open(path.strip(), "r+b") as file:
        lock = lock_on(file)
    print(lock, flush=True)
"""


@pytest.fixture(scope="module")
def lock_on():
    with python(WATCHER) as watcher:

        def ask(path):
            print(path, file=watcher.stdin, flush=True)
            return watcher.stdout.readline().strip()

        yield ask


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "_SECONDS_FOR_ANOTHER_THREAD", 0)


@contextmanager
def attached(path, options="", connection=None):
    connection = connection or duckdb.connect()
    connection.execute(f"attach '{path}' as mine {options}")
    try:
        yield connection
    finally:
        connection.execute("detach mine")


def linked(path, link):
    link(path, other := path.with_name("other name.duckdb"))
    return other


def import_scores(warehouse):
    scores = pl.DataFrame({"y": book().y, "pd": book().X["x"]})
    warehouse.import_scores(scores, name="new", score="pd", dataset="own", target="y", kind="risk")


def read_scores(warehouse):
    assert eval.auc(warehouse.scores("earlier"), "earlier").height


READS = {
    "runs": lambda warehouse: warehouse.runs(),
    "sql": lambda warehouse: warehouse.sql("from refits"),
    "scores": read_scores,
    "report": lambda warehouse: warehouse.report(warehouse.path.with_name("report.html")),
}
WRITES = {"evaluate": run, "import": import_scores, "delete": lambda w: w.delete("earlier")}
ALONE = {"dbt": lambda w: dbt.run("build", warehouse=w), "compact": lambda w: w.compact()}
CALLS = READS | WRITES | ALONE

# How the file is held, the lock that gives, and the calls that work beside it.
HOLDERS = {
    "connect": (duckdb.connect, "write", READS | WRITES),
    "symlink": (lambda path: duckdb.connect(linked(path, os.symlink)), "write", READS | WRITES),
    "relative": (lambda path: duckdb.connect(os.path.relpath(path), True), "read", READS),
    "read-only": (lambda path: duckdb.connect(path, read_only=True), "read", READS),
    "config": (lambda path: duckdb.connect(path, config={"threads": 1}), "write", {}),
    "prefix": (lambda path: duckdb.connect(f"duckdb:{path}"), "write", {}),
    "hard link": (lambda path: duckdb.connect(linked(path, os.link)), "write", {}),
    "attach": (attached, "write", {}),
    "attach read-only": (lambda path: attached(path, "(read_only)"), "read", {}),
    "attach symlink": (lambda path: attached(linked(path, os.symlink)), "write", {}),
    "attach relative": (lambda path: attached(os.path.relpath(path)), "write", {}),
    "default": (lambda path: attached(path, connection=duckdb), "write", {}),
    "default read-only": (lambda path: attached(path, "(read_only)", duckdb), "read", {}),
}


@pytest.mark.parametrize(("hold", "lock", "working"), HOLDERS.values(), ids=HOLDERS)
def test_every_call_works_or_refuses_and_the_lock_stays(stored, lock_on, hold, lock, working):
    stored.runs()
    with hold(stored.path):
        written = stored.path.stat().st_mtime_ns
        for name, call in CALLS.items():
            # A new object looks at the file first, where one that knows it does not.
            for warehouse in [Warehouse(stored.path)] + [stored] * (name not in working):
                if name in working:
                    call(warehouse)
                else:
                    with pytest.raises(PamirError, match=r"this process has .* open: .*close"):
                        call(warehouse)
                assert lock_on(stored.path) == lock, name
        with pytest.raises(ValueError, match="DuckDB"):
            Dataset.from_file(stored.path, target="y")
        assert lock_on(stored.path) == lock
        assert "evaluate" in working or stored.path.stat().st_mtime_ns == written
    assert lock_on(stored.path) == "none"
    expected = {"predict", "new"} if "evaluate" in working else {"earlier"}
    assert set(stored.runs()["model"]) == expected


def test_a_run_waits_out_an_attachment_that_its_model_makes(stored, lock_on, monkeypatch):
    monkeypatch.setattr(store, "PATIENCE", 0.1)
    with closing(duckdb.connect()) as notebook:

        def attaches(X_train, y_train, X_test):
            if lock_on(stored.path) == "none" and not open_files.descriptors(stored.path):
                notebook.execute(f"attach '{stored.path}' as mine")
            return X_test["x"]

        with pytest.raises(PamirError, match=r"DETACH.*resume=True"):
            run(stored, attaches)
        assert lock_on(stored.path) == "write"
        notebook.execute("create table mine.notes as select 'kept' as note")
    with stored.store.writing():
        pass
    assert stored.sql("from notes").item() == "kept"
    assert stored.results(stored.runs().filter(model="attaches")["run_id"].item()).height == 1


DBT_IN_PROCESS = """
import os, sys
from dbt.cli.main import dbtRunner
from pamir_sql import PamirError, Warehouse, dbt

warehouse = Warehouse(sys.argv[1])
os.environ.update(dbt._environment(warehouse.store))
for _ in range(2):
    built = dbtRunner().invoke(["run", "--quiet", "--select", "stg_runs"])
    print(built.success, built.exception, flush=True); input()
    try:
        warehouse.runs()
    except PamirError as error:
        print(error, flush=True); input()
"""


def test_dbt_in_this_process_keeps_its_lock(stored, lock_on):
    with python(DBT_IN_PROCESS, stored.path) as process:
        for expected in ["True None", "DETACH"] * 2:
            assert expected in process.stdout.readline()
            assert lock_on(stored.path) == "write"
            print(file=process.stdin, flush=True)


@pytest.mark.parametrize(
    ("message", "is_busy"),
    [
        ("The process cannot access the file because it is being used by another process.", True),
        ("Zugriff nicht möglich.\nFile is already open in \nC:\\python.exe (PID 1)", True),
        ("Access is denied.", False),
        ('Could not set lock on file "w.duckdb": Operation not supported', False),
    ],
)
def test_a_busy_file_is_tried_again_in_the_words_of_other_systems(
    stored, monkeypatch, message, is_busy
):
    failures, connect = [duckdb.IOException(f"Cannot open file: {message}")], duckdb.connect

    def fails_once(*arguments, **options):
        if failures:
            raise failures.pop()
        return connect(*arguments, **options)

    monkeypatch.setattr(duckdb, "connect", fails_once)
    if is_busy:
        assert stored.runs().height == 1
    else:
        with pytest.raises(PamirError, match="cannot open"):
            stored.runs()
