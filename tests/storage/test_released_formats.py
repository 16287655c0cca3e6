"""A warehouse written by any release opens, whole, in this one."""

import json
import lzma
import zipfile
from pathlib import Path

import duckdb
import pytest
from fixtures.write_fixture import contents, figures_by_day

from pamir_sql import PamirError, evaluate, load_dataset

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSIONS = sorted(int(path.stem.split("-")[1]) for path in FIXTURES.glob("format-*.json"))
# Format 1 showed a loan whose window was still open as repaid or defaulted. Now it has no label.
LABELLED_TOO_EARLY = ("outcomes", "committed", "arrival_scores")


def released(warehouse, version):
    warehouse.path.write_bytes(
        lzma.decompress((FIXTURES / f"format-{version}.duckdb.xz").read_bytes())
    )
    return warehouse


@pytest.mark.parametrize("version", VERSIONS)
def test_it_opens_whole_and_takes_new_runs(warehouse, version):
    expected = json.loads((FIXTURES / f"format-{version}.json").read_text())
    with duckdb.connect(released(warehouse, version).path) as connection:
        connection.execute("update _definitions set digest = 'older'")
        ranks = connection.sql(
            "select run_id, rank, cohort, auc from leaderboard order by all"
        ).pl()
        figures = connection.sql("from validate('calendar')").pl()
        figures = figures.select(column for column in figures if column.count())
        corrected = {
            relation: connection.sql(f"""
                select {", ".join(expected["columns"].pop(relation))} from (
                    select * replace (if(dataset = 'windowed' and not resolved, null, y) as y)
                    from {relation}
                ) order by all
            """).pl()
            for relation in LABELLED_TOO_EARLY
            if version == 1
        }

    found = contents(warehouse, expected["columns"])
    assert found == {relation: expected["contents"][relation] for relation in found}
    for relation, rows in corrected.items():
        assert warehouse.sql(
            f"select {', '.join(rows.columns)} from {relation} order by all"
        ).equals(rows)
    assert warehouse.leaderboard().select(ranks.columns).sort("run_id").equals(ranks)
    assert warehouse.validate("calendar").select(figures.columns).row(0) == pytest.approx(
        figures.row(0), abs=1e-12
    )
    for call, aucs in figures_by_day(warehouse).items() if "by_day" in expected else ():
        assert aucs == pytest.approx(expected["by_day"][call], abs=1e-12)
    assert {"stream", "iid", "import"} <= set(warehouse.runs()["protocol"])
    statuses = set(warehouse.sql("select status from run_results")["status"])
    assert statuses == {"scored", "failed", "too_short", "unavailable"}
    assert warehouse.sql("from leakage_audit").is_empty()
    stored = warehouse.results("gbdt")["auc"].to_list()
    assert warehouse.replay("gbdt")["auc"].to_list() == pytest.approx(stored, abs=1e-12)

    books = ["demo_cards", "demo_sme"]
    evaluate("logistic", books, lag=200, max_n=1500, name="new", warehouse=warehouse)
    assert warehouse.compare("new", "logistic")["auc_diff"].abs().max() < 1e-4


def utilisation(X_train, y_train, X_test):
    return X_test["utilisation"].fillna(0)


def test_a_format_1_run_resumes_by_its_id_with_its_stored_settings(warehouse):
    run_id = released(warehouse, 1).runs().filter(status="interrupted")["run_id"].item()
    cards = load_dataset("demo_cards", max_n=1500)
    with pytest.raises(PamirError, match="The model has changed"):
        evaluate(lambda X, y, test: test["age"], cards, resume=run_id, warehouse=warehouse)
    resumed = evaluate(utilisation, cards, resume=run_id, warehouse=warehouse)
    fresh = evaluate(utilisation, cards, lag=200, max_n=1500, warehouse=warehouse)
    assert resumed.select("run_id", "model").row(0) == (run_id, "stops_later")
    assert resumed.drop("run_id", "model").equals(fresh.drop("run_id", "model"))


def test_the_waiting_batches_of_format_1_still_land(warehouse):
    """The fixture holds what that release set aside while another process held the file."""
    released(warehouse, 1)
    with zipfile.ZipFile(FIXTURES / "format-1-pending.zip") as waiting:
        waiting.extractall(warehouse.store.folder)
    evaluate(utilisation, load_dataset("demo_cards", max_n=600), lag=50, warehouse=warehouse)
    assert not list(warehouse.store.folder.glob("*.batch"))
    waited, fresh = (
        warehouse.sql("from run_results where model = ?", [name]).drop(
            "run_id", "model", "row_independent"
        )
        for name in ("waited", "utilisation")
    )
    assert waited["status"].to_list() == ["scored"]
    assert waited.equals(fresh)
    refits = warehouse.sql("from refits join runs using (run_id) where model = 'waited'")
    assert refits["train_stop"].equals(refits["train_n"])
    assert warehouse.sql("from leakage_audit").is_empty()
