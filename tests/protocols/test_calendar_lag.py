from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from protocols.walk_forward import daily, dated, later
from support import book, predict, reportable_auc

from pamir_sql import evaluate, evaluate_iid_one, evaluate_one

pytestmark = pytest.mark.filterwarnings("ignore:.* has no AUC")


def naive_calendar(times, y, lag, k_refit, min_defaults):
    """Loan by loan: take in the labels that are due, in order, and score with the latest refit."""
    known, defaults_at_last_refit, train_n, judged_by = 0, 0, None, {}
    # The order of the loans of one moment must not matter, so the repaid are counted first.
    y = np.array([label for _, label in sorted(zip(times, y, strict=True))])
    for pos, now in enumerate(times):
        while later(times[known], lag) < now:
            known += 1
            d = int(y[:known].sum())
            is_due = d - defaults_at_last_refit >= k_refit or (not train_n and d == min_defaults)
            if is_due and min(d, known - d) >= min_defaults:
                defaults_at_last_refit = d
                train_n = sum(time <= times[known - 1] for time in times)
        if train_n:
            judged_by[pos] = train_n
    return judged_by


@settings(max_examples=20)
@given(
    seed=st.integers(0, 10_000),
    zone=st.sampled_from([None, "UTC", "Europe/Berlin", "America/Sao_Paulo", "Pacific/Auckland"]),
    lag=st.sampled_from(["1mo", "3mo", "7d", "30d"]),
    hours=st.booleans(),
    k_refit=st.integers(1, 6),
    min_defaults=st.integers(1, 3),
)
def test_no_score_uses_a_label_that_was_not_yet_known(memory, seed, zone, hours, **options):
    rng = np.random.default_rng(seed)
    days = np.cumsum(rng.choice([0, 0, 0, 1, 1, 2, 25], 160))
    offsets = np.sort(days * 24 + hours * rng.integers(0, 24, 160))
    times = [datetime(2018, 1, 27, tzinfo=UTC) + timedelta(hours=int(h)) for h in offsets]
    times = [t.astimezone(ZoneInfo(zone)) if zone else t.replace(tzinfo=None) for t in times]
    dataset, lag = dated(times, options["lag"], seed), options["lag"]

    row = evaluate_one(predict, dataset, warehouse=memory, on_error="raise", **options)
    scores = memory.sql("from committed where run_id = ? order by pos", [row["run_id"]])
    expected = naive_calendar(times, dataset.y, **options)
    assert dict(scores.select("pos", "train_n").rows()) == expected
    assert row["n_calls"] == len(set(expected.values()))
    for pos, train_n in expected.items():
        assert all(later(time, lag) < times[pos] for time in times[:train_n])
    mature = [pos for pos, time in enumerate(times) if later(time, lag) <= times[-1]]
    resolved = scores.filter(pl.col("pos").is_in(mature))
    assert row["auc"] == pytest.approx(reportable_auc(resolved["y"], resolved["score"]), abs=1e-12)
    assert (row["mode"], row["auc_final"], row["calendar_lag"]) == ("arrival", None, lag)
    assert memory.sql("from leakage_audit where run_id = ?", [row["run_id"]]).is_empty()


@pytest.mark.parametrize("lag", ["100d", timedelta(days=100)])
def test_one_loan_a_day_makes_days_and_rows_the_same(memory, lag):
    by_rows = evaluate_one(predict, book(500), lag=100, mode="arrival", warehouse=memory)
    assert (
        evaluate_one(predict, daily(), lag=lag, k_refit=10, warehouse=memory)["auc"]
        == by_rows["auc"]
    )


@pytest.mark.parametrize(
    ("dataset", "lag", "message"),
    [
        (daily(), 1000, "pass lag='30d' or longer"),
        (daily(), "29d", "shorter than the horizon"),
        (daily(), "1mo", "shorter than the horizon"),
        (daily(horizon=None), "30d", "horizon='30d' with outcome_time=.*horizon= alone"),
        (book(), "30d", "needs time="),
    ],
)
def test_a_lag_that_would_leak_is_refused(tmp_path, dataset, lag, message):
    with pytest.raises(ValueError, match=message):
        evaluate(predict, dataset, lag=lag, warehouse=tmp_path / "w.duckdb")
    assert not list(tmp_path.iterdir())


def test_iid_leaves_out_the_loans_whose_window_is_still_open(memory):
    row = evaluate_iid_one(predict, daily(), warehouse=memory)
    assert row["aucs"] == evaluate_iid_one(predict, book(500).head(470), warehouse=memory)["aucs"]
