"""Both baselines on the real tables, against the figures of pamir 0.4.0."""

import json

import pytest
from support import EIGHT_TABLES

from pamir_sql import evaluate_iid_one, evaluate_one, fleet_summary, load_dataset

pytestmark = pytest.mark.usefixtures("real_tables")
TOLERANCE = {"logistic": 1e-4, "gbdt": 2e-3}


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference" / "baselines.json").read_text())


@pytest.mark.parametrize("model", TOLERANCE)
@pytest.mark.parametrize("table", EIGHT_TABLES)
def test_refresh(reference, warehouse, table, model):
    expected = reference[table][model]["refresh"]
    options = {name: expected[name] for name in ("lag", "k_refit", "max_n")}
    row = evaluate_one(model, table, warehouse=warehouse, n_jobs=1, **options)
    assert [p["resolved_n"] for p in row["refit_points"][:5]] == expected["first_train_n"]
    assert (row["n_refits"], row["lag_effective"]) == (
        expected["n_refits"],
        expected["lag_effective"],
    )
    assert row["auc"] == pytest.approx(expected["auc"], abs=TOLERANCE[model])
    assert row["auc_final"] == pytest.approx(expected["auc_final"], abs=TOLERANCE[model])


@pytest.mark.parametrize("table", EIGHT_TABLES)
def test_arrival(reference, memory, table):
    expected = reference[table]["logistic"]["arrival"]
    row = evaluate_one("logistic", table, mode="arrival", max_lag_frac=0.2, warehouse=memory)
    assert row["row_independent"]
    for name in ("lag_effective", "n_refits", "n_scored", "auc_final"):
        assert row[name] == pytest.approx(expected[name], abs=1e-4)
    query = "select budget, auc from auc_by_budget where run_id = ?"
    budgets = dict(memory.sql(query, [row["run_id"]]).rows())
    for budget in (0, 100, 300, 1000, 3000, 10000):
        assert budgets.get(budget) == pytest.approx(expected[f"auc_budget_{budget}"], abs=1e-4)


@pytest.mark.parametrize("model", TOLERANCE)
@pytest.mark.parametrize("table", EIGHT_TABLES)
def test_iid(reference, memory, table, model):
    row = evaluate_iid_one(model, table, warehouse=memory)
    for name, expected in reference[table][model]["iid"].items():
        assert row[name] == pytest.approx(expected, abs=TOLERANCE[model])


def test_a_table_cut_beforehand_does_not_pass_for_the_reference_setting(memory):
    row = evaluate_one("logistic", load_dataset("lc_small", max_n=2000), warehouse=memory)
    assert (row["max_n"], row["fleet_size"]) == (2000, 19)
    assert fleet_summary(memory.results(row["run_id"]))["auc_mean"] is None
