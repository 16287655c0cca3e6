import json
import os
import subprocess
import sys
from datetime import timedelta

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import book, predict

from pamir_sql import Dataset, PamirError, Warehouse, demo_book, eval, evaluate, evaluate_iid
from pamir_sql.durations import Duration
from pamir_sql.eval.sources import whole


def run(warehouse, dataset=None, **options):
    results = evaluate(predict, dataset or book(), warehouse=warehouse, **{"lag": 20, **options})
    return results["run_id"][0]


def of_run(warehouse, relation, run_id):
    query = f"select * exclude (run_id) from {relation} where run_id = ? order by all"
    return warehouse.sql(query, [run_id])


def test_a_repeated_call_is_a_new_run_and_doubles_nothing(warehouse):
    first, second = run(warehouse), run(warehouse)
    assert warehouse.runs()["run_id"].to_list() == [first, second]
    assert warehouse.results("predict")["run_id"].item() == second
    for relation in ("run_results", "predictions", "outcomes", "committed", "auc_curve"):
        assert_frame_equal(of_run(warehouse, relation, first), of_run(warehouse, relation, second))
    assert warehouse.sql("select count(*) from _loans").item() == 400


def test_every_score_is_stored_as_the_model_gave_it(warehouse):
    given = {}

    def remembered(X_train, y_train, X_test):
        scores = predict(X_train, y_train, X_test) / 3
        # A probe calls again with the same training rows.
        given.setdefault(len(X_train), list(zip(X_test.index, scores, strict=True)))
        return scores

    evaluate(remembered, book(), lag=20, warehouse=warehouse)
    expected = [(refit, *row) for refit, rows in enumerate(given.values()) for row in rows]
    assert (
        warehouse.sql("select refit, pos, score from predictions order by all").rows() == expected
    )


def test_prune_leaves_what_keep_committed_stores(warehouse):
    full, lean, other = run(warehouse), run(warehouse, keep="committed"), run(warehouse)
    n_scores = of_run(warehouse, "predictions", full).height
    warehouse.prune(full)
    for relation in ("predictions", "committed", "arrival_scores", "run_results"):
        assert_frame_equal(of_run(warehouse, relation, full), of_run(warehouse, relation, lean))
    assert of_run(warehouse, "predictions", full).height < n_scores
    assert of_run(warehouse, "predictions", other).height == n_scores
    with pytest.raises(ValueError, match="not pruned"):
        warehouse.replay(full)


def test_delete_removes_one_run_and_at_last_every_row(warehouse):
    first, second = run(warehouse), run(warehouse)
    before = of_run(warehouse, "committed", second)
    warehouse.delete(first)
    assert warehouse.leaderboard()["run_id"].to_list() == [second]
    assert_frame_equal(of_run(warehouse, "committed", second), before)
    warehouse.delete("predict")
    tables = warehouse.sql("select table_name from duckdb_tables()")["table_name"]
    filled = {table for table in tables if not warehouse.sql(f"from {table}").is_empty()}
    assert filled == {"_pamir_migrations", "_definitions", "_defined_names"}


@pytest.mark.parametrize("remove", [Warehouse.delete, Warehouse.prune])
def test_freed_space_is_used_again(warehouse, remove):
    def big_run():
        return evaluate(lambda X, y, T: T["row"] / 7.1, book(10_000), warehouse=warehouse)

    sizes = []
    for _ in range(5):
        run_id = big_run()["run_id"].item()
        sizes.append(warehouse.path.stat().st_size)
        remove(warehouse, run_id)
    assert sizes[-1] < 2 * sizes[0]


@pytest.mark.parametrize(
    ("options", "planted", "n_violations"),
    [
        ({}, "update _superseded set pos = 0 where refit = 1 and pos = 399", 1),
        ({"mode": "arrival"}, "update _refits set train_stop = train_stop + 1 where refit = 2", 1),
        ({"lag": "1mo"}, "update _settings set calendar_lag = '1mo1d'", None),
    ],
)
def test_the_audit_finds_a_planted_leak(warehouse, options, planted, n_violations):
    dataset = book()
    if "lag" in options:
        days = pl.datetime_range(pl.datetime(2020, 1, 1), pl.datetime(2021, 2, 3), eager=True)
        dataset = Dataset("dated", dataset.X, dataset.y, days, horizon=Duration(months=1))
    run(warehouse, dataset, k_refit=10, **options)
    assert warehouse.sql("from leakage_audit").is_empty()
    with duckdb.connect(warehouse.path) as connection:
        connection.execute(planted)
    expected = n_violations or warehouse.sql("from refits").height
    assert warehouse.sql("from leakage_audit").height == pytest.approx(
        expected, abs=not n_violations
    )


def test_every_public_relation_column_and_macro_has_a_comment(warehouse):
    run(warehouse)
    bare = warehouse.sql("""
        select view_name as name from duckdb_views() where not internal and comment is null
        union all select table_name || '.' || column_name from duckdb_columns()
        where not internal and comment is null
        union all select function_name from duckdb_functions()
        where not internal and comment is null
    """)
    assert [name for name in bare["name"] if not name.startswith("_")] == []


@pytest.mark.parametrize(
    "relation",
    [
        *("predictions", "committed", "arrival_scores", "auc_curve", "auc_by_budget"),
        *("judged_scores", "leakage_audit", "run_results", "leaderboard", "fleet_results"),
    ],
)
def test_a_query_about_one_run_reads_no_other_runs_scores(beside_a_big_run, relation):
    warehouse, run_id = beside_a_big_run
    query = f"explain (analyze, format json) from {relation} where run_id = '{run_id}'"
    with duckdb.connect(warehouse.path, read_only=True) as connection:
        plan = json.loads(connection.execute(query).fetchall()[0][1])

    def scores_read(node):
        if isinstance(node, list):
            return sum(map(scores_read, node))
        if not isinstance(node, dict):
            return 0
        table = str(node.get("extra_info", {}).get("Table", ""))
        own = node["intermediate_rows"] if table.endswith(("_committed", "_superseded")) else 0
        return own + scores_read(list(node.values()))

    needs_scores = relation not in {"run_results", "leaderboard", "fleet_results"}
    assert (0 < scores_read(plan) < 5000) if needs_scores else scores_read(plan) == 0


@pytest.fixture(scope="module")
def beside_a_big_run(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("big") / "runs.duckdb")
    run(warehouse, book(30_000), k_refit=1000)
    return warehouse, run(warehouse)


def test_scores_hold_the_rows_resolved_in_all_runs(warehouse):
    run(warehouse, name="early")
    run(warehouse, name='la"te', lag=50, mode="arrival")
    run(warehouse, name="third")
    source = warehouse.scores("early", 'la"te', "third")
    scores = whole(source)
    assert scores.schema == source.schema
    late = warehouse.sql("from committed join runs using (run_id) where lag = 50 and resolved")
    late = late.sort("pos")
    assert scores.columns == ["dataset", "pos", "time", "y", "early", 'la"te', "third"]
    assert scores["pos"].to_list() == late["pos"].to_list()
    assert scores['la"te'].struct.unnest().rows() == [
        (s, y - s) for s, y in late["score", "y"].rows()
    ]


def test_scores_leave_out_a_dataset_with_a_failed_call(warehouse):
    def picky(X_train, y_train, X_test):
        is_hard = X_test.index.max() == 400 and 150 < len(X_train) < 260
        return None if is_hard else predict(X_train, y_train, X_test)

    books = [book(name="easy"), book(401, name="hard")]
    evaluate(picky, books, lag=20, on_error="ignore", warehouse=warehouse)
    assert eval.auc(warehouse.scores("picky"), "picky", by="dataset")["dataset"].item() == "easy"


def test_scores_refuse_runs_whose_rows_differ(warehouse):
    run(warehouse, name="a")
    run(warehouse, book(seed=1), name="b")
    evaluate_iid(predict, book(), name="y", warehouse=warehouse)
    for runs, message in [("ab", "different data"), ("ay", "i.i.d."), ("y", "run_id"), ("z", "z")]:
        with pytest.raises(ValueError, match=message):
            warehouse.scores(*runs)


@pytest.mark.parametrize("path", [":memory:", "runs.duckdb"])
@pytest.mark.parametrize("query", ["delete from _runs", "commit; drop view runs"])
def test_sql_is_read_only(path, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warehouse = Warehouse(path)
    run(warehouse)
    with pytest.raises((duckdb.Error, ValueError), match=r"read.only"):
        warehouse.sql(query)
    assert warehouse.runs().height == 1


def test_sql_gives_intervals_as_durations(memory):
    query = (
        "select timestamp '2020-03-02 01:00:00' - timestamp '2020-01-01' as \"how long\", ? as n"
    )
    assert memory.sql(query, [7]).row(0) == (timedelta(days=61, hours=1), 7)


def test_reading_creates_no_file(tmp_path):
    with pytest.raises(PamirError, match="there is no warehouse at"):
        Warehouse(tmp_path / "typo.duckdb").runs()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "file", ["my runs/it's.duckdb", "main.duckdb", "reporting.duckdb", "runs.csv", "[é]?.db"]
)
def test_names_and_paths_are_plain_text(tmp_path, file):
    name = "a'); drop table runs; --"
    warehouse = Warehouse(tmp_path / file)
    run(warehouse, book(name="=1+1 {x} $y"), name=name)
    assert warehouse.replay(name).select("model", "dataset").row(0) == (name, "=1+1 {x} $y")
    assert warehouse.leaderboard()["model"].item() == name


def test_the_machines_time_zone_changes_nothing(warehouse):
    code = "import pamir_sql as p; p.evaluate('logistic', p.demo_book(1500), lag=50, name='far')"
    environment = {**os.environ, "TZ": "Pacific/Auckland", "PAMIR_SQL_WAREHOUSE": warehouse.path}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert warehouse.sql("select time from outcomes order by pos")["time"].equals(
        demo_book(1500).time
    )
    age = "select abs(epoch(now()) - epoch(started_at)) from runs"
    assert warehouse.sql(age).item() < 600
