import duckdb
import numpy as np
import pytest
from analyses import by_hand
from analyses.by_hand import ROUNDINGS, book, exposures, macro, subset

APPROVALS = [0.001, 0.5, 0.55, 0.551, 0.9, 1.0]
WEIGHTS = pytest.mark.parametrize("weighted", [False, True])


def lent(digits):
    y, _, a, b = book(2000)
    exposure = exposures(2000)
    scores = {"score_a": a.round(digits), "score_b": (100 * b - 700).round(digits - 1)}
    amounts = {"weight": exposure, "exposure": exposure, "loss": 0.4 * y * exposure}
    return {"key": np.arange(2000) % 2, "y": y, **scores, **amounts}


@ROUNDINGS
@WEIGHTS
def test_two_scores_and_their_swap_set(digits, weighted):
    loans = lent(digits)
    rows = macro(f"from _compare_cutoffs_by(loans, {APPROVALS}, {weighted}) order by all", **loans)
    assert rows["approval"].to_list() == APPROVALS * 2
    for row in rows.to_dicts():
        _, y, a, b, _, exposure, loss = (x[loans["key"] == row["key"]] for x in loans.values())
        weight = exposure if weighted else np.ones(len(y))
        expected = {
            f"{name}_{side}": figure
            for side, score in (("a", a), ("b", b))
            for name, figure in by_hand.cutoffs(
                y, score, row["approval"], weight, exposure, loss
            ).items()
        }
        part_a, part_b = (by_hand.approved_parts(x, row["approval"], weight) for x in (a, b))
        expected |= {
            "defaults_saved": (part_b - part_a) @ y,
            "loss_saved": (part_b - part_a) @ loss,
        }
        for way, more in (("in", part_a - part_b), ("out", part_b - part_a)):
            swapped = more.clip(0)
            expected[f"n_swapped_{way}"] = swapped.sum()
            expected[f"default_rate_swapped_{way}"] = (
                np.average(y, weights=swapped * weight) if swapped @ weight > 1e-6 else None
            )
        assert subset(row, expected) == pytest.approx(expected, abs=1e-6)


@ROUNDINGS
@WEIGHTS
@pytest.mark.parametrize("scale", [1, 1000])
def test_the_same_ranking_swaps_nothing(digits, weighted, scale):
    loans = lent(digits)
    loans["score_b"] = scale * loans["score_a"]
    rows = macro(f"from _compare_cutoffs_by(loans, {APPROVALS}, {weighted})", **loans)
    swaps = rows.select("^.*_saved$", "^n_swapped.*$", "^default_rate_swapped.*$")
    assert swaps.unique().rows() == [(0, 0, 0, 0, None, None)]


def test_ties_at_the_cutoff_are_approved_in_part():
    [row] = macro(
        "from cutoffs_by(loans, approval := [0.5])",
        y=[0, 1, 1, 0, 0, 1, None, 1],
        score=np.array([1, 2, 2, 2, 2, 3, 0, np.nan]),
        exposure=[10, 10, 20, 30, 40, 50, 60, 70],
        loss=[None, 4, 8, None, None, 9, 1, 1],
    ).rows()
    assert row == pytest.approx((0, 0.5, 2, 3, 1, 1 / 3, 60, 6))


def test_a_share_that_ends_between_two_loans_needs_no_amounts():
    rows = macro("from cutoffs_by(loans) order by approval", y=0, score=range(1, 101))
    assert rows["cutoff"].to_list() == rows["n_approved"].to_list() == list(range(50, 100, 5))
    assert rows.select("exposure", "loss").unique().rows() == [(None, None)]


def test_only_loans_with_both_scores_are_compared():
    [row] = macro(
        "from compare_cutoffs_by(loans, approval := [0.5])",
        y=[0, 1, 1],
        score_a=[1, 2, 0],
        score_b=[2, 1, None],
    ).to_dicts()
    expected = {"defaults_saved": 1, "n_swapped_in": 1, "default_rate_swapped_out": 1}
    assert subset(row, expected) == expected


@pytest.mark.parametrize("share", ["0", "80", "null"])
def test_an_approval_must_be_a_share(share):
    with pytest.raises(duckdb.InvalidInputException, match="approval must be a share"):
        macro(f"from cutoffs_by(loans, approval := [0.5, {share}])", y=[0, 1], score=[1, 2])
