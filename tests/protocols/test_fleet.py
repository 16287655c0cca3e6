from dataclasses import replace

import polars as pl
import pytest
from support import book, predict

from pamir_sql import evaluate, evaluate_iid, fleet_summary, list_datasets
from pamir_sql.runner import planning


@pytest.fixture
def run(memory):
    def run(*names, model=predict, **options):
        books = [book(name=name, seed=ord(name)) for name in names]
        return evaluate(model, books, warehouse=memory, **{"lag": 20, **options})

    return run


@pytest.fixture
def made_up_benchmark(monkeypatch):
    def load(id, max_n):
        return replace(book(1200, name=id, seed=len(id)), kind="benchmark")

    monkeypatch.setattr(planning, "load_dataset", load)


def test_a_complete_fleet_has_means_and_sql_agrees(run, memory):
    results = run("a", "b", "c")
    summary = fleet_summary(results)
    assert summary["auc_mean"] == pytest.approx(results["auc"].mean(), abs=1e-15)
    assert summary["gini_mean"] == pytest.approx(2 * results["auc"].mean() - 1, abs=1e-15)
    assert summary["auc_arrival_mean"] == pytest.approx(results["auc_arrival"].mean(), abs=1e-15)
    assert summary["auc_final_mean"] == pytest.approx(results["auc_final"].mean(), abs=1e-15)
    assert (summary["coverage"], summary["complete"], summary["is_benchmark"]) == (1, True, False)
    stored = memory.sql("from fleet_results where run_id = ?", [results["run_id"][0]])
    assert stored.drop("run_id", "model").row(0, named=True) == summary
    assert fleet_summary(results.to_pandas()) == summary


@pytest.mark.filterwarnings("ignore:.* has no AUC")
def test_filtering_out_the_bad_rows_gives_no_mean(memory):
    results = evaluate(predict, [book(name="a"), book(15, name="b")], lag=20, warehouse=memory)
    assert fleet_summary(results)["failed_datasets"] == ["b"]
    summary = fleet_summary(results.filter(status="scored"))
    assert (summary["auc_mean"], summary["coverage"]) == (None, 0.5)
    assert summary["auc_mean_scored_only"] == results["auc"][0]
    assert fleet_summary(results, fleet=["a"])["auc_mean"] == results["auc"][0]
    assert fleet_summary(results, fleet=["a", "z"])["auc_mean"] is None


def test_batches_may_be_concatenated(run):
    joined = fleet_summary(pl.concat([run("a", "b"), run("c")]))
    assert joined == fleet_summary(run("a", "b", "c"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a", {}, "repeats a"),
        ("b", {"name": "other"}, "model"),
        ("b", {"lag": 30}, "lag"),
        ("b", {"max_n": 300}, "max_n"),
    ],
)
def test_a_mixed_frame_is_refused(run, name, options, message):
    with pytest.raises(ValueError, match=message):
        fleet_summary(pl.concat([run("a"), run(name, **options)]))


@pytest.mark.usefixtures("made_up_benchmark")
def test_only_all_19_at_the_reference_setting_are_the_benchmark(memory):
    ids = list_datasets()
    some, others = (evaluate(predict, part, warehouse=memory) for part in (ids[:8], ids[8:]))
    summary = fleet_summary(some)
    assert (summary["n_datasets"], summary["auc_mean"]) == (19, None)
    whole = pl.concat([some, others])
    assert fleet_summary(whole)["is_benchmark"]
    for changed in ({"k_refit": 20}, {"max_n": 5000}, {"mode": pl.lit("arrival")}):
        summary = fleet_summary(whole.with_columns(**changed))
        assert (summary["complete"], summary["is_benchmark"]) == (True, False)
    assert fleet_summary(evaluate_iid(predict, warehouse=memory))["is_benchmark"]


@pytest.mark.filterwarnings("ignore:.* has no AUC")
def test_the_leaderboard_ranks_only_like_with_like(warehouse):
    def enter(name, model=predict, dataset=None, **options):
        evaluate(model, dataset or book(), name=name, warehouse=warehouse, **{"lag": 20, **options})

    enter("good", lambda X, y, T: T["x"])
    enter("bad", lambda X, y, T: -T["x"], keep="committed")
    enter("broken", lambda X, y, T: None)
    enter("other lag", lag=30)
    enter("other data", dataset=book(seed=1))
    evaluate_iid(predict, book(), name="iid", warehouse=warehouse)
    board = warehouse.leaderboard()
    assert dict(board.select("model", "rank").rows()) == {
        "good": 1,
        "bad": 2,
        "broken": None,
        "other lag": 1,
        "other data": 1,
        "iid": 1,
    }
    assert board["cohort"].n_unique() == 4
    assert board.filter(model="broken").select("auc", "coverage").row(0) == (None, 0)
