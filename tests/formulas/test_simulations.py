"""The intervals and the evidence keep their promises over many seeded trials."""

import numpy as np
import pytest
from analyses.by_hand import book, macro
from scipy import stats


def test_the_95_percent_interval_covers_the_true_auc():
    trials, n, shift = 1500, 500, 1.0
    random = np.random.default_rng(0)
    y = (random.random(trials * n) < 0.2).astype(np.int8)
    score = random.normal(shift * y)
    rows = macro("from validate_by(loans)", key=np.arange(trials * n) // n, y=y, score=score)
    truth = float(stats.norm.cdf(shift / np.sqrt(2)))
    assert 0.93 <= ((rows["auc_low"] <= truth) & (truth <= rows["auc_high"])).mean() <= 0.97


def test_the_weighted_interval_covers_the_true_auc_with_100_defaults():
    trials, n, shift = 1000, 600, 1.0
    random = np.random.default_rng(0)
    place = np.arange(trials * n)
    y = (place % n < 100).astype(np.int8)
    columns = {"score": random.normal(shift * y), "weight": random.lognormal(0, 1, trials * n)}
    rows = macro("from _validate_by(loans, 0.05, true)", key=place // n, y=y, **columns)
    truth = float(stats.norm.cdf(shift / np.sqrt(2)))
    assert 0.90 <= ((rows["auc_low"] <= truth) & (truth <= rows["auc_high"])).mean() <= 0.97


@pytest.fixture(scope="module")
def equally_good():
    trials, n = 600, 1000
    y, _, a, b = book(trials * n, mean=-1)
    return {"key": np.arange(trials * n) // n, "y": y, "score_a": a, "score_b": b}


def test_looking_after_every_outcome_keeps_the_level(equally_good):
    peaks = macro(
        """
        select max(a) as a, max(b) as b
        from (
            select key, sum(gain_a) over w as a, sum(gain_b) over w as b from brier_bets(loans)
            window w as (partition by key order by pos rows unbounded preceding)
        )
        group by key
        """,
        **equally_good,
    )
    for side in peaks:
        for alpha in (0.01, 0.05, 0.2):
            assert (side >= np.log(1 / alpha)).mean() <= alpha
        assert (side >= np.log(1 / 0.2)).any()


def test_the_paired_test_keeps_its_level(equally_good):
    p_values = macro("from compare_by(loans)", **equally_good)["p_value"]
    assert 0.03 <= (p_values < 0.05).mean() <= 0.07


def test_true_probabilities_beat_always_saying_zero_when_defaults_are_rare():
    y, truth, _, _ = book(50_000, mean=-4.37)
    assert y.mean() == pytest.approx(0.02, abs=0.002)
    [row] = macro("from compare_by(loans)", y=y, score_a=truth, score_b=0 * truth).to_dicts()
    assert row["log_e_a"] > np.log(1 / 0.05) > row["log_e_b"]
