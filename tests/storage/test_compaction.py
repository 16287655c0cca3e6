import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest
from processes import python
from storage.warehouses import everything, execute, files_under, run
from support import book

from pamir_sql import PamirError, Warehouse

USERS_OWN = """
    create schema mine;
    create sequence mine.numbers;
    create table mine.owners (id int primary key default nextval('mine.numbers'), name text);
    create table mine.notes (owner int references mine.owners (id), mood enum ('good', 'bad'));
    create index by_name on mine.owners (name);
    insert into mine.owners (name) values ('Risk'), ('Audit');
    insert into mine.notes values (2, 'good');
    create macro twice(x) as 2 * x;
    create view my_runs as select twice(count(*)) as n from runs;
    comment on table mine.notes is 'Mine';
    comment on column mine.owners.name is 'A team';
"""


def test_all_is_kept_and_duckdb_1_4_reads_it(stored):
    execute(stored.path, USERS_OWN)
    with duckdb.connect() as dbt:  # which knows the file by another name
        dbt.execute(f"attach '{stored.path}' as warehouse; use warehouse; create schema reporting")
        dbt.execute("create view reporting.latest as from warehouse.main.runs")
        dbt.execute("create table reporting.leaderboard as from main.leaderboard")
    stored.path.chmod(0o640)
    before = everything(stored.path)
    stored.compact()
    assert everything(stored.path) == before
    assert stored.path.stat().st_mode & 0o777 == 0o640
    assert stored.sql("from reporting.leaderboard").height == 1

    old = Path(sys.prefix) / "duckdb-1.4"
    if not old.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make test` installs DuckDB 1.4")
    code = "import duckdb, sys; c = duckdb.connect(sys.argv[1])\n"
    code += "print(c.sql('from my_runs').fetchall())"
    command = [sys.executable, "-c", code, stored.path]
    assert subprocess.check_output(command, env={"PYTHONPATH": old}, text=True) == "[(2,)]\n"


def test_no_byte_of_a_deleted_loan_is_left(stored):
    # Few and short, the ids are stored as they are, and also among their column's statistics.
    ids = [secrets.token_hex(4) for _ in range(30)]
    opened = pl.date_range(date(2020, 1, 1), date(2020, 1, 30), eager=True)
    loans = pl.DataFrame({"loan": ids, "employer": ids, "opened": opened, "y": [0, 1] * 15})
    loans = loans.with_columns(
        defaulted=pl.when(y=1).then(date(2020, 6, 1)), pd=book(30, y=loans["y"]).X["x"]
    )
    roles = {"id": "loan", "time": "opened", "target": "y", "outcome_time": "defaulted"}
    stored.load(
        loans, book="own", as_of="2021-06-30", horizon="12mo", attributes=["employer"], **roles
    )
    stored.import_scores(loans, name="secret", dataset="own", score="pd", kind="risk")
    folder, spilled = stored.store.folder, Path(f"{stored.path}.tmp")
    for leftover in (folder / "1.rejected", folder / "dead.draft", spilled / "duckdb_temp_0.tmp"):
        leftover.parent.mkdir(exist_ok=True)
        leftover.write_text(ids[0])
    stored.delete_book("own")

    def holders():
        files = files_under(stored.path.parent).items()
        return {path for path, data in files if any(loan.encode() in data for loan in ids)}

    assert stored.path in holders()
    size = stored.path.stat().st_size
    sizes = stored.compact()
    assert holders() == set()
    assert size == sizes.before > sizes.after == stored.path.stat().st_size


KILLED = """
import os, signal, sys
from pamir_sql import Warehouse
from pamir_sql.storage import compaction

_, path, step = sys.argv
setattr(compaction, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
Warehouse(path).compact()
"""


@pytest.mark.parametrize("step", ["_copy_permissions", "_swap", "_sync_folder"])
def test_a_kill_loses_nothing_and_the_next_try_clears_up(stored, step):
    before = everything(stored.path)
    with python(KILLED, stored.path, step) as process:
        assert process.wait() == -signal.SIGKILL
    assert everything(stored.path) == before
    stored.compact()
    assert list(files_under(stored.path.parent)) == [stored.path]


WRITER = """
import sys, time
from pamir_sql import Warehouse

for n in range(10):
    with Warehouse(sys.argv[1]).store.writing() as connection:
        connection.execute("insert into notes values (?, ?)", [sys.argv[2], n])
    time.sleep(0.02)
"""


def test_processes_that_wait_for_the_file_lose_no_write(stored):
    execute(stored.path, "create table notes (writer text, n int)")
    with ExitStack() as stack:
        writers = [stack.enter_context(python(WRITER, stored.path, name)) for name in "ab"]
        seen = set()
        while any(writer.poll() is None for writer in writers):
            stored.compact()
            seen.add(stored.sql("select count(*) from notes").item())
        assert [writer.stderr.read() for writer in writers] == ["", ""]
    assert len(seen) > 2, "the writes and the compactions did not interleave"
    expected = [(writer, n) for writer in "ab" for n in range(10)]
    assert stored.sql("from notes order by all").rows() == expected


def test_who_has_just_opened_the_old_file_cannot_use_it_but_a_hard_link_can(stored):
    code = "import sys; file = open(sys.argv[1], 'rb'); print(flush=True); input()\n"
    with python(code + "print(b'DUCK' in file.read(12))", stored.path) as late:
        late.stdout.readline()
        stored.compact()
        assert late.communicate("\n")[0] == "False\n"
    os.link(stored.path, backup := stored.path.with_name("backup.duckdb"))
    stored.compact()
    assert Warehouse(backup).runs().height == 1


def test_a_live_run_goes_on(stored):
    compacted = []

    def compacts(X_train, y_train, X_test):
        compacted[:] = compacted or [stored.compact()]
        return X_test["x"]

    run(stored, compacts, on_error="raise")
    assert stored.runs()["status"].to_list() == ["finished"] * 2


def test_only_an_existing_file_is_compacted(warehouse, memory):
    with pytest.raises(PamirError, match="no warehouse at"):
        warehouse.compact()
    with pytest.raises(ValueError, match="in a file"):
        memory.compact()
