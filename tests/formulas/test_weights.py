"""The private macros that weigh loans, against every pair of loans and scikit-learn."""

import numpy as np
import pytest
from analyses import by_hand
from analyses.by_hand import ROUNDINGS, book, close, exposures, macro, subset
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

PAIRED = """
    with pairs as (select *, 0 as family from _paired_by(loans, {}))
    from _with_verdicts(pairs, 0.05) order by key
"""
KEYS = np.array([-5, 3, 2**40])


def keyed_book(digits):
    """Three keys, whose amounts are of very different sizes."""
    y, _, a, b = book(1800)
    key, weight = np.resize(KEYS, 1800), exposures(1800) * np.resize([1e12, 1e-9, 1], 1800)
    return key, y, a.round(digits), b.round(digits), weight


@ROUNDINGS
def test_weighted_validation(digits):
    key, y, p, _, weight = keyed_book(digits)
    columns = {"key": key, "y": y, "score": p, "weight": weight}
    rows = macro("from _validate_by(loans, 0.1, true) order by key", **columns)
    for value, row in zip(KEYS, rows.to_dicts(), strict=True):
        part = key == value
        assert row == close(
            {"key": value} | by_hand.validation(y[part], p[part], 0.1, weight[part])
        )
    ranking = macro("from _ranking_by(loans, true) order by key", **columns)
    assert ranking.columns == ["key", "n", "n_defaults", "effective_defaults", "auc", "auc_se"]
    np.testing.assert_allclose(ranking, rows.select(ranking.columns), rtol=1e-12)


@ROUNDINGS
def test_weighted_comparison(digits):
    key, y, a, b, weight = keyed_book(digits)
    columns = {"key": key, "y": y, "score_a": a, "score_b": b, "weight": weight}
    rows = macro(PAIRED.format(True), may_bet=key != 3, **columns)
    for value, row in zip(KEYS, rows.to_dicts(), strict=True):
        part = key == value
        of_defaults = weight[part & (y == 1)]
        expected = by_hand.paired_test(y[part], a[part], b[part], weight=weight[part]) | {
            "effective_defaults": of_defaults.sum() ** 2 / (of_defaults**2).sum(),
            "log_e_a": None if value == 3 else by_hand.log_e(y[part], a[part], b[part]),
        }
        assert subset(row, expected) == close(expected)


@pytest.mark.parametrize("query", ["from _validate_by(loans, 0.05, {}) order by key", PAIRED])
def test_equal_weights_give_the_unweighted_figures(query):
    key, y, a, b, weight = keyed_book(digits=2)
    columns = {"key": key, "y": y, "score": a, "score_a": a, "score_b": b, "may_bet": True}
    equal = macro(query.format(True), weight=0.37, **columns).to_dicts()
    ignored = macro(query.format(False), weight=weight, **columns).to_dicts()
    for weighted, plain in zip(equal, ignored, strict=True):
        assert plain["effective_defaults"] is None
        assert weighted == close(plain | {"effective_defaults": plain["n_defaults"]})


@pytest.mark.parametrize("weightless", [0, 1])
def test_a_class_without_weight_has_no_figures_and_spoils_no_other_key(weightless):
    key, y, a, b, weight = keyed_book(digits=2)
    weight[(key == 3) & (y == weightless)] = 0
    columns = {"key": key, "y": y, "score": a, "score_a": a, "score_b": b, "weight": weight}
    rows = macro("from _validate_by(loans, 0.05, true) order by key", **columns)
    pairs = macro(PAIRED.format(True), may_bet=True, **columns)
    assert rows.select("auc", "auc_se", "ks", "average_precision").row(1) == (None,) * 4
    assert pairs.select("auc_a", "auc_b", "se", "p_value", "verdict").row(1) == (None,) * 5
    for place in (0, 2):
        part = key == KEYS[place]
        expected = by_hand.validation(y[part], a[part], weight=weight[part])
        assert subset(rows.row(place, named=True), expected) == close(expected)
        assert pairs["auc_a"][place] == close(expected["auc"])


def test_the_same_ranking_under_weights_is_no_evidence():
    key, y, a, _, weight = keyed_book(digits=1)
    columns = {"key": key, "y": y, "score_a": a, "score_b": 3 * a, "weight": weight}
    rows = macro(PAIRED.format(True), may_bet=False, **columns)
    assert rows.select("p_value", "verdict").rows() == [(1, "undecided")] * 3


LOANS = st.tuples(
    st.sampled_from(["a", "b", None]),
    st.booleans(),
    st.sampled_from([-1.0, -0.0, 0.0, 1e-10, 0.5, 7.0]),
    st.sampled_from([0.0, 0.1, 1.0, 3.7, 1e4]),
)


@settings(max_examples=25)
@given(st.lists(LOANS, max_size=40))
def test_the_weighted_auc_on_small_tables_full_of_ties(rows):
    rows += [(key, y, 0.5, 1.0) for key in ("a", "b", None) for y in (False, True)]
    key, y, score, weight = map(np.array, zip(*rows, strict=True))
    found = macro("from weighted_auc_by(loans)", key=key.tolist(), y=y, score=score, weight=weight)
    assert found.height == 3
    for value, _, _, auc in found.rows():
        part = key == value
        assert auc == close(roc_auc_score(y[part], score[part], sample_weight=weight[part]))


def test_weighted_sums_keep_their_order_on_many_threads():
    y, _, a, b = book(300_000)
    key, weight = np.arange(300_000) % 3, exposures(300_000)
    columns = {"key": key, "y": y, "score": a, "score_a": a, "score_b": b, "weight": weight}
    try:
        macro("set threads = 8; set preserve_insertion_order = false; select 1", y=[0])
        ranking = macro("from _validate_by(loans, 0.05, true) where key = 1", **columns)
        pairs = macro("from _paired_by(loans, true) where key = 1", may_bet=False, **columns)
    finally:
        macro("reset threads; reset preserve_insertion_order; select 1", y=[0])
    y, a, b, weight = (column[key == 1] for column in (y, a, b, weight))
    assert ranking["auc"].item() == close(roc_auc_score(y, a, sample_weight=weight))
    assert ranking["average_precision"].item() == close(
        average_precision_score(y, a, sample_weight=weight)
    )
    assert pairs["auc_b"].item() == close(roc_auc_score(y, b, sample_weight=weight))
