import lzma
import shutil
import signal
from pathlib import Path

import duckdb
import pytest
from polars.testing import assert_frame_equal
from processes import python
from storage.warehouses import everything, execute

from pamir_sql import PamirError, Warehouse, engine
from pamir_sql.storage import schema

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1.duckdb.xz"


@pytest.fixture
def first_release(warehouse):
    warehouse.path.write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
    return warehouse


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Becomes a later release, with this text in one more of its SQL files."""
    root = shutil.copytree(engine.SQL_ROOT, tmp_path / "sql")

    def become(file, text):
        (root / file).write_text(text)
        monkeypatch.setattr(engine, "SQL_ROOT", root)
        schema.current.cache_clear()

    yield become
    schema.current.cache_clear()


def test_a_migration_and_its_definitions_land_together_or_not_at_all(stored, release):
    results, before = stored.results("earlier"), everything(stored.path)
    release("migrations/999_next.sql", "create table _extra (a int);")
    release("views/999_next.sql", "select error('cut short');")
    with pytest.raises(duckdb.Error, match="cut short"):
        stored.runs()
    assert everything(stored.path) == before
    release("views/999_next.sql", "select 1;")
    assert_frame_equal(stored.results("earlier"), results)
    versions = stored.sql("select version from _pamir_migrations order by version")["version"]
    assert versions.to_list() == list(range(1, schema.current().version + 1))


def test_retired_definitions_go_and_a_users_own_stay(stored, release):
    release(
        "views/999_next.sql",
        "create or replace view brief as select 1;\n"
        "create or replace macro brief(x) as x;\n"
        "create or replace macro brief_table() as table select 1;",
    )
    assert stored.sql("select brief(2) from brief, brief_table()").item() == 2
    execute(
        stored.path,
        "create macro mine(x) as x; create view brief_table as select mine(count(*)) from runs;"
        "create schema other; create view other.brief as select 3",
    )
    release("views/999_next.sql", "select 1;")
    assert stored.sql("from brief_table, other.brief").row(0) == (1, 3)
    for gone in ("from brief", "select brief(2)", "from brief_table()"):
        with pytest.raises(duckdb.CatalogException):
            stored.sql(gone)


@pytest.mark.parametrize(
    "own", ["table Next (a int)", "view next as select 1", "macro next() as 1"]
)
def test_a_users_own_name_is_never_taken(stored, release, own):
    execute(stored.path, f"create {own}")
    before = everything(stored.path)
    release("migrations/999_next.sql", "create table _extra (a int);")
    release(
        "views/999_next.sql",
        "create or replace view next as select 2;\ncreate or replace macro next() as 2;",
    )
    with pytest.raises(PamirError, match=f"a {own.split()[0]} of your own named [Nn]ext"):
        stored.runs()
    assert everything(stored.path) == before


def test_a_file_of_the_first_release_ends_with_the_definitions_of_a_new_one(
    first_release, file_with_a_run
):
    first_release.runs()
    assert everything(first_release.path)[0] == everything(file_with_a_run)[0]


KILLED = """
import os, signal, sys
from pamir_sql import Warehouse, engine
from pamir_sql.storage import batches

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

if sys.argv[2] == "before the commit":
    script = engine.script
    engine.script = lambda *call: script(*call) or (call[1] == "maintain/defined" and die())
else:
    batches.take_in = die
Warehouse(sys.argv[1]).runs()
"""


@pytest.mark.parametrize("moment", ["before the commit", "before the checkpoint"])
def test_a_kill_during_the_migration_leaves_a_file_that_opens(first_release, tmp_path, moment):
    unharmed = Warehouse(shutil.copy(first_release.path, tmp_path / "unharmed.duckdb"))
    old, expected = everything(unharmed.path), unharmed.sql("from run_results order by all")
    with python(KILLED, first_release.path, moment) as process:
        assert process.wait() == -signal.SIGKILL
    if moment == "before the commit":
        assert everything(first_release.path) == old
    assert_frame_equal(first_release.sql("from run_results order by all"), expected)
    with first_release.store.writing():
        pass
    assert everything(first_release.path)[0] == everything(unharmed.path)[0]
