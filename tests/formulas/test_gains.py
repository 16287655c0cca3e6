import numpy as np
import pytest
from analyses import by_hand
from analyses.by_hand import ROUNDINGS, book, close, exposures, macro, subset
from sklearn.metrics import roc_auc_score


@ROUNDINGS
@pytest.mark.parametrize("weighted", [False, True])
def test_gains(digits, weighted):
    y, p, _, _ = book(3000)
    p, exposure = p.round(digits), exposures(3000)
    query = f"from _gains_by(loans, 20, {weighted}) order by bin"
    rows = macro(query, y=y, score=p, weight=exposure)
    weight, bins = exposure if weighted else np.ones(3000), by_hand.equal_bins(p, 20)
    bins = bins.max() + 1 - bins
    assert rows["bin"].to_list() == sorted(set(bins))
    overall = np.average(y, weights=weight)
    for row in rows.to_dicts():
        own, upto = bins == row["bin"], bins <= row["bin"]
        expected = by_hand.bin_figures(y[own], p[own], weight[own])
        del expected["mean_pd"], expected["p_value"]
        expected |= {
            "lift": expected["default_rate"] / overall,
            "cum_loans": np.average(upto, weights=weight),
            "cum_defaults": np.average(upto, weights=weight * y),
            "cum_repaid": np.average(upto, weights=weight * (1 - y)),
            "cum_lift": np.average(y[upto], weights=weight[upto]) / overall,
        }
        assert subset(row, expected) == close(expected)
    assert rows.select("^cum_.*$").row(-1) == (1, 1, 1, 1)


def test_a_bin_for_each_score_traces_the_roc_curve():
    y, p, _, _ = book(500)
    rows = macro("from gains_by(loans, bins := 500) order by bin", y=y, score=p.round(2))
    false_rate, true_rate = (np.r_[0, rows[name]] for name in ("cum_repaid", "cum_defaults"))
    area = np.diff(false_rate) @ (true_rate[1:] + true_rate[:-1]) / 2
    assert area == close(roc_auc_score(y, p.round(2)))


def test_gains_without_a_default():
    rows = macro("from gains_by(loans) order by bin", y=0, score=[1, 2])
    assert rows.select("lift", "^cum_.*$").rows() == [
        (None, 0.5, None, 0.5, None),
        (None, 1, None, 1, None),
    ]
