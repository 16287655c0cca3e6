"""Real dbt builds. They share one file of tests, so that parallel runs build `built` once."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path

import duckdb
import polars as pl
import pytest
from marts.marts import (
    BOOKS,
    LONG,
    MARTS,
    ODD_NAME,
    PROJECT,
    a_lenders_month,
    build,
    chances,
    copy,
    cut_short,
    interruptible,
    mart,
    run_id,
    stream,
)
from polars.testing import assert_frame_equal
from processes import holding
from sklearn.metrics import roc_auc_score
from support import book

from pamir_sql import PamirError, Warehouse, cli, dbt, engine
from pamir_sql import eval as ev
from pamir_sql.storage import store

PROBABILITIES = ["chances", "on arrival", "unavailable", "calendar", "cut", "iid", "probability"]
RANKINGS = ["a'); drop table runs; --", "infinite", "risk", "points"]
OTHERS = ["fails", "short", "cut early"]


def assert_same(ours, theirs):
    """Equal on all the columns that both have, in any order of rows."""
    shared = [name for name in ours.columns if name in theirs.columns]
    exact = [name for name in shared if not ours[name].dtype.is_float() or name == "window_start"]
    ours, theirs = (frame.select(shared).sort(exact) for frame in (ours, theirs))
    assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=1e-10, abs_tol=1e-12)


def artifact(warehouse, *parts):
    return Path(f"{warehouse.path}.dbt", "target", *parts).read_text()


def plain_dbt(*arguments, path):
    """dbt's own command, in the checkout, with its output sent elsewhere."""
    output = {"DBT_TARGET_PATH": f"{path}.dbt/target", "DBT_LOG_PATH": f"{path}.dbt/logs"}
    return subprocess.run(
        [Path(sys.executable).with_name("dbt"), *arguments],
        cwd=PROJECT,
        env=os.environ | output | {"PAMIR_SQL_WAREHOUSE": str(path)},
        capture_output=True,
        text=True,
    )


def test_the_leaderboard_is_the_apis(built):
    assert_same(mart(built, "leaderboard"), built.leaderboard())


@pytest.mark.parametrize("model", PROBABILITIES + RANKINGS + OTHERS)
def test_a_runs_figures_are_the_apis(built, model):
    run = run_id(built, model)
    assert_same(mart(built, "dataset_results", run), built.results(run))
    assert_same(mart(built, "validation", run), built.validate(run))
    assert_same(mart(built, "calibration", run), built.calibration(run))
    failures = mart(built, "failures", run).group_by("dataset", "error").len("times")
    assert_same(failures, built.failures(run))


@pytest.mark.parametrize("model", PROBABILITIES)
def test_windows_and_sums_are_evals(built, model):
    run = run_id(built, model)
    scores, by = built.scores(run), ["dataset", "split"] if model == "iid" else ["dataset"]
    is_finished = pl.col("dataset").is_in(built.results(run)["dataset"].to_list())
    windows = ev.rolling_metrics(
        scores, run, clock="pos", window=1000, by=by, binary=True, auc=True
    )
    assert_same(mart(built, "rolling_metrics", run), windows.filter(is_finished))
    sums = ev.sums(scores, run, by=by, binary=True).filter(is_finished)
    assert not sums.is_empty()
    assert_same(mart(built, "merged_sums", run), sums)
    assert_same(mart(built, "merged_sums", run), ev.from_sums(sums))


@pytest.mark.parametrize("model", RANKINGS)
def test_scores_that_are_no_probabilities_are_only_ranked(built, model):
    run = run_id(built, model)
    windows = mart(built, "rolling_metrics", run)
    scores = built.sql("from committed where run_id = ? and resolved", [run])
    assert len(windows) >= 2
    for dataset, start, auc in windows.select("dataset", "window_start", "auc").rows():
        rows = scores.filter(pl.col("pos") // 1000 == start // 1000, dataset=dataset)
        assert auc == pytest.approx(roc_auc_score(rows["y"], rows["score"].rank()), abs=1e-12)
    assert windows.select("r2", "ic", "hit_rate", "log_loss", "mse").unique().rows() == [
        (None,) * 5
    ]
    assert mart(built, "merged_sums", run).is_empty()


def test_a_lenders_marts_are_the_apis(built):
    run = run_id(built, "prod")
    segments = mart(built, "validation_by_segment", run)
    assert set(segments["attribute"]) == {ODD_NAME, "model"}
    for attribute, column in ((ODD_NAME, ODD_NAME), ("model", "model_1")):
        expected = built.validate(run, by=attribute).rename({column: "segment"})
        assert_same(segments.filter(attribute=attribute), expected)
    assert_same(mart(built, "monitoring", run), built.monitor(run))
    assert_same(mart(built, "stability", run), built.stability(run, window="3mo"))
    assert_same(mart(built, "vintages").filter(book="lender"), built.vintages("lender"))
    assert_same(mart(built, "decay"), built.decay("calendar"))


def test_a_project_of_the_users_own_calls_the_macros(built, tmp_path):
    page = (PROJECT.parent / "docs" / "dbt.md").read_text()
    [profile] = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    [model] = re.findall(r"```sql model\n(.*?)```", page, re.DOTALL)
    copy(built, tmp_path / "credit.duckdb")
    (tmp_path / "profiles.yml").write_text(profile)
    (tmp_path / "dbt_project.yml").write_text("name: mine\nprofile: mine\n")
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "ginis.sql").write_text(model)
    quiet = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    command = [Path(sys.executable).with_name("dbt"), "run"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | quiet, check=True)
    with duckdb.connect(tmp_path / "mine.duckdb", read_only=True) as connection:
        assert_same(connection.sql("from ginis").pl(), built.validate("prod"))


def test_a_curve_is_the_auc_so_far(built):
    run = run_id(built, "on arrival")
    scores = built.sql("from committed where run_id = ?", [run])
    curves = mart(built, "auc_curves", run)
    assert len(curves) == built.results(run)["n_refits"].sum()
    for dataset, train_n, auc in curves.drop_nulls().select("dataset", "train_n", "cum_auc").rows():
        rows = scores.filter(pl.col("pos") < train_n, dataset=dataset)
        assert auc == pytest.approx(roc_auc_score(rows["y"], rows["score"]), abs=1e-12)
    assert curves["cum_auc"].null_count() <= len(BOOKS)


@pytest.mark.parametrize("model", ["fails", "cut", "unavailable"])
def test_only_a_sound_and_finished_dataset_has_figures(built, model):
    run = run_id(built, model)
    for name in ("auc_curves", "rolling_metrics", "window_sums", "merged_sums", "calibration"):
        assert set(mart(built, name, run)["dataset"]) == {"a"}
    assert mart(built, "validation", run).drop_nulls("n")["dataset"].to_list() == ["a"]
    assert mart(built, "leaderboard", run).select("rank", "auc").row(0) == (None, None)
    assert mart(built, "failures", run).is_empty() == (model == "cut")


def test_every_model_is_described_and_tested(built):
    manifest = json.loads(artifact(built, "manifest.json"))
    models = [node for node in manifest["nodes"].values() if node["resource_type"] == "model"]
    assert {model["name"] for model in models} > set(MARTS)
    for model in models:
        assert model["description"].startswith("One row per")
        assert any(child.startswith("test.") for child in manifest["child_map"][model["unique_id"]])
        comments = built.sql(
            "select column_name, comment from duckdb_columns() "
            "where schema_name = ? and table_name = ? order by column_index",
            [model["schema"], model["name"]],
        )
        assert comments["column_name"].to_list() == list(model["columns"])
        assert all(comments["comment"])


def test_the_file_keeps_its_format_and_works_under_any_name(built, tmp_path):
    with duckdb.connect(copy(built, tmp_path / "other.duckdb").path, read_only=True) as connection:
        tags = "select tags from duckdb_databases() where database_name = 'other'"
        assert connection.sql(tags).fetchall() == [({"storage_version": "v1.4.0+"},)]
        for view in ("stg_runs", "stg_scores"):
            assert connection.sql(f"from staging.{view} limit 1").fetchall()


def test_the_manuals_queries_give_rows(built):
    page = (PROJECT.parent / "docs" / "dbt.md").read_text()
    queries = re.findall(r"```sql reporting\n(.*?)```", page, re.DOTALL)
    assert queries
    with duckdb.connect(built.path, read_only=True) as connection:
        for query in queries:
            assert connection.sql(query).fetchall()
    assert [name for name in MARTS if f"`{name}`" not in page] == []


def scores_scanned(warehouse, sql):
    """The most rows that any one scan of stored scores passes over."""

    def scans(operator):
        if re.search("_committed|_superseded", operator["extra_info"].get("Table", "")):
            yield operator["rows_scanned"]
        for child in operator.get("children", ()):
            yield from scans(child)

    with duckdb.connect() as connection:
        connection.execute(f"attach '{warehouse.path}' as warehouse (read_only); use warehouse")
        [(_, profile)] = connection.sql(f"explain (analyze, format json) {sql}").fetchall()
    return max(scans(json.loads(profile)["operator"][0]), default=0)


def test_an_incremental_build_reads_only_what_changed_and_equals_a_full_one(built, tmp_path):
    warehouse = copy(built, tmp_path / "later.duckdb")
    stream(warehouse, chances, "new")
    stream(warehouse, interruptible, "cut", resume=run_id(warehouse, "cut"))
    cut_short(warehouse, "cut early", within=BOOKS[1], resume=run_id(warehouse, "cut early"))
    warehouse.delete("fails")
    warehouse.prune("chances")
    a_lenders_month(warehouse, "2021-03-31")

    build(warehouse)
    incremental = {name: mart(warehouse, name) for name in MARTS}
    results = json.loads(artifact(warehouse, "run_results.json"))["results"]
    statements = [r["compiled_code"] for r in results if r["unique_id"].startswith("test.")]
    statements += [r["compiled_code"] for r in results if r["unique_id"].split(".")[2] in MARTS]
    assert 0 < max(scores_scanned(warehouse, sql) for sql in statements) < LONG / 2
    assert scores_scanned(warehouse, "select max(score) from committed") > LONG

    build(warehouse, "--full-refresh")
    for name in MARTS:
        assert_same(incremental[name], mart(warehouse, name))
    datasets = dict(incremental["merged_sums"].group_by("model").len().rows())
    assert (datasets["new"], datasets["cut"], datasets["cut early"]) == (2, 2, 1)
    assert "fails" not in datasets
    assert_same(incremental["validation"].filter(model="prod"), warehouse.validate("prod"))


def test_a_leak_fails_the_build_and_other_settings_rebuild_a_mart(built, tmp_path, capfd):
    warehouse = copy(built, tmp_path / "leaky.duckdb")
    warehouse.delete("long")
    leaky = stream(warehouse, chances, "leaky")["run_id"][0]
    with duckdb.connect(warehouse.path) as connection:
        connection.execute(
            "update _refits set train_stop = train_stop + 1 "
            "where refit = 2 and evaluation = (select max(evaluation) from _evaluations)"
        )
    chosen = ["--select", "leaks", "calibration", "merged_sums", "--vars", "{bins: 3}"]
    assert dbt.run("build", *chosen, warehouse=warehouse) == 1
    assert "Failure in test no_label_leaked" in capfd.readouterr().out
    leaks = mart(warehouse, "leaks").select("run_id", "dataset", "refit")
    assert leaks.unique().rows() == [(leaky, "b", 2)]
    old = run_id(warehouse, "chances")
    assert_same(mart(warehouse, "calibration", old), warehouse.calibration(old, bins=3))
    # window_sums was not selected, so merged_sums must not count the new run as built.
    holders = warehouse.sql("select mart from staging.built_runs where run_id = ?", [leaky])
    assert set(holders["mart"]) == {"leaks", "calibration"}


def test_the_command_builds_an_empty_warehouse_from_any_folder(tmp_path, monkeypatch):
    def project_files():
        return {path for path in PROJECT.rglob("*") if "__pycache__" not in path.parts}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DBT_TARGET", "one of the user's own")
    Path("dbt.py").write_text("raise SystemExit(3)")
    warehouse, before = Warehouse("main.duckdb"), project_files()
    warehouse.delete(stream(warehouse, chances, "gone")["run_id"][0])
    assert cli.run(["dbt", "build", "--warehouse", "main.duckdb", "--threads", "2"]) == 0
    assert [name for name in MARTS if not mart(warehouse, name).is_empty()] == []
    assert project_files() == before


def test_plain_dbt_builds_beside_a_live_run(tmp_path):
    warehouse, builds = Warehouse(tmp_path / "reporting.duckdb"), []
    stream(warehouse, chances, "earlier")

    def model(X_train, y_train, X_test):
        if not builds and len(X_train) > 500:
            builds.append(plain_dbt("build", path=warehouse.path))
        return chances(X_train, y_train, X_test)

    live = stream(warehouse, model, "live", n_jobs=1, on_error="raise")
    assert builds[0].returncode == 0, builds[0].stdout
    assert_same(live.drop("run_id", "model"), warehouse.results("earlier"))
    ranks = warehouse.sql("select status, rank from reporting.reporting.leaderboard order by 1")
    assert ranks.rows() == [("finished", 1), ("running", None)]


def test_waiting_batches_land_before_dbt_starts(warehouse, monkeypatch):
    stream(warehouse, chances, "earlier", [book()])
    monkeypatch.setattr(store, "PATIENCE", 0.1)
    with holding(warehouse.path, read_only=True):
        with pytest.raises(PamirError, match="held by"):
            stream(warehouse, chances, "waiting", [book()])
        with pytest.raises(PamirError, match="held by"):
            dbt.run("build", warehouse=warehouse)
    dbt.settle(warehouse.store)
    with duckdb.connect(warehouse.path, read_only=True) as connection:
        statuses = connection.sql("select status from runs order by run_id").fetchall()
    assert statuses == [("finished",), ("interrupted",)]


def test_dbt_waits_for_a_file_that_is_taken_once_it_is_settled(warehouse):
    from dbt.adapters.duckdb.credentials import Attachment
    from pamir_sql.dbt_project.plugin import attach_when_free

    stream(warehouse, chances, "earlier", [book()])
    with ExitStack() as holder, duckdb.connect() as connection:
        holder.enter_context(holding(warehouse.path, read_only=True))
        release = threading.Timer(0.5, holder.close)
        release.start()
        attach_when_free(connection, Attachment(path=str(warehouse.path), alias="warehouse"))
        release.join()
        assert connection.sql("select model from warehouse.main.runs").fetchall() == [("earlier",)]


def test_dbt_lets_go_of_a_file_that_compacting_has_just_replaced(warehouse, tmp_path, monkeypatch):
    from dbt.adapters.duckdb.credentials import Attachment
    from pamir_sql.dbt_project.plugin import attach_when_free

    compacted = Warehouse(tmp_path / "compacted.duckdb")
    stream(warehouse, chances, "old file", [book()])
    stream(compacted, chances, "new file", [book()])
    execute = engine.execute

    def then_replace(connection, sql):
        execute(connection, sql)
        if compacted.path.exists():
            compacted.path.replace(warehouse.path)

    monkeypatch.setattr(engine, "execute", then_replace)
    with duckdb.connect() as connection:
        attach_when_free(connection, Attachment(path=str(warehouse.path), alias="warehouse"))
        assert connection.sql("select model from warehouse.main.runs").fetchall() == [("new file",)]


def test_what_is_no_warehouse_is_refused(tmp_path, capsys):
    missing, stranger = tmp_path / "missing.duckdb", tmp_path / "loans.csv"
    stranger.write_text("a,b\n1,2\n")
    reasons = {missing: "no warehouse at", stranger: "not a pamir-sql", ":memory:": "in a file"}
    for path, reason in reasons.items():
        assert cli.run(["dbt", "build", "--warehouse", str(path)]) == 2
        assert reason in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [stranger]
    plain = plain_dbt("build", path=missing)
    assert (plain.returncode, missing.exists()) == (2, False)
    assert "no warehouse at" in plain.stdout
    assert "Traceback" not in plain.stdout


def test_the_missing_extra_is_named(monkeypatch):
    def version(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", version)
    with pytest.raises(PamirError, match=r"pamir-sql\[dbt\]"):
        dbt.run("build")
