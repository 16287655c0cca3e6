"""Grades, gains and cut-offs of stored runs, against plain computations."""

import json

import numpy as np
import polars as pl
import pytest
from analyses import by_hand, lender
from analyses.by_hand import close, subset
from oldest_duckdb import assert_same_in_duckdb_1_4
from scipy import stats
from sklearn import metrics

from pamir_sql import Warehouse, cli

SCALE = ["AAA", "AA", "A", "NA", "B", "C", "D", "unused"]
TABLE = lender.export(3).with_columns(
    points=(70 - 6 * pl.col("x")).round() * 10,
    grade=pl.sum_horizontal(
        pl.col("a") > edge for edge in (0.03, 0.1, 0.2, 0.3, 0.5, 0.7)
    ).replace_strict(dict(enumerate(SCALE))),
    rating=pl.when(pl.col("a") > 0.4).then(pl.lit("B")).when(pl.col("a") > 0.1).then(pl.lit("BB")),
    single=pl.col("a").cast(pl.Float32),
)
[ROWS] = lender.judged(TABLE, lender.last_day(TABLE)).values()


@pytest.fixture(scope="module")
def wh(tmp_path_factory):
    wh = Warehouse(tmp_path_factory.mktemp("deciding") / "cards.duckdb")
    book = lender.as_book(TABLE, attributes=["region", "rating", "grade"])
    kinds = {"a": "probability", "single": "probability", "points": "points"}
    for name, kind in kinds.items():
        wh.import_scores(TABLE, name=name, score=name, dataset=book, id="loan", kind=kind)
    wh.import_scores(TABLE, name="letters", score="grade", dataset=book, id="loan", grades=SCALE)
    return wh


def plain_cutoffs(rows, score, approval):
    columns = (rows[name].to_numpy() for name in ("y", "weight", "amount", "lost"))
    y, weight, exposure, lost = columns
    return by_hand.cutoffs(y, score, approval, weight, exposure, lost * y)


@pytest.mark.parametrize("weighted", [False, True])
def test_cutoffs_by_segment_with_ties_and_points(wh, weighted):
    segments = lender.judged(TABLE, lender.last_day(TABLE), by=["region"], weighted=weighted)
    figures = wh.cutoffs("a", "points", approval=[0.55, 0.9], by="region", weighted=weighted)
    assert figures.height == 6
    for row in figures.to_dicts():
        rows = segments[(row["region"],)]
        a = plain_cutoffs(rows, rows["a"].to_numpy(), row["approval"])
        b = plain_cutoffs(rows, -rows["points"].to_numpy(), row["approval"])
        b["cutoff"] = -b["cutoff"]
        expected = {f"{name}_a": value for name, value in a.items()}
        expected |= {f"{name}_b": value for name, value in b.items()}
        expected["defaults_saved"] = b["n_defaults"] - a["n_defaults"]
        expected["loss_saved"] = b["loss"] - a["loss"]
        assert subset(row, expected) == pytest.approx(expected, rel=1e-9, abs=1e-7)


def test_one_runs_cutoff_is_in_its_own_units(wh):
    expected = plain_cutoffs(ROWS, -ROWS["points"].to_numpy(), 0.8)
    expected["cutoff"] = -expected["cutoff"]
    assert subset(wh.cutoffs("points", approval=0.8).row(0, named=True), expected) == pytest.approx(
        expected
    )
    place = plain_cutoffs(ROWS, np.array([SCALE.index(g) for g in ROWS["grade"]]), 0.8)["cutoff"]
    assert wh.cutoffs("letters", approval=0.8)["cutoff"].item() == SCALE[place]


def test_a_run_against_itself_swaps_nothing(wh):
    figures = wh.sql("from cutoffs('points', 'points')")
    assert figures.height == 10
    nothing = ("n_swapped_in", "n_swapped_out", "defaults_saved", "loss_saved")
    assert figures.select(nothing).unique().rows() == [(0, 0, 0, 0)]


def test_gains_trace_the_roc_curve_from_the_lowest_points(wh):
    gains = wh.gains("points", bins=1000)
    repaid, defaults, _ = metrics.roc_curve(ROWS["y"], -ROWS["points"], drop_intermediate=False)
    assert gains["cum_repaid"].to_list() == close(repaid[1:].tolist())
    assert gains["cum_defaults"].to_list() == close(defaults[1:].tolist())
    assert gains["score_low"].to_list() == ROWS["points"].unique().sort().to_list()


def test_each_letter_grade_is_its_own_bin(wh):
    counts = ROWS.group_by("grade").agg(n=pl.len(), n_defaults=pl.sum("y")).rows()
    expected = sorted((SCALE.index(grade) + 1, grade, *rest) for grade, *rest in counts)
    assert len(expected) == 7
    assert wh.calibration("letters").select("bin", "grade", "n", "n_defaults").rows() == expected


def test_an_ordered_categorical_is_a_scale(memory):
    table = TABLE.with_columns(
        pl.col("grade").replace("NA", "A-").cast(pl.Enum([*SCALE[:3], "A-", *SCALE[4:]]))
    )
    memory.import_scores(table, name="enum", score="grade", dataset="cards", target="bad")
    assert memory.calibration("enum")["grade"].to_list() == [*SCALE[:3], "A-", *SCALE[4:7]]
    with pytest.raises(ValueError, match="'AAA', which is not one of the grades"):
        memory.import_scores(
            TABLE.filter(grade="AAA").vstack(TABLE),
            name="e",
            score="grade",
            dataset="cards",
            target="bad",
            grades=SCALE[1:],
        )


def test_an_attribute_gives_the_grades_safest_first(wh):
    figures = wh.calibration("a", grades="rating", correlation=0.04)
    assert figures.select("bin", "grade").rows() == [(1, "BB"), (2, "B"), (3, None)]
    for row in figures.to_dicts():
        rows = ROWS.filter(pl.col("rating").eq_missing(row["grade"]))
        n, d, pd = len(rows), rows["y"].sum(), rows["a"].mean()
        expected = {
            "n": n,
            "mean_pd": pd,
            "p_value": stats.beta.cdf(pd, d + 0.5, n - d + 0.5),
            "p_correlated": by_hand.vasicek_p_value(pd, n, d, 0.04),
        }
        assert subset(row, expected) == pytest.approx(expected, abs=1e-8)
    assert wh.calibration("a", bins=1, by="grade")["grade"].n_unique() == 7


def test_points_and_float32_are_binned_in_their_own_units(wh):
    figures = wh.calibration("points", bins=[600, 700])
    assert figures["n"].to_list() == np.bincount(np.digitize(ROWS["points"], [600, 700])).tolist()
    assert figures["score_low"].to_list() == [ROWS["points"].min(), 600, 700]
    edges = [0.03, 0.07, 0.29]
    assert ROWS["a"].is_in(edges).sum() > 3
    assert wh.calibration("single", bins=edges)["n"].equals(wh.calibration("a", bins=edges)["n"])


def test_validate_tests_for_a_fall_from_the_initial_auc(wh):
    row = wh.validate("a", initial_auc=0.8).row(0, named=True)
    auc, se = lender.auc_and_se(ROWS, "a")
    expected = {
        "p_initial": stats.norm.sf((0.8 - auc) / se),
        "gini_low": 2 * (auc - stats.norm.isf(0.025) * se) - 1,
        "average_precision": metrics.average_precision_score(ROWS["y"], ROWS["a"]),
    }
    assert subset(row, expected) == close(expected)


@pytest.mark.parametrize(
    ("run", "options", "grades", "n_grades"),
    [
        ("letters", {}, ROWS["grade"], 8),
        ("a", {"grades": "region", "n_grades": 5}, ROWS["region"], 5),
        ("a", {"grades": "rating"}, ROWS["rating"], 2),
        ("points", {"grades": [100, 700]}, ROWS["points"] >= 700, 3),
    ],
)
def test_concentration_is_over_the_whole_scale(wh, run, options, grades, n_grades):
    row = wh.concentration(run, **options).row(0, named=True)
    amounts = ROWS["amount"].filter(grades.is_not_null()).to_numpy()
    graded = grades.drop_nulls().to_numpy()
    expected = {
        "n_grades": n_grades,
        "herfindahl": by_hand.herfindahl(graded, np.ones(len(graded)), n_grades),
        "herfindahl_exposure": by_hand.herfindahl(graded, amounts, n_grades),
    }
    assert subset(row, expected) == close(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda wh: wh.concentration("a"), "give grades"),
        (lambda wh: wh.calibration("a", grades="band"), "no attribute band"),
        (lambda wh: wh.calibration("a", correlation=1), "correlation must be"),
        (lambda wh: wh.cutoffs("a", approval=80), "such as 0.8"),
    ],
)
def test_bad_arguments(wh, call, message):
    with pytest.raises(ValueError, match=message):
        call(wh)


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("cutoffs a letters --approval 0.7", lambda wh: wh.cutoffs("a", "letters", approval=0.7)),
        ("gains a --bins 4 --weighted", lambda wh: wh.gains("a", bins=4, weighted=True)),
        ("calibration points --edges 700", lambda wh: wh.calibration("points", bins=[700])),
        ("concentration a --grades grade", lambda wh: wh.concentration("a", grades="grade")),
    ],
)
def test_the_command_line_gives_the_same(wh, capsys, command, call):
    arguments = [*command.split(), "--warehouse", str(wh.path)]
    assert cli.run([*arguments, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == list(map(pytest.approx, call(wh).to_dicts()))
    assert cli.run(arguments) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 100


def test_duckdb_1_4_gives_the_same_under_a_selection(wh):
    selection = """by := ['region', 'rating'], period := ['2020-02-01', '2021-08-31'],
        as_of := '2021-10-31', horizon := '3mo', weighted := true"""
    calls = (
        *("judged('a'", "validate('a', initial_auc := 0.7", "compare('a', 'points'"),
        *("cutoffs('a', 'letters'", "gains('points'", "concentration('letters'"),
    )
    queries = [f"from {call}, {selection})" for call in calls]
    queries += [
        "from calibration('a', grades := 'grade', correlation := 0.04, by := 'region')",
        "from calibration('letters')",
        "from cutoffs('points')",
        "from loans",
    ]
    assert_same_in_duckdb_1_4(wh.path, queries)
