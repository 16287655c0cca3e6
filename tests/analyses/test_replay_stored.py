"""Replay and decay on a stored book: late reports, later loads and extended runs."""

from datetime import date

import polars as pl
import pytest
from analyses import lender
from analyses.calendar_runs import assert_same_results, telling
from protocols import exports

from pamir_sql import Warehouse, evaluate

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")

MONTH_ENDS = pl.date_range(date(2020, 6, 30), date(2020, 12, 31), "1mo", eager=True).dt.month_end()
PROMPT = exports.lender(late_loans=False).with_columns(reported="defaulted")
SETTINGS = {"start": "2020-04-01", "min_defaults": 5}


def loaded(loans, days):
    warehouse = Warehouse(":memory:")
    return warehouse, [exports.load(warehouse, loans, day) for day in days][-1]


def one_late_report():
    """The first default of May is reported only in October."""
    row = PROMPT.filter(pl.col("opened").dt.month() == 5, pl.col("defaulted").dt.month() == 5)[0]
    is_late = pl.col("loan") == row["loan"].item()
    return PROMPT.with_columns(
        reported=pl.when(is_late).then(date(2020, 10, 20)).otherwise("reported")
    )


@pytest.mark.parametrize(
    ("loans", "days", "window", "refused"),
    [
        (PROMPT, MONTH_ENDS, None, []),
        (one_late_report(), MONTH_ENDS, None, ["1mo", "2mo"]),
        (one_late_report(), MONTH_ENDS, "2mo", []),
        (PROMPT, MONTH_ENDS.gather([0, 3, 6]), None, ["1mo"]),
    ],
    ids=["prompt", "late", "late but outside the window", "quarterly loads"],
)
def test_a_longer_lag_is_refused_just_where_it_would_have_learnt_more(loans, days, window, refused):
    warehouse, book = loaded(loans, days)
    settings = SETTINGS | {"train_window": window, "warehouse": warehouse}
    run_id = evaluate(telling, book, **settings)["run_id"].item()

    def learnt(run_id):
        query = "select train_until, train_n, train_defaults from refits where run_id = ?"
        return set(warehouse.sql(query, [run_id]).rows())

    for cadence in ("1mo", "2mo", "never"):
        asked = {"lag": "3mo", "refit_every": cadence}
        fresh = evaluate(telling, book, **settings | asked | {"start": "2020-05-01"})
        assert (learnt(fresh["run_id"].item()) <= learnt(run_id)) == (cadence not in refused)
        if cadence in refused:
            with pytest.raises(ValueError, match="reported after the refit of 2020-"):
                warehouse.replay(run_id, **asked)
        else:
            assert_same_results(warehouse.replay(run_id, **asked), fresh)


def test_loans_that_were_listed_late_are_replayed_by_their_dates():
    warehouse, book = loaded(exports.lender(), exports.LOAD_DAYS)
    run_id, fresh = (
        evaluate(telling, book, refit_every=cadence, warehouse=warehouse, **SETTINGS)
        for cadence in ("1mo", "3mo")
    )
    assert_same_results(warehouse.replay(run_id["run_id"].item(), refit_every="3mo"), fresh)


def test_an_extended_run_uses_what_is_stored_and_says_what_it_lacks():
    warehouse, june = loaded(PROMPT, MONTH_ENDS[:1])
    settings = SETTINGS | {"warehouse": warehouse}
    run_id = evaluate(telling, june, **settings)["run_id"].item()
    book = [exports.load(warehouse, PROMPT, day) for day in MONTH_ENDS[1:]][-1]
    n_later = PROMPT.filter(pl.col("opened").dt.month().is_between(7, 10)).height
    with pytest.warns(UserWarning, match="n_missing"):
        assert warehouse.replay(run_id)["n_missing"].item() == n_later

    extended = evaluate(telling, book, extend=True, **settings)
    assert_same_results(warehouse.replay(run_id), extended)
    with pytest.warns(UserWarning, match="1 of the 2 rows leave out loans"):
        grid = warehouse.replay(run_id, refit_every=["1mo", "never"], paired=True)
    early = warehouse.judged(run_id, period=(None, "2020-06-30"))
    assert grid["n_missing"].to_list() == [0, n_later]
    assert grid["n_common"].to_list() == [len(early)] * 2
    assert grid["auc_common"][0] == pytest.approx(lender.auc_and_se(early, "score")[0])
    assert grid["auc_diff"][1] == pytest.approx(grid["auc"][1] - grid["auc_common"][0])

    fresh = evaluate(telling, book, name="fresh", **settings)["run_id"].item()
    for matrix in (False, True):
        with pytest.warns(UserWarning, match="n_missing"):
            partly = warehouse.decay(run_id, matrix=matrix)
        whole = warehouse.decay(fresh, matrix=matrix)
        assert (partly["n"] + partly["n_missing"]).equals(whole["n"])
        is_whole = partly["n_missing"] == 0
        assert partly["auc"].filter(is_whole).equals(whole["auc"].filter(is_whole))
