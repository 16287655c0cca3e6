"""A real export, as a new user meets it."""

import warnings

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from pamir_sql import Dataset, evaluate
from pamir_sql.datasets import read_table
from pamir_sql.datasets.fit_checks import check_fit
from pamir_sql.datasets.leaks import find_suspects

ROLES = {
    "target": "LoanStatus",
    "positive": ["Chargedoff", "Defaulted"],
    "negative": "Completed",
    "time": "LoanOriginationDate",
}


@pytest.fixture
def export(shared):
    return shared / "data" / "prosper_sample.csv"


def test_the_first_try_asks_for_a_window(export, warehouse):
    with warnings.catch_warnings(action="ignore"):
        book = Dataset.from_file(export, **ROLES)
    with pytest.raises(ValueError, match="performance window"):
        evaluate("logistic", book, lag="12mo", warehouse=warehouse)
    assert not warehouse.path.exists()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_later_columns_are_refused_and_those_of_the_application_are_not(export):
    def read(drop):
        return Dataset.from_file(
            export, horizon="12mo", outcome_time="ClosedDate", drop=drop, **ROLES
        )

    blatant = ["LoanCurrentDaysDelinquent", "LoanFirstDefaultedCycleNumber"]
    blatant += ["LP_GrossPrincipalLoss", "LP_NetPrincipalLoss"]
    whole = read([])
    later = {*blatant, *(name for name in whole.X.columns if name.startswith("LP_"))}
    assert set(find_suspects(whole)) == later
    with pytest.raises(ValueError, match="'LP_CustomerPayments': knows how soon a loan defaulted"):
        check_fit(read(blatant), as_stream=True)
    check_fit(read(later), as_stream=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_both_baselines_beside_the_lenders_own_rate(export, warehouse):
    loans = read_table(export).unique("LoanKey", keep="first", maintain_order=True)
    later = ("LP_", "LoanCurrent", "LoanFirstDefaulted", "LoanMonthsSince")
    book = Dataset.from_frame(
        loans,
        name="prosper",
        id="LoanKey",
        horizon="12mo",
        outcome_time="ClosedDate",
        drop=[name for name in loans.columns if name.startswith(later)],
        **ROLES,
    )
    warehouse.import_scores(loans, name="rate", score="BorrowerRate", dataset=book, id="LoanKey")
    for model in ("logistic", "gbdt"):
        assert evaluate(model, book, lag="12mo", warehouse=warehouse)["status"].item() == "scored"
        scored = warehouse.sql("from committed where run_id = find_run(?) and resolved", [model])
        scored = scored.join(loans.select("BorrowerRate", id=pl.col("LoanKey")), on="id")
        compared = warehouse.compare(model, "rate").row(0, named=True)
        assert compared["n"] == scored.height
        assert compared["auc_a"] == pytest.approx(roc_auc_score(scored["y"], scored["score"]))
        assert compared["auc_b"] == pytest.approx(
            roc_auc_score(scored["y"], scored["BorrowerRate"])
        )
    assert warehouse.sql("from leakage_audit").is_empty()
