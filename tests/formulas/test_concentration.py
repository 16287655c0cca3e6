import duckdb
import numpy as np
import pytest
from analyses import by_hand
from analyses.by_hand import close, exposures, macro


@pytest.mark.parametrize(("given", "n_grades"), [("null", 4), ("7", 7)])
def test_each_key_is_judged_on_the_whole_scale(given, n_grades):
    grade = np.random.default_rng(0).choice(list("ABCD"), 500, p=[0.1, 0.5, 0.3, 0.1])
    key, exposure = (grade != "D") & (np.arange(500) < 200), exposures(500)
    query = f"from concentration_by(loans, n_grades := {given}) order by key"
    rows = macro(query, key=key, grade=grade, exposure=exposure)
    for value, row in zip((False, True), rows.rows(), strict=True):
        part = key == value
        indexes = (by_hand.herfindahl(grade[part], x[part], n_grades) for x in (part, exposure))
        assert row[1:] == close((part.sum(), n_grades, *indexes))


@pytest.mark.parametrize(
    ("grade", "n_grades", "index"),
    [([1, 2, 3, None], 3, 0), ([1, 1, 1], 5, 1), ([1, 1, 1], 1, None)],
)
def test_the_ends_of_the_index(grade, n_grades, index):
    [row] = macro(f"from concentration_by(loans, n_grades := {n_grades})", grade=grade).rows()
    assert row == close((0, 3, n_grades, index, None))


def test_a_scale_too_small_for_its_grades_is_refused():
    with pytest.raises(duckdb.InvalidInputException, match="3 grades occur, but the scale has 2"):
        macro("from concentration_by(loans, n_grades := 2)", grade=[1, 2, 3])
