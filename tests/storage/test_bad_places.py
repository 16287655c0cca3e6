import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from polars.testing import assert_frame_equal
from processes import python
from storage.warehouses import files_under, run
from support import book, predict

from pamir_sql import PamirError, Warehouse, evaluate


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
    before = files_under(tmp_path)
    for attempt in (run, lambda path: Warehouse(path).runs()):
        with pytest.raises(PamirError, match=message):
            attempt(path)
    assert files_under(tmp_path) == before


BIG_RUN = """
import resource, sys
from pamir_sql import evaluate
from pamir_sql.storage import recorder
from support import book, predict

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
        before = files_under(folder)
        for path in (*folder.iterdir(), folder):
            path.chmod(0o555)
        with python(AS_ANOTHER_USER, folder) as process:
            *errors, n_runs = process.communicate()[0].splitlines()
        assert ["Permission denied" in error for error in errors] == [True, True]
        assert n_runs == "1"
        assert files_under(folder) == before


@pytest.mark.parametrize("name", ["why?/runs.duckdb", "a\\b/runs.duckdb", "\udcff/runs.duckdb"])
def test_a_path_that_duckdb_would_misread_is_refused_before_anything_is_made(tmp_path, name):
    with pytest.raises(PamirError, match=r"DuckDB cannot work with .* rename it"):
        run(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_other_odd_characters_do_no_harm(tmp_path):
    odd = 'it\'s "50%" #1 [a]*{{b}} $c é:;\n'
    warehouse = Warehouse(tmp_path / odd / f"{odd}?.duckdb")
    results = run(warehouse)
    warehouse.compact()
    assert_frame_equal(warehouse.results("predict"), results)
    assert list(files_under(tmp_path)) == [warehouse.path]


def test_a_damaged_or_unwritable_cache_does_not_stop_a_new_warehouse(tmp_path, monkeypatch):
    def assert_works(name):
        assert evaluate(predict, book(), lag=20, warehouse=tmp_path / name)["auc"].item() > 0.5

    monkeypatch.setenv("PAMIR_SQL_CACHE", str(tmp_path / "cache"))
    assert_works("first.duckdb")
    [kept] = (tmp_path / "cache").iterdir()
    whole = kept.stat().st_size
    kept.write_bytes(kept.read_bytes()[: whole // 2])
    assert_works("second.duckdb")
    assert kept.stat().st_size > whole * 0.9
    monkeypatch.setenv("PAMIR_SQL_CACHE", str(kept))
    assert_works("third.duckdb")
