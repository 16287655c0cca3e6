from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from distributed import Client
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from protocols.walk_forward import Spy, daily, dated, later, walk_forward
from support import book, predict, reportable_auc

from pamir_sql import evaluate, evaluate_one

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")


def random_times(seed, grain, zone):
    """Loans that crowd around the ends of months, with empty months and the leap day of 2020."""
    rng = np.random.default_rng(seed)
    firsts = [later(datetime(2019, 7, 1), "1mo", int(month)) for month in rng.choice(22, 15)]
    hours = {
        "month": [0],
        "day": [-96, -72, -48, -24, 0, 24, 336, 648],
        "hour": [-73, -49, -47, -25, -23, -2, -1, 0, 1, 2, 335, 336, 647, 648],
    }[grain]
    times = sorted(
        first + timedelta(hours=int(hour))
        for first in [*firsts, datetime(2020, 3, 1)]
        for hour in rng.choice(hours, 12)
    )
    if zone is None:
        return times
    return [
        time.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC).astimezone(ZoneInfo(zone))
        for time in times
    ]


PLAIN = {"train_window": None, "start": None, "min_defaults": 4, "keep": "all", "zone": None}


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10_000),
    grain=st.sampled_from(["hour", "day", "month"]),
    zone=st.sampled_from([None, "Europe/Berlin", "America/Sao_Paulo", "Pacific/Auckland"]),
    keep=st.sampled_from(["all", "committed"]),
    lag=st.sampled_from(["1mo", "3mo", "12mo", "30d"]),
    refit_every=st.sampled_from(["1mo", "3mo", "never", "14d"]),
    train_window=st.sampled_from([None, "1mo", "6mo", "45d"]),
    start=st.sampled_from([None, datetime(2019, 1, 28), datetime(2020, 2, 15)]),
    min_defaults=st.integers(1, 6),
)
@example(**PLAIN, seed=1, grain="month", lag="12mo", refit_every="1mo")
@example(**PLAIN | {"zone": "Pacific/Auckland"}, seed=2, grain="hour", lag="1mo", refit_every="1mo")
def test_each_call_gets_the_rows_of_a_walk_forward_loop(memory, seed, grain, zone, keep, **options):
    times = random_times(seed, grain, zone)
    dataset, spy = dated(times, options["lag"], seed), Spy()
    row = evaluate_one(spy, dataset, keep=keep, warehouse=memory, on_error="raise", **options)

    wall = [time.replace(tzinfo=None) for time in times]
    loop = walk_forward(wall, lambda day: dataset.y.tolist(), **options)
    loop = [refit for refit in loop if keep == "all" or refit[2]]
    all_later = [[pos for pos, t in enumerate(wall) if t.date() >= day] for day, _, _ in loop]
    assert spy.calls == [
        (train, rows if keep == "all" else arrivals)
        for (_, train, arrivals), rows in zip(loop, all_later, strict=True)
    ]

    def stored(query):
        return memory.sql(query, [row["run_id"]])

    refits = "select refit, refit_date, train_n, first_arrival from refits where run_id = ?"
    assert sorted(stored(refits).rows()) == [
        (index, day, len(train), all_later[index][0]) for index, (day, train, _) in enumerate(loop)
    ]
    scores = stored("from committed where run_id = ? order by pos")
    assert scores.select("pos", "refit").rows() == [
        (pos, index) for index, (_, _, arrivals) in enumerate(loop) for pos in arrivals
    ]
    n_predictions = stored("select count(*) from predictions where run_id = ?").item()
    assert n_predictions == sum(len(scored) for _, scored in spy.calls)
    mature = [pos for pos, time in enumerate(wall) if later(time, options["lag"]) <= wall[-1]]
    judged = scores.filter(pl.col("pos").is_in(mature))
    assert row["auc"] == pytest.approx(reportable_auc(judged["y"], judged["score"]), abs=1e-12)
    assert stored("from leakage_audit where run_id = ?").is_empty()


def test_a_calendar_lag_refits_monthly_from_thirty_defaults(memory):
    row = evaluate_one(predict, daily(), warehouse=memory)
    names = ("calendar_lag", "refit_every", "start", "k_refit", "min_defaults", "mode")
    assert [row[name] for name in names] == ["30d", "1mo", None, None, 30, "arrival"]
    assert row["refit_points"][0]["cum_defaults"] >= 30
    by_count = evaluate_one(predict, daily(), k_refit=40, warehouse=memory)
    assert (by_count["refit_every"], by_count["min_defaults"]) == (None, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"refit_every": "1mo", "k_refit": 5}, "give only one"),
        ({"train_window": "12mo", "k_refit": 5}, "give only one"),
        ({"refit_every": "1mo", "datasets": book()}, "needs a lag on the calendar"),
        ({"refit_every": "3m"}, "write refit_every='3mo'"),
        ({"refit_every": "0d"}, "whole days or months"),
        ({"refit_every": "12h"}, "whole days or months"),
        ({"refit_every": 3}, "refit_every must be a duration"),
        ({"train_window": "never"}, "train_window must be a duration"),
        ({"start": "2020-01-29"}, "1st to the 28th"),
        ({"start": "January"}, "start must be a day"),
    ],
)
def test_settings_that_make_no_calendar_are_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(predict, **{"datasets": daily(), **options}, warehouse=tmp_path / "w.duckdb")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("start", ["2020-02-01", "2030-01-01"])
def test_a_run_with_no_refit_says_why(memory, start):
    with pytest.warns(UserWarning, match="on no refit date .* 30 defaults"):
        row = evaluate_one(predict, daily(), refit_every="never", start=start, warehouse=memory)
    assert (row["status"], row["start"]) == ("too_short", date.fromisoformat(start))


@pytest.mark.parametrize("keep", ["all", "committed"])
@pytest.mark.parametrize("refit_every", ["1mo", "never"])
def test_a_score_that_depends_on_its_batch_is_caught(memory, keep, refit_every):
    def centred(X_train, y_train, X_test):
        return X_test["x"] - X_test["x"].mean()

    options = {"keep": keep, "refit_every": refit_every, "warehouse": memory}
    assert evaluate(centred, daily(), **options)["row_independent"].item() is False
    assert evaluate(predict, daily(), **options)["row_independent"].item() is True


@pytest.mark.parametrize(
    "fault",
    [
        "update _refits set train_until = train_until + interval 1 day where refit = 2",
        "update _refits set refit_date = refit_date + 1 where refit = 2",
    ],
)
def test_the_audit_finds_a_label_or_a_loan_on_the_wrong_side_of_a_refit_date(warehouse, fault):
    evaluate(predict, daily(), warehouse=warehouse)
    with warehouse.store.writing() as connection:
        connection.execute(fault)
    assert warehouse.sql("select distinct refit from leakage_audit").rows() == [(2,)]


def test_workers_and_dask_store_the_same_scores(memory):
    def scores(**where):
        # By value, so that no worker has to find the tests' modules.
        def model(X_train, y_train, X_test):
            return X_test["x"] * X_train["x"][y_train == 1].sum()

        run = evaluate(model, daily(), train_window="6mo", warehouse=memory, **where)["run_id"][0]
        query = "select refit, pos, score from predictions where run_id = ? order by all"
        return memory.sql(query, [run])

    here = scores()
    assert here["refit"].n_unique() > 5
    assert_frame_equal(scores(n_jobs=2), here)
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=2, set_as_default=False, **loopback) as client:
        assert_frame_equal(scores(client=client), here)
