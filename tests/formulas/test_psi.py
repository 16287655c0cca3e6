"""The PSI's bins and Fisher's test, on tables of one's own."""

import numpy as np
import pytest
from analyses import watched
from analyses.by_hand import close, macro, subset
from scipy import stats

from pamir_sql import engine

FIGURES = ["psi", "p_value", "n_empty_bins"]


def shifted(random, n):
    """Numbers with some mix of a continuum, a few levels and one or two heavy values."""
    values = random.normal(random.normal(0, 0.3), 1, n) * random.choice([1, 3, 4, 100])
    values = np.where(random.random(n) < random.choice([0, 0.1, 0.5]), 0, values)
    return values.clip(max=random.choice([1, np.inf])).round(random.choice([0, 0, 6]))


def psi_of(first, later):
    sizes = [len(first), len(later)]
    scores, windows = np.concatenate([first, later]), np.repeat([0, 1], sizes)
    query = "from stability_by(loans) order by window_start"
    return macro(query, y=np.full(sum(sizes), np.nan), score=scores, window_start=windows)["psi"][1]


def test_the_bins_of_any_numbers():
    random = np.random.default_rng(0)
    pairs = [[shifted(random, n), shifted(random, n)] for n in [1, 7, 20, 40, 50, 300] * 15]
    rows = macro(
        "from stability_by(loans) where window_start = 1 order by key",
        key=np.repeat(range(len(pairs)), [2 * len(first) for first, _ in pairs]),
        window_start=np.concatenate([np.repeat([0, 1], len(first)) for first, _ in pairs]),
        score=np.concatenate([side for pair in pairs for side in pair]),
        y=0,
    )
    for row, pair in zip(rows.to_dicts(), pairs, strict=True):
        assert subset(row, FIGURES) == close(subset(watched.psi(*pair), FIGURES))


def test_two_levels_that_trade_places():
    first, later = np.repeat([0.0, 1.0], [500, 9500]), np.repeat([0.0, 1.0], [9000, 1000])
    assert psi_of(first, later) == pytest.approx(0.85 * np.log(18 * 9.5), abs=0.01)


def test_a_first_window_of_one_loan_is_not_the_whole_reference():
    sizes = [1, 600, 600, 600, 2000]
    rows = macro(
        "from stability_by(loans) order by window_start",
        window_start=np.repeat(range(5), sizes),
        score=np.random.default_rng(0).random(sum(sizes)),
        y=0,
    )
    assert rows["is_reference"].to_list() == [True, True, True, False, False]
    assert rows["psi"][-1] < 0.02


def test_fishers_test():
    cases = [(10, 0, 10, 0), (5, 5, 5, 5), (5, 5, 9, 0), (2000, 100, 4000, 100), (60, 1, 9000, 900)]
    cases += [(50_000, 5150, 200_000, 20_000), (50_000, 10, 200_000, 20_000), (500, 400, 900, 20)]
    with engine.scratch() as connection:
        for n, defaults, m, usual in cases:
            query = "select fisher_p_value(?, ?, ?, ?)"
            [found] = connection.execute(query, [n, defaults, m, usual]).fetchone()
            expected = stats.hypergeom.sf(defaults - 1, n + m, defaults + usual, n)
            assert found == pytest.approx(expected, rel=1e-7, abs=0)
