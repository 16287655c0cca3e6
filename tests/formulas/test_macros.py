"""The macros on a table of one's own, against the definitions, SciPy and scikit-learn."""

import numpy as np
import pytest
from analyses import by_hand, watched
from analyses.by_hand import ROUNDINGS, book, close, macro, subset
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics


@ROUNDINGS
def test_validation_figures(digits):
    y, _, p, _ = book(2000)
    p = p.round(digits).clip(0.01, 0.99)
    expected = by_hand.validation(y, p, alpha=0.1)
    [row] = macro("from validate_by(loans, alpha := 0.1)", y=y, score=p).to_dicts()
    assert row == close({"key": 0, **expected})


def test_what_is_undefined_is_null():
    rows = macro(
        "from validate_by(loans) order by key",
        key=["half"] * 4 + ["infinite"] * 4 + ["one class"] * 2 + ["one default"] * 3,
        y=[0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 1],
        score=[0.5] * 4 + [-np.inf, 0.2, 0.3, np.inf, 0.1, 0.2, 0.1, 0.2, 0.3],
    ).to_dicts()
    interval = {"auc_se", "auc_low", "auc_high", "gini_low", "gini_high"}
    assert [{name for name, value in row.items() if value is None} for row in rows] == [
        {"spiegelhalter_z"},
        {"brier", "log_loss", "mean_pd", "spiegelhalter_z"},
        {"auc", "gini", "ks", "average_precision", *interval},
        interval,
    ]
    assert [(row["auc"], row["ks"]) for row in rows[:2]] == [(0.5, 0), (1, 1)]


@ROUNDINGS
def test_comparison_of_several_keys(digits):
    y, truth, a, b = book(12_000)
    key = np.arange(12_000) % 4
    a, b = np.where(key == 1, truth, a).round(digits), np.where(key == 2, truth, b).round(digits)
    order = np.random.default_rng(1).permutation(12_000)
    rows = macro(
        "from compare_by(loans, alpha := 0.1) order by key",
        key=key[order].astype(str),
        pos=order,
        y=y[order],
        score_a=a[order],
        score_b=b[order],
    )
    for k, row in enumerate(rows.to_dicts()):
        labels, p_a, p_b = y[key == k], a[key == k], b[key == k]
        expected = by_hand.paired_test(labels, p_a, p_b, alpha=0.1) | {
            "log_e_a": by_hand.log_e(labels, p_a, p_b),
            "log_e_b": by_hand.log_e(labels, p_b, p_a),
        }
        assert subset(row, expected) == close(expected)
    assert rows["p_holm"].to_list() == close(by_hand.holm(rows["p_value"].to_numpy()))
    assert rows["verdict"].to_list() == ["undecided", "a", "b", "undecided"]


SCORES = st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 1e-10, 0.5, np.inf])


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), SCORES, SCORES), min_size=4, max_size=30))
def test_delong_on_small_tables_full_of_ties(rows):
    y, a, b = map(np.array, zip(*rows, strict=True))
    y[:4] = [False, False, True, True]
    expected = by_hand.paired_test(y, a, b)
    [paired] = macro("from compare_by(loans)", y=y, score_a=a, score_b=b).to_dicts()
    assert subset(paired, expected) == close(expected)
    se = macro("from auc_se_by(loans)", y=y, score=a)["auc_se"].item()
    assert se == close(by_hand.standard_error(*by_hand.placements(y, a)))


def test_running_sums_keep_their_order_on_many_threads():
    y, _, a, b = book(300_000)
    order = np.random.default_rng(1).permutation(len(y))
    columns = {"pos": order, "y": y[order], "score_a": a[order], "score_b": b[order]}
    try:
        macro("set threads = 8; set preserve_insertion_order = false; select 1", y=[0])
        [row] = macro("from compare_by(loans)", **columns).to_dicts()
    finally:
        macro("reset threads; reset preserve_insertion_order; select 1", y=[0])
    assert row["auc_a"] == close(metrics.roc_auc_score(y, a))
    assert row["auc_b"] == close(metrics.roc_auc_score(y, b))
    d = (y - b) ** 2 - (y - a) ** 2
    stakes = np.clip((d.cumsum() - d) / ((d * d).cumsum() - d * d + 1), 0, 0.5)
    assert row["log_e_a"] == pytest.approx(np.log1p(stakes * d).sum(), rel=0, abs=1e-8)


def test_comparison_leaves_out_rows_that_lack_a_score():
    y, _, a, b = book(300)
    gaps = np.where(np.arange(300) % 3 == 0, np.nan, b)
    [row] = macro("from compare_by(loans)", y=y, score_a=a, score_b=gaps).to_dicts()
    kept = ~np.isnan(gaps)
    expected = by_hand.paired_test(y[kept], a[kept], b[kept])
    assert subset(row, expected) == close(expected)


def test_loans_may_share_a_pos():
    y, _, a, b = book(300)
    day = np.arange(300) // 50
    [row] = macro("from compare_by(loans)", pos=day, y=y, score_a=a, score_b=b).to_dicts()
    expected = by_hand.paired_test(y, a, b)
    assert subset(row, expected) == close(expected)


def test_holm_counts_only_the_keys_that_have_a_test():
    y, truth, a, _ = book(400)
    key = np.where(np.arange(400) < 300, 0, y + 1)
    rows = macro("from compare_by(loans) order by key", key=key, y=y, score_a=truth, score_b=a)
    assert rows["p_holm"].to_list() == [rows["p_value"][0], None, None]
    assert rows["verdict"].to_list()[1:] == [None, None]


def test_the_test_against_the_initial_auc():
    auc, se = np.array([0.7, 0.75, 0.8]), np.array([0.02, 0.01, 0.03])
    found = macro("select initial_auc_p_value(0.75, auc, se) from loans", auc=auc, se=se)
    assert found.to_series().to_list() == close(stats.norm.sf((0.75 - auc) / se))
    certain = macro("select initial_auc_p_value(0.75, auc, 0) from loans", auc=[*auc, None])
    assert certain.to_series().to_list() == [0, 0.5, 1, None]


@ROUNDINGS
def test_stability(digits):
    y, p, _, _ = book(1203)
    window = np.arange(1203) // 401
    p = np.where(window == 2, p**0.2, p).round(digits)
    query = "from stability_by(loans) order by window_start"
    rows = macro(query, y=y, score=p, window_start=window).to_dicts()
    assert [row["n"] for row in rows] == [401] * 3
    for row in rows:
        labels, scores = y[window == row["window_start"]], p[window == row["window_start"]]
        shift = watched.psi(p[window == 0], scores)
        expected = {
            "auc": metrics.roc_auc_score(labels, scores),
            "auc_se": by_hand.standard_error(*by_hand.placements(labels, scores)),
            "default_rate": labels.mean(),
            "mean_pd": scores.mean(),
            **subset(shift, ["psi", "p_value", "n_empty_bins"]),
        }
        assert subset(row, expected) == close(expected)
    assert rows[0]["psi"] == 0
    assert rows[2]["n_empty_bins"] > 0


def test_a_window_with_one_class_or_an_infinite_score():
    rows = macro(
        "from stability_by(loans) order by window_start",
        window_start=[0, 0, 1, 1],
        y=[0, 1, 0, 0],
        score=[-np.inf, np.inf, 0.1, 0.2],
    )
    assert rows.select("auc", "mean_pd").rows() == [(1, None), (None, None)]
    assert rows["psi"].is_finite().all()


@pytest.mark.parametrize(
    "call",
    [
        "_validate_by(loans, 0.05, true)",
        "_paired_by(loans, true)",
        "_calibration_by(loans, 3, null, true, null)",
        "_bin_figures(loans, true, null)",
        "_cutoffs_by(loans, [0.5], true)",
        "brier_bets(loans)",
    ],
)
def test_other_columns_change_nothing(call):
    y, _, a, b = book(100)
    amounts = dict.fromkeys(["weight", "exposure", "loss"], by_hand.exposures(100))
    columns = {"y": y, "score": a, "score_a": a, "score_b": b, "bin": 1, "may_bet": True, **amounts}
    others = dict.fromkeys(["id", "side", "mass", "square", "n", "d", "pd", "total"], None)
    plain, crowded = (macro(f"from {call} order by all", **columns, **x) for x in ({}, others))
    assert_frame_equal(plain, crowded)


def test_a_table_that_changes_with_each_reading_is_read_once():
    query = """
        create temp view drawn as from loans where random() < 0.5;
        select auc from auc_by(drawn) union all select auc from validate_by(drawn)
    """
    assert macro(query, y=[0, 1] * 500, score=0.5)["auc"].to_list() == [0.5, 0.5]
