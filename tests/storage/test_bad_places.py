import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from polars.testing import assert_frame_equal
from processes import python
from support import book, predict

from pamir_sql import PamirError, Warehouse, engine, evaluate
from pamir_sql.storage import schema


def run(warehouse):
    return evaluate(predict, book(), lag=20, warehouse=warehouse)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def database(module, statement):
    def make(path):
        with closing(module.connect(path)) as connection:
            connection.execute(statement)

    return make


def newer_warehouse(path):
    run(path)
    database(duckdb, "insert into _pamir_migrations values (99, now())")(path)


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("notes.duckdb", lambda path: path.write_text("my notes " * 999), "not a pamir-sql"),
        ("empty.duckdb", Path.touch, "not a pamir-sql"),
        ("loans.csv", lambda path: path.write_text("a,b\n1,2\n"), "not a pamir-sql"),
        ("loans.parquet", lambda path: book().X.write_parquet(path), "not a pamir-sql"),
        ("other.duckdb", database(duckdb, "create table runs (a int)"), "not a pamir-sql"),
        ("other.db", database(sqlite3, "create table runs (a int)"), "not a pamir-sql"),
        ("folder", Path.mkdir, "directory"),
        ("newer.duckdb", newer_warehouse, "format 99, from a newer pamir-sql"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_left_untouched(tmp_path, name, make, message):
    make(path := tmp_path / name)
    before = contents(tmp_path)
    for attempt in (run, lambda path: Warehouse(path).runs()):
        with pytest.raises(PamirError, match=message):
            attempt(path)
    assert contents(tmp_path) == before


BIG_RUN = """
import resource, sys
from pamir_sql import evaluate
from pamir_sql.storage import recorder
from support import book

recorder._SCORES_WORTH_A_WRITE = recorder._SCORES_THAT_PAUSE_THE_RUN = 300_000
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
big = lambda X, y, T: (T["row"] / len(X)) ** 0.3
evaluate(big, book(12_000), name="big", warehouse=sys.argv[1], resume=True)
"""


def test_a_disk_that_fills_up_damages_nothing(warehouse):
    earlier = run(warehouse)
    with python(BIG_RUN, warehouse.path, warehouse.path.stat().st_size + 4_000_000) as process:
        assert f"cannot write to {warehouse.path}" in process.communicate()[1]
    assert_frame_equal(warehouse.results("predict"), earlier)
    assert warehouse.leaderboard().filter(model="big")["rank"].item() is None

    with python(BIG_RUN, warehouse.path, -1) as process:
        assert process.wait() == 0
    assert warehouse.runs()["status"].to_list() == ["finished"] * 2
    assert warehouse.sql("""
        select refit from refits join predictions using (run_id, dataset, refit)
        where run_id = find_run('big') group by all having count(*) != 12000 - any_value(train_n)
    """).is_empty()


AS_ANOTHER_USER = """
import os, sys
from pamir_sql import PamirError, Warehouse, evaluate
from support import book, predict

evaluate(predict, book(), lag=20, warehouse=":memory:")  # imports all, while it can
Warehouse(f"{sys.argv[1]}/runs.duckdb").runs()
if os.getuid() == 0:
    os.setuid(65534)
for name in ("runs.duckdb", "new.duckdb"):
    try:
        evaluate(lambda *split: print("fitted"), book(), lag=20, warehouse=f"{sys.argv[1]}/{name}")
    except PamirError as error:
        print(error)
print(Warehouse(f"{sys.argv[1]}/runs.duckdb").runs().height)
"""


def test_a_read_only_folder_is_an_error_before_any_fitting_and_can_be_read():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(folder / "runs.duckdb")
        before = contents(folder)
        for path in (*folder.iterdir(), folder):
            path.chmod(0o555)
        with python(AS_ANOTHER_USER, folder) as process:
            *errors, n_runs = process.communicate()[0].splitlines()
        assert ["Permission denied" in error for error in errors] == [True, True]
        assert n_runs == "1"
        assert contents(folder) == before


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """The SQL files of a later release, to which a test adds a migration."""

    root = shutil.copytree(engine.SQL_ROOT, tmp_path / "sql")

    def release(migration):
        (root / "migrations" / "999_next.sql").write_text(migration)
        monkeypatch.setattr(engine, "SQL_ROOT", root)
        schema.current.cache_clear()

    yield release
    schema.current.cache_clear()


def test_a_migration_lands_whole_or_not_at_all(warehouse, next_release):
    results = run(warehouse)
    next_release("create table _extra (a int); select error('cut short');")
    with pytest.raises(duckdb.Error, match="cut short"):
        warehouse.runs()
    next_release("create table _extra (a int);")
    assert_frame_equal(warehouse.results("predict"), results)
    versions = warehouse.sql("select version from _pamir_migrations order by version")["version"]
    assert versions.to_list() == list(range(1, schema.current().version + 1))
