"""Vintages, drift, monitor and stability on a lender's book, against a plain computation."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from analyses import lender, stored, watched
from polars.testing import assert_frame_equal
from scipy import stats

from pamir_sql import Warehouse, cli

NOW = date(2021, 11, 20)
TRAINED_UNTIL = date(2020, 2, 14)
SUBJECTS = ["region", "term", "x", "balance", "branch"]
SPRING = (date(2020, 3, 10), date(2020, 8, 31))


@pytest.fixture(scope="module")
def table():
    """From 2021 on `x` shifts, and the score `a` says nothing and is too low."""
    table = lender.export(1, n=2400).filter(pl.col("opened") <= NOW)
    random, is_late = np.random.default_rng(2), pl.col("opened").dt.year() == 2021
    return table.with_columns(
        bad=(pl.col("defaulted") <= NOW).fill_null(False),
        defaulted=pl.when(pl.col("defaulted") <= NOW).then("defaulted"),
        x=pl.col("x") + 0.6 * is_late,
        a=pl.when(is_late).then(pl.lit(random.random(len(table)) * 0.3)).otherwise("a"),
        balance=np.maximum(random.normal(size=len(table)), 0),
        branch=pl.Series(random.zipf(1.3, len(table))).cast(pl.String) + " branch",
    )


def imported(warehouse, table, name, book=None, score="a", **options):
    book = book or lender.as_book(table, attributes=SUBJECTS, as_of=NOW)
    options = {"kind": "probability", "id": "loan"} | options
    warehouse.import_scores(table, name=name, score=score, dataset=book, **options)
    return warehouse


@pytest.fixture(scope="module")
def wh(table, tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("watching") / "cards.duckdb")
    imported(warehouse, table, "prod", trained_until=TRAINED_UNTIL)
    return imported(warehouse, table, "new")


def segments(table, run, months, *, by=None, period=None, as_of=NOW, weighted=False):
    """The loans of each segment, as `watched.monitor` takes them."""
    in_sample = pl.col("opened") <= (TRAINED_UNTIL if run == "prod" else date.min)
    loans = watched.windowed(table, as_of, months).with_columns(
        in_sample=in_sample,
        is_selected=pl.col("opened").is_between(*period) if period else ~in_sample,
        weight=pl.col("amount" if weighted else "weight"),
    )
    return loans.partition_by(by, as_dict=True) if by else {(): loans}


def by_key(figures, *names):
    return {tuple(row[name] for name in names if name): row for row in figures.to_dicts()}


def assert_agrees(found, expected):
    assert found.keys() == expected.keys()
    for key, row in expected.items():
        assert {name: found[key][name] for name in row} == pytest.approx(row, abs=1e-9), key


@pytest.mark.parametrize(
    ("run", "months", "options"),
    [
        ("prod", 3, {}),
        ("new", 1, {}),
        ("new", 3, {"weighted": True, "as_of": date(2021, 5, 31)}),
        ("prod", 6, {"by": "region", "horizon": "3mo"}),
        ("prod", 3, {"reference": SPRING, "period": (date(2020, 1, 20), date(2021, 2, 10))}),
        ("new", 3, {"by": "term", "reference": (date(2020, 1, 1), date(2020, 2, 1))}),
        ("prod", 1, {"as_of": date(2020, 7, 15)}),
    ],
)
def test_monitor(wh, table, run, months, options):
    by, now = options.get("by"), options.get("as_of", NOW)
    selection = {k: v for k, v in options.items() if k not in ("reference", "horizon")}
    expected = {
        (*segment, *key): row
        for segment, loans in segments(table, run, months, **selection).items()
        for key, row in watched.monitor(
            loans,
            now,
            [subject for subject in SUBJECTS if subject != by],
            reference=options.get("reference"),
            horizon=3 if "horizon" in options else 6,
        ).items()
    }
    found = wh.monitor(run, window=f"{months}mo", **options)
    assert_agrees(by_key(found, by, "window_start", "check", "subject"), expected)
    for rows in found.partition_by(*filter(None, [by, "check", "subject"])):
        lit = rows.drop_nulls("light")
        last = (lit if lit.height else rows)["window_start"].max()
        assert rows.filter("is_latest")["window_start"].to_list() == [last]


def test_the_book_has_every_colour(wh):
    lights = wh.monitor("prod")
    assert set(lights["light"]) == {"red", "amber", "green", None}
    assert {"drift", "gini", "calibration"} <= set(lights.filter(light="red")["check"])


@pytest.mark.parametrize("options", [{}, {"by": "region", "weighted": True, "reference": SPRING}])
def test_drift_its_bins_and_stability_agree_with_monitor(wh, options):
    options = options | {"window": "3mo"}
    keys = [*filter(None, [options.get("by")]), "window_start", "subject"]
    lights = wh.monitor("prod", **options).filter(check="drift").rename({"value": "psi"})
    drift = wh.drift("prod", **options)
    assert_frame_equal(drift, lights.select(drift.columns))
    bins = wh.drift("prod", bins=True, **options).group_by(keys, maintain_order=True)
    sums = bins.agg(pl.sum("n", "psi", "share", "reference_share"))
    assert_frame_equal(sums.select(*keys, "n", "psi"), drift.select(*keys, "n", "psi"))
    assert sums.select("share", "reference_share").to_numpy() == pytest.approx(1)
    assert_frame_equal(
        wh.stability("prod", **options).select("psi", "p_value", n="n_scored"),
        drift.filter(subject="score").select("psi", "p_value", "n"),
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_stability_judges_the_mature_loans(wh, table, weighted):
    [loans] = segments(table, "new", 3, weighted=weighted).values()
    expected = {}
    for window in watched.aged(loans, NOW, 6).partition_by("window_start"):
        mature = window.drop_nulls("y")
        auc, se = lender.auc_and_se(mature, "a")
        expected[window["window_start"][0],] = {
            "n": len(mature),
            "n_scored": len(window),
            "auc": auc,
            "auc_se": se,
            "default_rate": watched.rate(mature),
            "mean_pd": watched.rate(mature, "a"),
        }
    found = wh.stability("new", window="3mo", weighted=weighted)
    assert_agrees(by_key(found, "window_start"), expected)
    assert found["n"][-1] == 0 < found["psi"][-1]


@pytest.mark.parametrize(
    "options",
    [{}, {"by": "term", "weighted": True}, {"as_of": date(2021, 3, 30), "period": SPRING}],
)
def test_vintages(wh, table, options):
    expected = {}
    for segment, loans in segments(table, "new", 2, **options).items():
        for age in (1, 8):
            at_age = watched.aged(loans.filter("is_selected"), options.get("as_of", NOW), age)
            for window in at_age.partition_by("window_start"):
                if not window["y"].has_nulls():
                    expected[*segment, window["window_start"][0], age] = {
                        "n": len(window),
                        "n_defaults": window["y"].sum(),
                        "default_rate": watched.rate(window),
                    }
    found = wh.vintages("cards", months=[8, 1, 8], window="2mo", **options)
    assert found.height == len(expected)
    assert_agrees(by_key(found, options.get("by"), "window_start", "months"), expected)


def test_a_period_does_not_move_the_reference(wh):
    whole = wh.monitor("new").filter(pl.col("window_start") >= datetime(2021, 1, 1))
    assert_frame_equal(wh.monitor("new", period=("2021-01-01", None)), whole)


def test_limits_change_only_the_checks_that_they_name(wh):
    usual, lax = wh.monitor("prod"), wh.monitor("prod", limits={"gini": (0.9, float("inf"))})
    assert set(lax.filter(check="gini")["light"]) == {"green", None}
    assert_frame_equal(lax.remove(check="gini"), usual.remove(check="gini"))


def test_a_correlation_changes_the_calibration_test(wh):
    row = (
        wh.monitor("prod", correlation=0.1)
        .filter("is_latest", check="calibration")
        .row(0, named=True)
    )
    factor = np.linspace(-8, 8, 4001)
    pds = stats.norm.cdf((stats.norm.ppf(row["reference"]) + 0.1**0.5 * factor) / 0.9**0.5)
    defaults = round(row["value"] * row["reference"] * row["n"])
    expected = np.average(
        stats.binom.sf(defaults - 1, row["n"], pds), weights=stats.norm.pdf(factor)
    )
    assert row["p_value"] == pytest.approx(expected)


def test_points_and_grades_are_binned_as_they_are_written(table, warehouse):
    table = table.with_columns(
        points=(800 - 300 * pl.col("b")).round(),
        grade=pl.Series(["safe", "fair", "poor"]).gather(np.digitize(table["b"], [0.2, 0.5])),
    )
    imported(warehouse, table, "points", score="points", kind="points")
    imported(warehouse, table, "grade", score="grade", kind=None, grades=["safe", "fair", "poor"])
    options = {"window": "12mo", "reference": (None, "2020-12-31"), "period": ("2021-01-01", None)}
    before, after = table.with_columns(late=pl.col("opened").dt.year() == 2021).partition_by("late")
    points = warehouse.monitor("points", **options)
    assert set(points["check"]) == {"drift", "early_default", "gini"}
    assert points.filter(check="gini")["reference"][0] > 0
    assert points["value"][0] == pytest.approx(
        watched.psi(before["points"], after["points"])["psi"]
    )
    lowest = warehouse.drift("points", bins=True, **options)["label"][0]
    assert lowest == f"up to {np.quantile(before['points'], 0.1, method='inverted_cdf'):.0f}"
    grades = warehouse.drift("grade", bins=True, **options).filter(subject="score")
    assert grades.select("label", "n").rows() == [
        (grade, len(after.filter(grade=grade))) for grade in ("safe", "fair", "poor")
    ]


def test_the_bins_say_what_they_hold(wh):
    bins = wh.drift("prod", window="12mo", bins=True, period=("2021-01-01", None))
    labels = dict(bins.group_by("subject").agg("label").rows())
    assert labels["term"] == ["12", "36.5", "(missing)"]
    assert (len(labels["branch"]), labels["branch"][-1]) == (21, "(other)")
    assert labels["balance"][0] == "0"
    assert labels["balance"][1].startswith("over 0, up to 0.")


def test_a_column_that_turns_half_missing(table, warehouse):
    is_lost = (pl.col("opened").dt.year() == 2021) & (pl.int_range(pl.len()) % 2 == 0)
    imported(warehouse, table.with_columns(balance=pl.when(~is_lost).then("balance")), "prod")
    rows = warehouse.drift("prod", window="3mo").filter(subject="balance").drop_nulls("light")
    assert rows["light"].to_list() == ["green"] * (rows.height - 4) + ["red"] * 4
    assert rows["psi"][-1] > 3


def test_a_book_without_default_dates_answers_what_it_can(table, warehouse):
    table = table.rename({"region": "score"})
    book = lender.as_book(table, outcome_time=None, as_of=NOW, attributes=["score"])
    lights = imported(warehouse, table, "prod", book).monitor("prod")
    assert set(lights["check"]) == {"drift", "gini", "calibration"}
    assert set(lights.filter(check="drift")["subject"]) == {"score", "score (attribute)"}
    rows = warehouse.vintages("cards", window="12mo")
    years = [table.filter(pl.col("opened").dt.year() == year) for year in (2019, 2020)]
    assert rows.select("months", "n_defaults").rows() == [(6, year["bad"].sum()) for year in years]
    with pytest.raises(ValueError, match="outcome_time"):
        warehouse.vintages("cards", months=3)


def test_a_first_wave_of_defaults_is_not_its_own_reference(table, warehouse):
    is_spared = pl.col("bad") & (pl.col("opened") < date(2021, 4, 1)) & (pl.col("x") < 2)
    table = table.with_columns(
        bad=pl.col("bad") & ~is_spared, defaulted=pl.when(~is_spared).then("defaulted")
    )
    lights = imported(warehouse, table, "prod").monitor("prod").filter("is_latest", subject="3mo")
    assert lights.select("window_start", "light").rows() == [(datetime(2021, 4, 1), "red")]


def test_the_scores_of_a_warm_up_light_nothing(table, warehouse):
    def settling(X_train, y_train, X):
        return (X["x"] > 0) * 0.1 + 1 / len(y_train)

    book = lender.as_book(table, attributes=["region"], as_of=NOW)
    stored.run(warehouse, settling, [book], lag="6mo", k_refit=100, mode="arrival")
    latest = warehouse.drift("settling", window="3mo").tail(2)
    assert latest.select("subject", "light", "note").rows() == [
        ("score", None, "warm-up"),
        ("region", "green", None),
    ]
    asked = warehouse.drift("settling", window="3mo", reference=(None, "2020-09-30")).tail(2)
    assert asked["light"].to_list() == ["red", "green"]


def test_a_refitted_run_is_watched_on_its_scored_loans_and_dated_books(warehouse):
    undated = stored.loans("undated", 3, dated=False)
    stored.run(warehouse, stored.sharp, [stored.BOOKS[0], undated])
    n_scored = warehouse.sql("select count(*) from committed where dataset = 'first'").item()
    rows = warehouse.drift("sharp", window="3mo", bins=True)
    assert set(rows["dataset"]) == {"first"}
    assert rows["n"].sum() == n_scored < 600
    assert "(missing)" not in rows["label"]
    stored.run(warehouse, stored.blurred, [undated])
    for call in (warehouse.drift, warehouse.monitor):
        with pytest.raises(ValueError, match="undated has no dates"):
            call("blurred")
    with pytest.raises(ValueError, match="need a book with time"):
        warehouse.vintages("undated")
    with pytest.raises(ValueError, match="reference needs a book with time"):
        warehouse.stability("blurred", window=100, reference=SPRING)


def test_an_earlier_day_stays_as_it_was_after_later_loads(table, warehouse):
    def load(export, day, **options):
        export = export.filter(pl.col("opened") <= day).with_columns(
            bad=(pl.col("defaulted") <= day).fill_null(False),
            defaulted=pl.when(pl.col("defaulted") <= day).then("defaulted"),
        )
        warehouse.load(export, book="cards", as_of=day, **options)
        warehouse.import_scores(export, name="prod", dataset="cards", score="a", kind="probability")

    def watch(**selection):
        lights, bins = warehouse.monitor("prod", **selection), {"bins": True, "window": "6mo"}
        rates = warehouse.vintages("cards", by="region", **selection)
        return lights, warehouse.drift("prod", **bins, **selection), rates

    day, is_early = date(2021, 2, 28), pl.col("opened") < date(2020, 6, 1)
    roles = {name: role for name, role in lender.ROLES.items() if name != "features"}
    unreported = table.with_columns(pl.when(~is_early | (pl.col("x") > 0)).then("defaulted"))
    load(unreported.with_columns(region=pl.when(is_early).then(pl.lit("east"))), day, **roles)
    then = watch()
    load(table, NOW, restate=True, attributes=["balance"])
    for found, expected in zip(watch(as_of=day + timedelta(45)), then, strict=True):
        assert_frame_equal(found, expected)
    [loans] = segments(table, "new", 3).values()
    # A missing cell restates nothing.
    loans = loans.with_columns(pl.col("region").fill_null(pl.when(is_early).then(pl.lit("east"))))
    expected = watched.monitor(loans, NOW, ["region", "term", "balance"])
    assert_agrees(by_key(warehouse.monitor("prod"), "window_start", "check", "subject"), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda wh: wh.monitor("prod", limits={"psi": (1, 2)}), "named after the checks"),
        (lambda wh: wh.monitor("prod", limits={"gini": (0.2, 0.1)}), "amber, then red"),
        (lambda wh: wh.monitor("prod", limits={"gini": [0.1]}), "amber, then red"),
        (lambda wh: wh.monitor("prod", limits={"gini": [0, np.nan]}), "amber, then red"),
        (lambda wh: wh.monitor("prod", limits={"gini": 0.1}), "an amber and a red size"),
        (lambda wh: wh.monitor("prod", correlation=1), "correlation must be"),
        (lambda wh: wh.monitor("prod", reference=("2010-01-01", "2010-12-31")), "no scored loan"),
        (lambda wh: wh.drift("prod", reference="2020"), "a first and a last day"),
        (lambda wh: wh.drift("prod", window=100), "window must be a duration"),
        (lambda wh: wh.drift("prod", window="3m"), "ambiguous"),
        (lambda wh: wh.vintages("loans"), "no stored book, and no dataset"),
        (lambda wh: wh.vintages("cards", months=[]), "months must be"),
        (lambda wh: wh.vintages("cards", months=[0]), "months must be"),
    ],
)
def test_bad_arguments(wh, call, message):
    with pytest.raises(ValueError, match=message):
        call(wh)


@pytest.mark.parametrize(
    ("call", "macro", "command"),
    [
        (
            lambda wh: wh.monitor("prod", limits={"drift": (0, 0.05)}, reference=SPRING),
            "monitor('prod', limits := {'drift': [0, 0.05]}, "
            "reference := ['2020-03-10', '2020-08-31'])",
            "monitor prod --limits drift=0,0.05 --reference 2020-03-10,2020-08-31",
        ),
        (
            lambda wh: wh.drift("prod", window="6mo", bins=True),
            "drift_bins('prod', size := interval 6 months)",
            "drift prod --window 6mo --bins",
        ),
        (
            lambda wh: wh.vintages("cards", months=[2, 4], by="region"),
            """vintages('cards', months := [2, 4], "by" := 'region')""",
            "vintages cards --months 2,4 --by region",
        ),
    ],
)
def test_every_door_gives_the_same_figures(wh, capsys, call, macro, command):
    expected = call(wh)
    assert_frame_equal(wh.sql(f"from {macro}").select(expected.columns), expected)
    assert cli.run([*command.split(), "--warehouse", str(wh.path), "--format", "csv"]) == 0
    printed = pl.read_csv(capsys.readouterr().out.encode(), schema=expected.schema)
    assert_frame_equal(printed, expected)


def test_several_runs_at_once(wh):
    rows = wh.sql("with chosen as (from runs) from monitor_runs(chosen)")
    for run in ("prod", "new"):
        alone = wh.monitor(run)
        assert_frame_equal(rows.filter(model=run).select(alone.columns), alone)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 0),
        ("--fail-on red", 3),
        ("--fail-on amber", 3),
        ("--fail-on red --limits drift=0.1,9 --limits gini=0,9 --limits calibration=1,9", 0),
        ("--fail-on amber --limits drift=0.1,9 --limits gini=0,9 --limits calibration=1,9", 3),
        ("--fail-on red --limits gini", 2),
    ],
)
def test_the_exit_status_follows_the_latest_lights(wh, options, status):
    assert cli.run(["monitor", "prod", "--warehouse", str(wh.path), *options.split()]) == status


def test_a_terminal_shows_the_latest_lights_with_the_worst_first(wh, capsys):
    cli.run(["monitor", "prod", "--warehouse", str(wh.path)])
    printed = capsys.readouterr()
    lights = [line.split()[-1] for line in printed.out.splitlines()[3:]]
    assert len(lights) == len(SUBJECTS) + 5
    assert lights == sorted(lights, key=["red", "amber", "green"].index)
    assert f"{lights.count('red')} red" in printed.err
