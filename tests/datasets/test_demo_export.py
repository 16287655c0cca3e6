from datetime import date

import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pamir_sql import Dataset
from pamir_sql.catalog import demo_export
from pamir_sql.datasets.fit_checks import check_fit

OUTCOMES = ["status", "defaulted", "lost"]


def within(months):
    return (pl.col("defaulted") <= pl.col("opened").dt.offset_by(f"{months}mo")).fill_null(False)


@pytest.fixture(scope="module")
def export():
    return demo_export()


def test_the_export_follows_its_size_and_seed(export):
    assert (len(export), export["loan"].n_unique()) == (40_000, 40_000)
    assert export["opened"][[0, -1]].to_list() == [date(2018, 1, 1), date(2025, 12, 31)]
    assert len(demo_export(n=7)) == 7
    assert not demo_export("2018-03-31", seed=1).equals(demo_export("2018-03-31"))
    with pytest.raises(ValueError, match="2018-01-01 or later"):
        demo_export("2017-12-31")


def test_an_earlier_export_agrees_with_a_later_one(export):
    day = date(2021, 6, 15)
    earlier, later = demo_export(day), export.filter(pl.col("opened") <= day)
    assert earlier.drop(OUTCOMES).equals(later.drop(OUTCOMES))
    assert earlier["defaulted"].equals(later["defaulted"].set(later["defaulted"] > day, None))
    assert ((earlier["status"] == later["status"]) | (earlier["status"] == "Current")).all()
    is_recent = earlier["defaulted"].dt.offset_by("6mo") > day
    assert (earlier["lost"] != later["lost"]).equals(is_recent)


def test_the_score_is_right_at_first_and_goes_stale(export):
    loans = export.with_columns(y=within(12), year=pl.col("opened").dt.year())
    first = loans.filter(pl.col("year") <= 2019)
    assert first["y"].mean() == pytest.approx(first["pd"].mean(), rel=0.08)
    assert loans.sort("pd")["grade"].is_sorted()
    train, test = (loans.filter(year=year) for year in (2022, 2024))
    features = ["debt_to_income", "inquiries", "online", pl.col("bureau_score") / 100]
    refitted = LogisticRegression(C=100).fit(train.select(features), train["y"])
    challenger = roc_auc_score(test["y"], refitted.decision_function(test.select(features)))
    assert challenger > roc_auc_score(test["y"], test["pd"]) + 0.05


def test_the_downturn_shows_after_three_months(export):
    early = export.group_by(pl.col("opened").dt.truncate("6mo")).agg(rate=within(3).mean())
    assert early["rate"].min() > 0
    assert early.sort("rate")["opened"][-1] in (date(2022, 7, 1), date(2023, 1, 1))


@pytest.mark.filterwarnings("ignore:Counted")
def test_the_export_is_safe_to_fit_on(export):
    roles = {"target": "status", "positive": "Charged Off", "time": "opened", "id": "loan"}
    roles |= {"outcome_time": "defaulted", "horizon": "12mo", "as_of": "2025-12-31"}
    check_fit(Dataset.from_frame(export, name="a", loss="lost", **roles), as_stream=True)
    with pytest.raises(ValueError, match=r"drop=\['lost'\]"):
        check_fit(Dataset.from_frame(export, name="a", **roles), as_stream=True)
