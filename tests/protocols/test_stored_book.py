from dataclasses import replace
from datetime import datetime
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from protocols.exports import LOAD_DAYS, dataset, export, labels_before, lender, load
from protocols.walk_forward import Spy, later, walk_forward
from support import predict, reportable_auc

from pamir_sql import Warehouse, evaluate, evaluate_iid, evaluate_one
from pamir_sql.protocols.fits import LabelHistory

LOANS = lender().filter(pl.col("listed") <= LOAD_DAYS[-1]).with_columns(row=pl.int_range(pl.len()))
TIMES = LOANS["opened"].cast(pl.Datetime).to_list()
LATEST = dataset(export(LOANS, LOAD_DAYS[-1]), LOAD_DAYS[-1])


def loaded():
    warehouse = Warehouse(":memory:")
    for day in LOAD_DAYS:
        load(warehouse, LOANS, day, shuffled=True)
    return warehouse


@pytest.fixture(scope="module")
def stored():
    return loaded()


def of_run(warehouse, query, row):
    return warehouse.sql(query, [row["run_id"]])


@pytest.mark.parametrize(
    "options",
    [
        {"lag": "2mo", "refit_every": "1mo", "train_window": None, "start": None},
        {"lag": "3mo", "refit_every": "7d", "train_window": "4mo", "start": datetime(2020, 6, 5)},
    ],
)
def test_a_refit_learns_what_the_book_knew_the_day_before(stored, options):
    spy = Spy()
    row = evaluate_one(spy, LATEST, min_defaults=5, keep="committed", warehouse=stored, **options)
    loop = walk_forward(TIMES, partial(labels_before, LOANS), min_defaults=5, **options)
    assert spy.calls == [(train, arrivals) for _, train, arrivals in loop if arrivals]
    assert any(label != LATEST.y[at] for train, _ in spy.calls for at, label in train.items())
    assert any(len(train) <= max(train) - min(train) for train, _ in spy.calls)

    scores = of_run(stored, "select id, train_n from committed where run_id = ?", row)
    assert dict(scores.rows()) == {
        LOANS["loan"][at]: len(train) for train, arrivals in spy.calls for at in arrivals
    }
    assert of_run(stored, "from leakage_audit where run_id = ?", row).is_empty()


def test_so_does_a_refit_by_a_count_of_defaults(stored):
    spy = Spy()
    row = evaluate_one(spy, LATEST, k_refit=4, warehouse=stored)
    for train, arrivals in spy.calls:
        now = TIMES[arrivals[0]]
        assert later(TIMES[max(train)], "2mo") < now
        known = enumerate(labels_before(LOANS, now))
        assert train == {
            at: label for at, label in known if label is not None and TIMES[at] <= TIMES[max(train)]
        }
    n_defaults = [sum(train.values()) for train, _ in spy.calls]
    assert n_defaults == sorted(set(n_defaults))
    assert TIMES[spy.calls[-1][1][0]].date() > LOAD_DAYS[-2]
    assert of_run(stored, "from leakage_audit where run_id = ?", row).is_empty()


@pytest.mark.parametrize("cadence", [{"train_window": "6mo"}, {"k_refit": 4}])
def test_the_audit_finds_hindsight(monkeypatch, cadence):
    warehouse = loaded()
    monkeypatch.setattr(LabelHistory, "before", lambda history, day: history.y)
    evaluate(predict, LATEST, min_defaults=5, warehouse=warehouse, **cadence)
    assert warehouse.sql("select count(distinct refit) from leakage_audit").item() > 3


def test_a_run_belongs_to_the_book_and_follows_its_loads():
    warehouse = Warehouse(":memory:")
    first = load(warehouse, LOANS, LOAD_DAYS[0], shuffled=True)
    before = evaluate_one(predict, first, min_defaults=3, warehouse=warehouse)
    evaluate_iid(predict, first, name="iid", warehouse=warehouse)
    load(warehouse, LOANS, LOAD_DAYS[-1], shuffled=True)

    assert warehouse.sql("select count(*) from books").item() == 1
    assert warehouse.book_runs("cards")["model"].sort().to_list() == ["iid", "predict"]
    scores = of_run(warehouse, "select id, score from committed where run_id = ?", before)
    y = dict(zip(LATEST.id, LATEST.y, strict=True))
    expected = reportable_auc([y[id] for id in scores["id"]], scores["score"])
    assert warehouse.results("predict")["auc"].item() == pytest.approx(expected, abs=1e-12)
    then = warehouse.validate("predict", as_of=LOAD_DAYS[0])["auc"].item()
    assert then == pytest.approx(before["auc"], abs=1e-12) != expected


def test_the_curve_follows_the_dates_and_not_the_order_of_loading(stored):
    row = evaluate_one(predict, LATEST, min_defaults=5, warehouse=stored)
    scores = of_run(stored, "from committed where run_id = ?", row)
    until = of_run(stored, "select train_until from refits where run_id = ? order by refit", row)
    so_far = [scores.filter(pl.col("time") <= moment) for moment in until.to_series()]
    expected = [reportable_auc(part["y"], part["score"]) for part in so_far]
    assert [point["cum_auc"] for point in row["refit_points"]] == pytest.approx(expected)
    assert expected[-1] is not None


def test_an_export_that_reports_no_outcomes_teaches_nothing():
    warehouse, spy = Warehouse(":memory:"), Spy()
    load(warehouse, LOANS, LOAD_DAYS[0])
    new_only = export(LOANS, LOAD_DAYS[2]).join(export(LOANS, LOAD_DAYS[0]), on="loan", how="anti")
    warehouse.load(
        new_only.filter(pl.col("opened") > LOAD_DAYS[0]), book="cards", as_of=LOAD_DAYS[2]
    )
    load(warehouse, LOANS, LOAD_DAYS[-1])
    evaluate(spy, LATEST, start="2020-08-01", min_defaults=5, warehouse=warehouse)
    assert len(spy.calls) == 5
    assert all(train == spy.calls[0][0] for train, _ in spy.calls)


def test_a_run_on_a_stored_book_resumes(stored):
    fits = []

    def model(X_train, y_train):
        fits.append(len(y_train))
        if len(fits) == 7:
            raise KeyboardInterrupt
        return partial(predict, X_train, y_train)

    options = {"min_defaults": 5, "warehouse": stored}
    with pytest.raises(KeyboardInterrupt):
        evaluate(model, LATEST, **options)
    resumed = evaluate(model, LATEST, resume=True, **options)
    assert len(fits) == resumed["n_refits"].item() + 2
    unbroken = evaluate(predict, LATEST, name="model", **options)
    assert_frame_equal(resumed.drop("run_id"), unbroken.drop("run_id"))


def changed(**columns):
    return dataset(export(LOANS, LOAD_DAYS[-1]).with_columns(**columns), LOAD_DAYS[-1])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (changed(loan=pl.col("loan").replace("L7", "new")), "lacks 1 loan .* 'new': load the"),
        (changed(opened=pl.col("opened").dt.month_start()), "another origination .* restate=True"),
        (dataset(export(LOANS, LOAD_DAYS[0]), LOAD_DAYS[0], horizon="1mo"), "horizon='2mo'"),
    ],
)
def test_a_dataset_that_disagrees_with_its_book_is_refused(stored, other, message):
    with pytest.raises(ValueError, match=message):
        evaluate(predict, other, name="refused", warehouse=stored)
    assert "refused" not in stored.runs()["model"]


def test_a_dataset_without_ids_stays_apart(stored):
    row = evaluate_one(predict, replace(LATEST, id=None), warehouse=stored)
    assert row["run_id"] not in stored.book_runs("cards")["run_id"]
