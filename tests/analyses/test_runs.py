"""Comparing and validating stored runs, through Python, SQL and the command line."""

import json
from dataclasses import replace
from datetime import timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from analyses import by_hand, stored
from analyses.by_hand import subset
from analyses.stored import BOOKS
from polars.testing import assert_frame_equal
from sklearn import metrics

from pamir_sql import Warehouse, cli, evaluate, evaluate_iid


@pytest.fixture(scope="module")
def wh(tmp_path_factory):
    wh = Warehouse(tmp_path_factory.mktemp("validation") / "runs.duckdb")
    for model in (stored.sharp, stored.blurred, stored.log_odds, stored.fails_on_first):
        stored.run(wh, model)
    stored.run(wh, stored.sharp, name="arriving", mode="arrival")
    stored.run(wh, stored.sharp, stored.loans("first", 9, dated=False), name="other data")
    with pytest.warns(UserWarning, match="resolve no label"):
        stored.run(wh, stored.sharp, stored.loans("third", 3), name="elsewhere", lag=700)
    stored.run(wh, stored.blurred, replace(BOOKS[0], name="copy"), name="renamed")
    for model in (stored.sharp, stored.blurred):
        name = f"iid {model.__name__}"
        evaluate_iid(model, BOOKS, n_seeds=2, name=name, warehouse=wh, verbose=False)
    for kind in ("risk", "probability"):
        stored.import_noisy(wh, kind, kind)
    return wh


def scores(wh, run, view="committed", dataset="first", split=None):
    return wh.sql(
        f"select pos, time, y, score from {view} where run_id = find_run($1) and resolved "
        "and dataset = $2 and split is not distinct from $3 order by pos",
        [run, dataset, split],
    )


def assert_is_paired_test(row, a, b, *, has_evidence=True):
    both = a.join(b, on="pos", maintain_order="left")
    y, p_a, p_b = (both[name].to_numpy() for name in ("y", "score", "score_right"))
    expected = by_hand.paired_test(y, p_a, p_b)
    if has_evidence:
        expected["log_e_a"] = by_hand.log_e(y, p_a, p_b)
    else:
        assert row["log_e_a"] is row["log_e_b"] is None
    assert subset(row, expected) == pytest.approx(expected, rel=0, abs=1e-10)


def test_compare_pairs_the_resolved_committed_scores(wh):
    rows = wh.compare("sharp", "blurred")
    assert rows.select("dataset", "mode").rows() == [("first", "refresh"), ("second", "refresh")]
    assert "split" not in rows
    for row in rows.to_dicts():
        a, b = (scores(wh, run, dataset=row["dataset"]) for run in ("sharp", "blurred"))
        assert_is_paired_test(row, a, b)
    assert rows["p_holm"].to_list() == pytest.approx(by_hand.holm(rows["p_value"].to_numpy()))
    assert rows["auc_arrival_b"].equals(wh.results("blurred")["auc_arrival"])


def test_a_run_does_not_differ_from_itself(wh):
    figures = ("auc_diff", "se", "ci_low", "ci_high", "log_e_a", "log_e_b", "p_value", "p_holm")
    rows = wh.compare("sharp", "sharp").select(*figures, "verdict").rows()
    assert rows == [(0, 0, 0, 0, 0, 0, 1, 1, "undecided")] * 2


@pytest.mark.parametrize("kind", ["risk", "probability"])
def test_imported_scores_meet_the_scores_on_arrival(wh, kind):
    arrival, imported = scores(wh, "sharp", "arrival_scores"), scores(wh, kind)
    for pair, sides in (
        (("sharp", kind), (arrival, imported)),
        ((kind, "sharp"), (imported, arrival)),
    ):
        [row] = wh.compare(*pair).to_dicts()
        assert row["mode"] == "arrival"
        assert_is_paired_test(row, *sides, has_evidence=kind == "probability")


def test_scores_outside_the_unit_interval_are_only_ranked(wh):
    row = wh.compare("log_odds", "blurred").row(0, named=True)
    assert_is_paired_test(row, scores(wh, "log_odds"), scores(wh, "blurred"), has_evidence=False)


def test_other_settings_are_refused_unless_they_are_the_point(wh):
    with pytest.raises(ValueError, match=r"refresh, lag 50.* against arrival.*across_settings"):
        wh.compare("sharp", "arriving")
    for pair in (wh.compare, wh.cutoffs):
        with pytest.raises(ValueError, match="across_settings must be True or False"):
            pair("sharp", "arriving", across_settings="no")
    row = wh.compare("sharp", "arriving", across_settings=True).row(0, named=True)
    assert row["mode"] == "refresh vs arrival"
    assert_is_paired_test(row, scores(wh, "sharp"), scores(wh, "arriving"))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("other data", "different data under the name first"),
        ("elsewhere", "no finished dataset in common"),
        ("nobody", "no run has the id nobody, .* These have: .*blurred, .*sharp"),
    ],
)
def test_other_data_is_always_refused(wh, other, message):
    with pytest.raises(ValueError, match=message):
        wh.compare("sharp", other, across_settings=True)


def test_a_book_is_known_by_its_content(wh):
    [row] = wh.compare("sharp", "renamed").to_dicts()
    assert_is_paired_test(row, scores(wh, "sharp"), scores(wh, "blurred"))


def test_iid_runs_go_split_by_split(wh):
    keys = [("first", 0), ("first", 1), ("second", 0), ("second", 1)]
    compared, validated = wh.compare("iid sharp", "iid blurred"), wh.validate("iid sharp")
    parts = (wh.calibration("iid sharp", bins=1), wh.stability("iid sharp", window=1000))
    for rows in (compared, validated, *parts):
        assert rows.select("dataset", "split", "n").rows() == [(*key, 180) for key in keys]
    sharp, blurred = (scores(wh, run, split=1) for run in ("iid sharp", "iid blurred"))
    assert_is_paired_test(compared.row(1, named=True), sharp, blurred)
    for split in compared.partition_by("split"):
        assert split["p_holm"].to_list() == pytest.approx(by_hand.holm(split["p_value"].to_numpy()))
    assert validated["auc"][:2].mean() == pytest.approx(wh.results("iid sharp")["auc"][0])
    against_import = wh.compare("iid sharp", "probability").row(1, named=True)
    assert_is_paired_test(against_import, sharp, scores(wh, "probability"))


@pytest.mark.parametrize(("run", "mode"), [("sharp", "refresh"), ("arriving", "arrival")])
def test_validate_agrees_with_the_results(wh, run, mode):
    rows, columns = wh.validate(run), ["dataset", "auc", "auc_se", "auc_arrival"]
    assert_frame_equal(rows.select(columns), wh.results(run).select(columns))
    first = scores(wh, run)
    assert rows["brier"][0] == pytest.approx(metrics.brier_score_loss(first["y"], first["score"]))
    assert rows.select("mode", "n").row(0) == (mode, len(first))


def test_the_leaderboard_interval_is_that_of_the_mean(wh):
    se = np.sqrt((wh.validate("sharp")["auc_se"] ** 2).sum()) / 2
    row = wh.leaderboard().filter(model="sharp").row(0, named=True)
    assert row["auc_high"] - row["auc"] == pytest.approx(1.959964 * se)


@pytest.mark.parametrize("run", ["risk", "log_odds"])
def test_what_is_no_probability_has_ranking_figures_only(wh, run):
    row = wh.validate(run).row(0, named=True)
    nulls = {name for name, value in row.items() if value is None}
    assert nulls == {"brier", "log_loss", "mean_pd", "spiegelhalter_z"}
    assert wh.calibration(run).select("mean_pd", "p_value").unique().rows() == [(None, None)]
    assert wh.stability(run, window=200)["mean_pd"].is_null().all()


def test_a_dataset_with_a_failed_call_has_no_figures(wh):
    failed, sound = wh.validate("fails_on_first").to_dicts()
    assert (failed["status"], sound["status"]) == ("failed", "scored")
    assert not any(isinstance(value, int | float) for value in failed.values())
    assert None not in sound.values()
    for rows in (wh.calibration("fails_on_first"), wh.stability("fails_on_first", window=100)):
        assert set(rows["dataset"]) == {"second"}
    untested, tested = wh.compare("blurred", "fails_on_first").to_dicts()
    assert not any(isinstance(value, int | float) for value in untested.values())
    assert (untested["verdict"], tested["p_holm"]) == (None, tested["p_value"])


def test_a_stream_that_resolved_nothing(wh):
    assert wh.validate("elsewhere").select("status", "auc").rows() == [("too_short", None)]
    assert wh.calibration("elsewhere").is_empty()
    assert wh.compare("elsewhere", "elsewhere")["verdict"].to_list() == [None]


def test_grade_edges(wh):
    rows = wh.calibration("sharp", bins=np.array([0.05, 0.2])).filter(dataset="first")
    grades = np.digitize(scores(wh, "sharp")["score"], [0.05, 0.2])
    assert rows["n"].to_list() == np.bincount(grades).tolist()


@pytest.mark.parametrize(
    ("window", "start"),
    [
        (200, pl.col("pos") // 200 * 200),
        ("1q", pl.col("time").dt.truncate("1q")),
        (timedelta(days=7), pl.col("time").dt.truncate("1w")),
    ],
)
def test_windows_of_positions_or_time(wh, window, start):
    expected = scores(wh, "sharp").group_by(start=start, maintain_order=True).len()
    rows = wh.stability("sharp", window=window).filter(dataset="first")
    assert rows.filter(pl.col("n") > 0).select("window_start", "n").rows() == expected.rows()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda wh: wh.compare("sharp", "sharp", alpha=1), "alpha must be"),
        (lambda wh: wh.validate("sharp", alpha=float("nan")), "alpha must be"),
        (lambda wh: wh.calibration("sharp", bins=0), "bins must be"),
        (lambda wh: wh.calibration("sharp", bins=[]), "rising grade edges"),
        (lambda wh: wh.calibration("sharp", bins=[0.2, 0.1]), "rising grade edges"),
        (lambda wh: wh.calibration("sharp", bins=[1, 5, 20]), "must lie from 0 to 1"),
        (lambda wh: wh.stability("sharp", window=0), "window must be"),
        (lambda wh: wh.stability("sharp", window="0d"), "longer than 0"),
        (lambda wh: wh.stability("sharp", window="1mo1d"), "whole months or days"),
        (lambda wh: wh.stability("other data", window="1mo"), "first has no dates"),
    ],
)
def test_bad_arguments(wh, call, message):
    with pytest.raises(ValueError, match=message):
        call(wh)


@pytest.mark.parametrize(
    ("call", "macro", "command"),
    [
        (
            lambda wh: wh.compare("sharp", "arriving", alpha=0.2, across_settings=True),
            "compare('sharp', 'arriving', alpha := 0.2, across_settings := true)",
            "compare sharp arriving --alpha 0.2 --across-settings",
        ),
        (lambda wh: wh.validate("sharp"), "validate('sharp')", "validate sharp"),
        (
            lambda wh: wh.calibration("sharp", bins=[0.1, 0.3]),
            "calibration('sharp', edges := [0.1, 0.3])",
            "calibration sharp --bins 0.1,0.3",
        ),
        (
            lambda wh: wh.stability("sharp", window="6mo"),
            "stability('sharp', interval 6 months)",
            "stability sharp --window 6mo",
        ),
    ],
)
def test_every_door_gives_the_same_figures(wh, capsys, call, macro, command):
    expected = call(wh)
    with duckdb.connect(wh.path, read_only=True) as connection:
        assert_frame_equal(connection.sql(f"from {macro}").pl().select(expected.columns), expected)
    arguments = [*command.split(), "--warehouse", str(wh.path)]
    assert cli.run([*arguments, "--format", "json"]) == 0
    printed = pl.DataFrame(json.loads(capsys.readouterr().out))
    figures = pl.selectors.numeric()
    assert_frame_equal(printed.select(figures), expected.select(figures), check_dtypes=False)
    assert cli.run(arguments) == 0
    assert "second" in capsys.readouterr().out


def test_several_runs_in_one_query(wh):
    rows = wh.sql(
        "with new as (from runs where model in ('sharp', 'risk')) from validate_runs('new')"
    )
    expected = pl.concat(map(wh.validate, ["sharp", "risk"]))
    assert_frame_equal(rows.select(expected.columns), expected)


@pytest.mark.usefixtures("real_tables")
def test_gbdt_beats_logistic_on_laotse(warehouse):
    for model in ("gbdt", "logistic"):
        options = {"max_n": 4000, "k_refit": 250, "verbose": False}
        evaluate(model, "laotse", warehouse=warehouse, **options)
    [row] = warehouse.compare("gbdt", "logistic").to_dicts()
    assert (row["verdict"], row["p_holm"] < 1e-6) == ("a", True)
    assert row["log_e_a"] > np.log(1 / 0.05)
