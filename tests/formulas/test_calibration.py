import duckdb
import numpy as np
import pytest
from analyses import by_hand
from analyses.by_hand import ROUNDINGS, book, close, exposures, macro, subset


@ROUNDINGS
@pytest.mark.parametrize("weighted", [False, True])
def test_calibration_in_equal_bins(digits, weighted):
    y, p, _, _ = book(9000)
    key, p, weight = np.arange(9000) % 2, p.round(digits), exposures(9000)
    query = f"from _calibration_by(loans, 8, null, {weighted}, 0.04) order by key, bin"
    rows = macro(query, key=key, y=y, score=p, weight=weight)
    assert rows["n"].sum() == 9000
    for row in rows.to_dicts():
        of_key = np.flatnonzero(key == row["key"])
        part = of_key[by_hand.equal_bins(p[of_key], 8) == row["bin"]]
        expected = by_hand.bin_figures(y[part], p[part], weight[part] if weighted else None)
        assert subset(row, expected) == close(expected)
        correlated = by_hand.vasicek_p_value(p[part].mean(), len(part), y[part].sum(), 0.04)
        assert row["p_correlated"] == close(correlated)


@pytest.mark.parametrize(("centre", "spread"), [(0, 3), (700, 50), (0.5, 1e-9), (0, 1e300)])
def test_equal_bins_on_any_scale(centre, spread):
    score = np.r_[np.random.default_rng(0).normal(centre, spread, 3000), -np.inf, np.inf, 0, -0.0]
    rows = macro("from calibration_by(loans, bins := 7) order by bin", y=0, score=score)
    bins = by_hand.equal_bins(score, 7)
    parts = [score[bins == number] for number in range(1, 8)]
    assert rows.select("score_low", "score_high", "n").rows() == [
        (part.min(), part.max(), len(part)) for part in parts
    ]
    assert rows.select("mean_pd", "p_value", "p_correlated").unique().rows() == [(None,) * 3]


def test_calibration_never_splits_tied_scores():
    score = [0.1] * 70 + [0.2] * 4 + [0.3] * 4 + [0.4] * 22
    rows = macro("from calibration_by(loans) order by bin", y=[0, 1] * 50, score=score)
    assert rows.select("bin", "n").rows() == [(1, 70), (2, 8), (3, 22)]


@pytest.mark.parametrize("edges", [[0.1, 0.2, 0.5], [0, 0.1, 0.2, 0.5, 1]])
def test_a_score_on_an_edge_is_in_the_grade_above(edges):
    query = f"from calibration_by(loans, edges := {edges}) order by bin"
    rows = macro(query, y=[0, 0, 0, 1, 1], score=[0.0, 0.05, 0.1, 0.5, 1.0])
    assert rows.select("bin", "n").rows() == [(1, 2), (2, 1), (4, 2)]


def test_a_float32_is_on_its_edge():
    edges = [0.01, 0.03, 0.07, 0.1]
    for score in (np.float32(edges), np.float32(edges).astype(float)):
        rows = macro(f"from calibration_by(loans, edges := {edges}) order by bin", y=0, score=score)
        assert rows["bin"].to_list() == [2, 3, 4, 5]


def test_edges_may_be_points():
    query = "from calibration_by(loans, edges := [0, 600, 700]) order by bin"
    rows = macro(query, y=0, score=[-5, 0, 599, 600, 700, 800])
    assert rows.select("bin", "n").rows() == [(1, 1), (2, 2), (3, 1), (4, 2)]


def test_bins_of_the_callers_own():
    y, p, _, _ = book(600)
    grades, weight = np.array(["A", "B", None] * 200), exposures(600)
    columns = {"bin": grades.tolist(), "y": y, "score": p, "weight": weight}
    rows = macro("from _bin_figures(loans, true, null) order by bin", **columns)
    assert rows["bin"].to_list() == ["A", "B", None]
    for row in rows.to_dicts():
        part = grades == row["bin"]
        expected = by_hand.bin_figures(y[part], p[part], weight[part]) | {"p_correlated": None}
        assert subset(row, expected) == close(expected)


@pytest.mark.parametrize("name", ["calibration_by", "gains_by"])
def test_there_must_be_a_bin(name):
    with pytest.raises(duckdb.InvalidInputException, match="bins must be at least 1"):
        macro(f"from {name}(loans, bins := 0)", y=[0, 1], score=[0.1, 0.2])
