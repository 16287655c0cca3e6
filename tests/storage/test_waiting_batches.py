"""Whatever happens to a waiting batch or to the file, writing goes on and no run ends short."""

import itertools
import json
import random
import sys
import zipfile
from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from processes import holding, wait_until
from storage.warehouses import run
from support import predict

from pamir_sql import PamirError, Warehouse
from pamir_sql.storage import batches, recorder, schema, store
from pamir_sql.storage.record import Record


def waiting(warehouse):
    return sorted(warehouse.store.folder.glob("*.batch"))


def hooked(X_train, y_train, X_test):
    sys.before_each_call(len(X_train))
    return predict(X_train, y_train, X_test)


def run_hooked(warehouse, hook, **options):
    """The hook lies where the model's fingerprint does not look, so a resume may have another."""
    once_a_refit = cache(lambda train_n: hook())  # though a probe calls the model again
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "before_each_call", once_a_refit, raising=False)
        return run(warehouse, hooked, on_error="raise", **options)


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.fixture
def meddling(stored, monkeypatch):
    """Runs a model that lets four batches pile up behind another process, and then harms them."""
    monkeypatch.setattr(recorder, "_SECONDS_BETWEEN_WRITES", 0.02)
    monkeypatch.setattr(recorder, "_BRIEF_PATIENCE", 0)

    def start(harm):
        calls = itertools.count(1)

        def hook():
            if (call := next(calls)) <= 4:
                wait_until(lambda: len(waiting(stored)) >= call)
            if call == 4:
                harm(waiting(stored))
                holder.kill()

        with holding(stored.path, read_only=True) as holder:
            run_hooked(stored, hook)

    return start


def assert_same_as_earlier(warehouse, results):
    ignored = ("run_id", "model")
    assert_frame_equal(results.drop(ignored), warehouse.results("earlier").drop(ignored))
    twice = "select count(*) from predictions group by refit, pos, score"
    assert set(warehouse.sql(twice).to_series()) == {2}


@pytest.mark.parametrize("harm", [cut_in_half, lambda path: path.unlink()], ids=["cut", "deleted"])
def test_a_run_needs_every_batch_and_resume_fits_only_the_lost_one(stored, meddling, caplog, harm):
    with pytest.raises(PamirError, match=r"1 of its batches went missing.*resume=True"):
        meddling(lambda paths: harm(paths[2]))
    cut = stored.leaderboard().filter(model="hooked").row(0, named=True)
    assert (cut["status"], cut["rank"]) == ("interrupted", None)
    assert stored.results(cut["run_id"]).is_empty()
    rejected = list(stored.store.folder.iterdir())
    assert len(rejected) == (harm is cut_in_half)
    assert all(str(path) in caplog.text for path in rejected)

    fitted = []
    resumed = run_hooked(stored, lambda: fitted.append(1), resume=cut["run_id"])
    assert_same_as_earlier(stored, resumed)
    assert len(fitted) == 2  # the lost one, and the one that resuming repeats as a check


def test_a_run_that_loses_its_first_batch_says_so_and_leaves_nothing(stored, meddling):
    with pytest.raises(PamirError, match="does not hold the start of run"):
        meddling(lambda paths: cut_in_half(paths[0]))
    assert_same_as_earlier(stored, run(stored, resume=True))
    assert not waiting(stored)


@pytest.fixture
def left_waiting(stored, monkeypatch):
    """The batches of a run that started, and then found the file held to the end."""
    monkeypatch.setattr(store, "PATIENCE", 0)
    monkeypatch.setattr(recorder, "_BRIEF_PATIENCE", 0)
    with holding(stored.path, read_only=True), pytest.raises(PamirError, match="held by"):
        run(stored)
    return waiting(stored)


def test_batches_of_a_deleted_file_are_set_aside_and_named(stored, left_waiting, caplog):
    opening, *later = left_waiting
    opening.unlink()  # as if it had landed in the file
    stored.path.unlink()
    run(stored, name="anew")
    assert stored.runs()["model"].to_list() == ["anew"]
    assert set(stored.store.folder.iterdir()) == {p.with_suffix(".rejected") for p in later}
    assert caplog.text.count("does not fit this warehouse") == len(later) > 0


def test_a_batch_with_a_bit_flipped_is_refused_or_reads_the_same(tmp_path):
    rows = pl.DataFrame({"score": [0.25, 0.5]})
    records = [Record("a", {"n": 1}, rows), Record("b", {}, rows * 2)]
    batches.Batch("run", records).set_aside(tmp_path)
    [path] = tmp_path.iterdir()
    whole, chance = path.read_bytes(), random.Random(0)
    for place in range(0, len(whole), 3):
        harmed = bytearray(whole)
        harmed[place] ^= 1 << chance.randrange(8)
        path.write_bytes(harmed)
        try:
            read = batches._read(path, "id").records
        except batches._DAMAGE:
            continue
        assert [(r.kind, r.params, r.rows.rows()) for r in read] == [
            (r.kind, r.params, r.rows.rows()) for r in records
        ]


def with_format(path, version):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["manifest.json"] = json.dumps(json.loads(parts["manifest.json"]) | {"format": version})
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)


def test_batches_of_a_newer_release_wait_for_it(stored, left_waiting, caplog):
    for path in left_waiting:
        with_format(path, schema.current().version + 1)
    run(stored, name="meanwhile")
    assert waiting(stored) == left_waiting
    assert caplog.text.count("from a newer pamir-sql") == len(left_waiting)

    for path in left_waiting:
        with_format(path, schema.current().version)
    assert run(stored, resume=True)["run_id"].item() < stored.run("meanwhile")["run_id"]


@pytest.mark.parametrize("moved", ["file", "folder"])
def test_a_warehouse_renamed_in_mid_run_is_not_made_anew(tmp_path, file_with_a_run, moved):
    warehouse = Warehouse(tmp_path / "folder" / "runs.duckdb")
    warehouse.path.parent.mkdir()
    warehouse.path.write_bytes(file_with_a_run.read_bytes())
    source = warehouse.path if moved == "file" else warehouse.path.parent
    target = source.with_name("renamed")
    with pytest.raises(PamirError, match=r"is gone: it was renamed, moved or deleted.*resume"):
        run_hooked(warehouse, lambda: target.exists() or source.rename(target))
    assert not source.exists()

    target.rename(source)
    assert_same_as_earlier(warehouse, run_hooked(warehouse, lambda: None, resume=True))


def test_a_new_warehouse_does_not_take_the_log_of_a_moved_one(warehouse):
    log = warehouse.path.with_name("runs.duckdb.wal")
    log.write_text("the last writes")
    with pytest.raises(PamirError, match="Move and rename it with that file"):
        run(warehouse)
    assert list(log.parent.iterdir()) == [log]
