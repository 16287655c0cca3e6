from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from pamir_sql import Dataset


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    bad = rng.random(300) < 0.3
    return pl.DataFrame(
        {
            "loan": rng.permutation(300),
            "opened": [datetime(2020, 1, 1) + timedelta(days=int(d)) for d in rng.permutation(300)],
            "bad": bad,
            "pd": np.round(np.clip(rng.normal(0.3 + 0.1 * bad, 0.15), 0, 1), 2),
        }
    )


@pytest.mark.parametrize(("kind", "sign"), [("risk", 1), ("probability", 1), ("points", -1)])
def test_scores_with_their_labels(memory, loans, kind, sign):
    results = memory.import_scores(
        loans,
        name=kind,
        score="pd",
        dataset="mine",
        target="bad",
        time="opened",
        id="loan",
        kind=kind,
    )
    auc = roc_auc_score(loans["bad"], sign * loans["pd"])
    assert results.select("auc", "auc_arrival", "auc_final").row(0) == pytest.approx((auc,) * 3)
    stored = memory.sql("from committed where run_id = ? order by pos", [results["run_id"].item()])
    by_time = loans.sort("opened")
    assert stored["id"].to_list() == [str(loan) for loan in by_time["loan"]]
    assert stored["score"].to_list() == (sign * by_time["pd"]).to_list()
    assert memory.run(kind)["status"] == "finished"


def test_scores_are_matched_by_id_and_young_loans_do_not_count(memory, loans, tmp_path):
    book = loans.head(250)
    dataset = Dataset.from_frame(
        book, target="bad", name="b", id="loan", time="opened", horizon="60d"
    )
    loans.reverse().write_csv(path := tmp_path / "scores.csv")
    with pytest.warns(UserWarning, match="Left out 50 of the scores"):
        results = memory.import_scores(path, name="prod", score="pd", dataset=dataset, id="loan")
    mature = book.filter(pl.col("opened") + timedelta(days=60) <= pl.max("opened"))
    assert results["auc"].item() == pytest.approx(roc_auc_score(mature["bad"], mature["pd"]))
    assert results["auc_final"].item() is None
    assert results["fingerprint"].item() == dataset.fingerprint


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda df: df.tail(-2), {}, "no score for 2 of the loans"),
        (
            lambda df: df.with_columns(pd=pl.when(pl.col("loan") != 7).then("pd")),
            {},
            "no score.*'7'",
        ),
        (lambda df: pl.concat([df, df.filter(loan=9)]), {}, "more than one score.*'9'"),
        (lambda df: df.with_columns(pl.col("pd") * 9), {"kind": "probability"}, "no probability"),
        (lambda df: df, {"kind": "odds"}, "kind must be"),
        (lambda df: df, {"id": None}, "by id"),
        (lambda df: df, {"target": "bad"}, "leave out target="),
        (lambda df: df, {"dataset": "mine"}, "pass target="),
        (lambda df: df, {"score": "PDs"}, "PDs"),
    ],
)
def test_a_bad_import_writes_nothing(warehouse, loans, spoil, options, message):
    dataset = Dataset.from_frame(loans.drop("opened"), target="bad", name="b", id="loan")
    options = {"name": "prod", "score": "pd", "dataset": dataset, "id": "loan", **options}
    with pytest.raises(ValueError, match=message):
        warehouse.import_scores(spoil(loans), **options)
    assert not warehouse.path.exists()
