import json
import math
from datetime import date
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from protocols.exports import LOAD_DAYS, dataset, export, lender, load
from protocols.walk_forward import Spy
from support import book, predict

from pamir_sql import PamirError, Warehouse, evaluate
from pamir_sql.cli import run as command

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")

LOANS = lender(late_loans=False)
JULY, AUGUST = LOAD_DAYS[:2]
EXTEND = {"min_defaults": 5, "extend": True}


def smooth(X_train, y_train):
    """Deterministic, and moved by every training row and label, but not by their order."""
    shift = math.fsum(X_train["x"] * (1 + y_train))
    return lambda X_test: np.sin(X_test["x"] + shift * X_test["row"]) * math.tau


def facts(warehouse, run_id, relation, columns):
    query = f"select {columns} from {relation} where run_id = ? order by all"
    return warehouse.sql(query, [run_id])


def everything(warehouse):
    relations = ("runs", "refits", "predictions", "run_results")
    return [warehouse.sql(f"from {name} order by all").rows() for name in relations]


@pytest.fixture
def started():
    """A warehouse with a run on July's export, and August's export loaded."""

    def started(model, **options):
        warehouse = Warehouse(":memory:")
        evaluate(model, load(warehouse, LOANS, JULY), warehouse=warehouse, **EXTEND | options)
        return warehouse, load(warehouse, LOANS, AUGUST)

    return started


@pytest.mark.parametrize("late_loans", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"refit_every": "3mo", "train_window": "4mo", "keep": "committed"},
        {"refit_every": "never", "start": "2020-05-10"},
        {"k_refit": 6},
    ],
)
def test_extending_equals_a_fresh_run_and_changes_no_earlier_day(settings, late_loans):
    warehouse, loans = Warehouse(":memory:"), lender(1, late_loans=late_loans)
    options = {"min_defaults": 5, "warehouse": warehouse, **settings}
    run_ids, then = set(), {}
    for day in (JULY, AUGUST, LOAD_DAYS[-1]):
        latest = load(warehouse, loans, day, shuffled=True)
        extended = evaluate(smooth, latest, extend=True, **options)
        run_ids.add(run_id := extended["run_id"].item())
        then[day] = warehouse.sql("from judged(?) order by pos", [run_id])
    fresh = evaluate(smooth, latest, name="fresh", **options)

    assert len(run_ids) == 1
    assert extended["status"].item() == "scored"
    exact = partial(assert_frame_equal, rel_tol=0, abs_tol=1e-12)
    exact(extended.drop("run_id", "model"), fresh.drop("run_id", "model"))
    for part in [
        ("committed", "id, refit, train_n, score"),
        ("refits", "refit, refit_date, train_n, train_defaults, train_until"),
    ]:
        exact(facts(warehouse, run_id, *part), facts(warehouse, fresh["run_id"][0], *part))
    stored, all_scores = (
        facts(warehouse, run, "predictions", "refit, pos, score")
        for run in (run_id, fresh["run_id"][0])
    )
    exact(stored, all_scores.join(stored, on=["refit", "pos"], how="semi", maintain_order="left"))
    for day, scores in then.items():
        now = warehouse.sql("from judged(?, as_of := ?) order by pos", [run_id, day])
        assert_frame_equal(now, scores)
    assert warehouse.sql("from leakage_audit").is_empty()


@pytest.mark.parametrize(("refit_every", "n_new_refits"), [("1mo", 1), ("12mo", 0)])
def test_a_month_costs_one_fit_beside_the_check(started, refit_every, n_new_refits):
    spy = Spy()
    warehouse, august = started(spy, refit_every=refit_every)
    [first, *_] = earlier = spy.calls[:]
    options = EXTEND | {"refit_every": refit_every, "warehouse": warehouse}
    result = evaluate(spy, august, tags={"month": 8}, **options)

    check, fit = spy.calls[len(earlier) :]
    assert check[0] == first[0]
    assert fit[1] == LOANS.filter(pl.col("opened").dt.month() == 8)["row"].to_list()
    assert result["n_refits"].item() == result["n_calls"].item() == len(earlier) + n_new_refits
    assert json.loads(warehouse.runs()["tags"].item()) == {"month": 8}

    before = everything(warehouse)
    evaluate(spy, august, **options)
    assert (len(spy.calls), everything(warehouse)) == (len(earlier) + 2, before)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_extension_that_is_cut_short_leaves_the_run_as_it_was(started, error):
    cuts = []

    def model(X_train, y_train):
        if X_train["row"].max() > 250 and not cuts:
            cuts.append(error)
            raise error
        return smooth(X_train, y_train)

    warehouse, _ = started(model)
    load(warehouse, LOANS, date(2020, 11, 30))
    latest, before = load(warehouse, LOANS, LOAD_DAYS[-1]), everything(warehouse)
    with pytest.raises(error):
        evaluate(model, latest, warehouse=warehouse, **EXTEND)
    assert everything(warehouse) == before
    assert evaluate(model, latest, warehouse=warehouse, **EXTEND)["status"].item() == "scored"
    assert warehouse.sql("select max(refit_date) from refits").item() == date(2020, 12, 1)
    assert warehouse.runs().height == 1


def test_a_change_in_what_the_model_imports_is_caught_by_its_scores(started, monkeypatch):
    warehouse, august = started(smooth)
    before = everything(warehouse)
    monkeypatch.setattr(math, "tau", 6.0)
    with pytest.raises(PamirError, match="The model has changed: leave out extend="):
        evaluate(smooth, august, warehouse=warehouse, **EXTEND)
    assert everything(warehouse) == before


def test_a_corrected_feature_or_a_random_fit_is_no_changed_model(started):
    warehouse, _ = started(smooth)
    corrected = export(LOANS, AUGUST).with_columns(pl.col("x") + (pl.col("row") == 0))
    with pytest.warns(UserWarning, match="other features or another order"):
        evaluate(smooth, dataset(corrected, AUGUST), warehouse=warehouse, **EXTEND)
    assert warehouse.runs().height == 1

    def random_fit(X_train, y_train):
        slope = np.random.default_rng().random()
        return lambda X_test: slope * X_test["x"]

    warehouse, august = started(random_fit)
    evaluate(random_fit, august, warehouse=warehouse, **EXTEND)
    assert warehouse.runs().height == 1


def test_another_model_setting_or_feature_starts_a_run_of_its_own(started, caplog):
    warehouse, august = started(smooth)
    more = dataset(export(LOANS, AUGUST).with_columns(z=1), AUGUST, features=["x", "row", "z"])
    for change, reason in [
        ({"datasets": more}, "had other features"),
        ({"start": "2020-06-01"}, "had start None, not 2020-06-01"),
        ({"model": predict}, "had other model code"),
    ]:
        call = {"model": smooth, "datasets": august, "name": "smooth", **EXTEND, **change}
        evaluate(**call, warehouse=warehouse)
        assert reason in caplog.text
    assert warehouse.runs().height == 4
    extended = evaluate(smooth, august, warehouse=warehouse, **EXTEND)
    assert extended["run_id"].item() == warehouse.runs()["run_id"][0]


def test_what_cannot_be_extended_is_refused(started, tmp_path):
    warehouse, august = started(smooth)
    recent = dataset(export(LOANS, AUGUST).filter(pl.col("opened") > date(2020, 4, 1)), AUGUST)
    for change, message in [
        ({"datasets": recent}, "Pass the same earlier loans"),
        ({"datasets": book(), "lag": 5}, "book is none: load the export first"),
        ({"datasets": dataset(export(LOANS, JULY), JULY, "other")}, "other is none"),
        ({"warehouse": tmp_path / "w.duckdb"}, "cards is none"),
        ({"resume": "some-run"}, "finish that first"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(smooth, **{"datasets": august, "warehouse": warehouse, **EXTEND, **change})
    assert warehouse.runs().height == 1


def test_an_erased_loan_does_not_end_a_run_but_a_wider_portfolio_does():
    warehouse, loans = Warehouse(":memory:"), lender(n=1200, late_loans=False)
    load(warehouse, loans, JULY)
    part = loans.filter(pl.col("row") % 2 == 0)
    evaluate(smooth, dataset(export(part, JULY), JULY), warehouse=warehouse, **EXTEND)
    with pytest.raises(ValueError, match="Pass the same earlier loans"):
        evaluate(smooth, load(warehouse, loans, AUGUST), warehouse=warehouse, **EXTEND)
    erased = part.filter(pl.col("opened").dt.month() == 4, pl.col("defaulted").is_null())["loan"][0]
    august = dataset(export(part.filter(pl.col("loan") != erased), AUGUST), AUGUST)
    evaluate(smooth, august, warehouse=warehouse, **EXTEND)
    assert warehouse.runs().height == 1
    assert warehouse.sql("select max(refit_date) from refits").item() == date(2020, 8, 1)


def test_a_run_is_not_extended_twice_at_once(started):
    warehouse, august = started(smooth)
    held = warehouse.store.claim(warehouse.runs()["run_id"].item())
    with pytest.raises(PamirError, match="is being changed"):
        evaluate(smooth, august, warehouse=warehouse, **EXTEND)
    warehouse.store.let_go(held)


def test_the_command_line_refits_and_extends(warehouse, tmp_path):
    roles = "--target bad --id loan --time opened --outcome-time defaulted --horizon 2mo"
    cadence = "--refit-every 2mo --train-window 4mo --start 2020-06-01 --min-defaults 5"
    for day in (JULY, AUGUST):
        load(warehouse, LOANS, day)
        export(LOANS, day).write_csv(file := tmp_path / "export.csv")
        words = f"run logistic --dataset cards --features x {roles} {cadence} --extend".split()
        assert command([*words, "--file", str(file), "--warehouse", str(warehouse.path)]) == 0
    assert warehouse.runs()["setting"].to_list() == [
        "arrival, lag 2mo, refit_every 2mo, train_window 4mo, start 2020-06-01, min_defaults 5"
    ]
    days = warehouse.sql("select refit_date from refits order by refit").to_series()
    assert days.to_list() == [date(2020, 6, 1), date(2020, 8, 1)]


def test_an_extension_says_whose_it_is_and_when_there_is_nothing_to_add(started, capsys):
    warehouse, august = started(smooth)
    for state in ("is being extended", "has scored every loan already"):
        capsys.readouterr()
        run_id = evaluate(smooth, august, warehouse=warehouse, **EXTEND)["run_id"].item()
        assert f"Run {run_id} of 'smooth' {state}" in capsys.readouterr().err
