"""Every figure in the lender's page and workbook equals the API's."""

import zipfile
from datetime import date

import polars as pl
import pytest
from report.reading import assert_says, assert_shown, charts, sheet, table, words

FEATURED = ("prod", "fresh")


def stacked(ask, runs=FEATURED):
    return pl.concat([ask(run) for run in runs], how="diagonal_relaxed")


def leads(rows):
    return {
        "Lead": 2 * rows["auc_diff"],
        "95% interval": (2 * rows["ci_low"], 2 * rows["ci_high"]),
    }


def test_the_verdict(lender):
    rows = stacked(lambda run: lender.wh.compare(run, "prod"), ("fresh", "bureau"))
    small, large = sorted(rows["p_value"])
    holm = [2 * p if p == small else max(large, 2 * small) for p in rows["p_value"]]
    expected = {
        "Shared loans": rows["n"],
        "Its Gini": 2 * rows["auc_a"] - 1,
        "Gini of prod": 2 * rows["auc_b"] - 1,
        "Adjusted p": holm,
    }
    assert_shown(lender.page, lender.workbook, "Challengers", expected | leads(rows))
    assert table(lender.page, "Challengers")["Verdict"] == ["Better", "Worse"]

    headline = f"Replace prod: fresh ranks loans better, by {2 * rows['auc_diff'][0]:.3f} Gini"
    assert lender.wh.verdict() == headline
    [saved] = lender.wh.cutoffs("fresh", "prod", approval=0.8).to_dicts()
    tiles = (
        f"Gini {own['gini']:.3f} 95% interval {own['gini_low']:.3f} to {own['gini_high']:.3f}"
        for own in stacked(lender.wh.validate).to_dicts()
    )
    assert_says(
        lender.page,
        *(headline, *tiles, "Of the 2 challengers that were tried"),
        "fresh was refitted every 6 months, and may lose its lead",
        f"{saved['defaults_saved']:.0f} fewer defaults and {saved['loss_saved']:,.0f} less lost",
    )


def test_the_health(lender):
    lights = lender.wh.monitor("prod")
    order = pl.col("check").cast(pl.Enum(["gini", "calibration", "early_default", "drift"]))
    lights = lights.sort(order, "subject", "window_start")
    latest = lights.filter("is_latest")
    is_attribute = (pl.col("check") == "drift") & (pl.col("subject") != "score")
    for name, page, rows, heading in (
        ("Lights", None, lights, "Value"),
        ("Latest lights", lender.page, latest.filter(~is_attribute), "Value"),
        (
            "Drift",
            lender.page,
            latest.filter(is_attribute).sort(-pl.col("value")),
            "Stability index",
        ),
    ):
        expected = {"Loans": rows["n"], heading: rows["value"], "p": rows["p_value"]}
        assert_shown(page, lender.workbook, name, expected)
        shown = [light.lower() for light in sheet(lender.workbook, name)["Light"]]
        assert [light for light in shown if light in ("green", "amber", "red")] == list(
            rows["light"].drop_nulls()
        )
    for tone in ("green", "amber", "red"):
        assert lender.page.count(f'<i class="{tone}" title') == lights.filter(light=tone).height

    drawn = charts(lender.page)
    periods = stacked(lambda run: lender.wh.stability(run, window="3mo")).filter(pl.col("n") > 0)
    expected = {"Gini": 2 * periods["auc"] - 1, "Defaulted": periods["default_rate"]}
    assert_shown(None, lender.workbook, "Periods", expected)
    ginis = [y for run in FEATURED for y in drawn["Gini by quarter"]["traces"][run]["y"]]
    assert ginis == pytest.approx(list(expected["Gini"]), abs=1e-5)

    vintages = lender.wh.vintages("loans", months=[3, 6, 9, 12, 18, 24], window="12mo")
    assert_shown(None, lender.workbook, "Vintages", {"Defaulted": vintages["default_rate"]})
    rates = [y for trace in drawn["Vintage curves"]["traces"].values() for y in trace["y"]]
    assert rates == pytest.approx(list(vintages["default_rate"]), abs=1e-6)


def test_the_evidence(lender):
    wh, shown = lender.wh, (lender.page, lender.workbook)
    rows = stacked(wh.validate, (*FEATURED, "bureau"))
    expected = {"Loans": rows["n"], "Gini": rows["gini"], "KS": rows["ks"]}
    interval = {"95% interval": (rows["gini_low"], rows["gini_high"])}
    assert_shown(*shown, "Scores", expected | interval | {"Predicted": rows["mean_pd"]})

    rows = stacked(wh.gains)
    assert_shown(None, lender.workbook, "Gains", {"Share of defaults so far": rows["cum_defaults"]})
    for title, x in (("CAP curve", "cum_loans"), ("ROC curve", "cum_repaid")):
        trace, own = charts(lender.page)[title]["traces"]["prod"], rows.filter(model="prod")
        assert trace["x"] == pytest.approx([0, *own[x]], abs=1e-6)
        assert trace["y"] == pytest.approx([0, *own["cum_defaults"]], abs=1e-6)

    rows = stacked(lambda run: wh.calibration(run, grades="grade"))
    expected = {"Loans": rows["n"], "Predicted": rows["mean_pd"], "Defaulted": rows["default_rate"]}
    scores = {"Scores": (rows["score_low"], rows["score_high"]), "p": rows["p_value"]}
    assert_shown(*shown, "Grades", expected | scores)
    assert table(lender.page, "Grades")["Grade"] == list(rows["grade"])

    rows = wh.compare("fresh", "prod", by="product")
    expected = {"Loans": rows["n"], "Gini of prod": 2 * rows["auc_b"] - 1}
    assert_shown(*shown, "Segments", expected | leads(rows) | {"Adjusted p": rows["p_holm"]})
    assert table(lender.page, "Segments")["Segment"] == list(rows["product"])

    rows = wh.cutoffs("fresh", "prod")
    names = {"cut-off": "cutoff", "defaulted": "default_rate", "lent": "exposure", "lost": "loss"}
    expected = {
        f"{run}: {heading}": rows[f"{column}_{side}"]
        for run, side in zip(FEATURED, "ba", strict=True)
        for heading, column in names.items()
    }
    assert_shown(*shown, "Cut-offs", expected)
    expected = {
        "Swapped": rows["n_swapped_in"],
        "Defaulted, of those that only prod approves": rows["default_rate_swapped_out"],
        "Defaulted, of those that only fresh approves": rows["default_rate_swapped_in"],
        "Defaults saved": rows["defaults_saved"],
        "Losses saved": rows["loss_saved"],
    }
    assert_shown(*shown, "Swap set", expected)


def test_how_often_to_refit(lender):
    wh, shown = lender.wh, (lender.page, lender.workbook)
    rows = wh.replay("fresh", refit_every=["6mo", "12mo", "24mo", "never"], paired=True)
    [champion] = wh.validate("prod").to_dicts()
    expected = {
        "Loans": [*rows["n_common"], champion["n"]],
        "Gini": [*(2 * rows["auc_common"] - 1), champion["gini"]],
        "Change": [None, *(2 * rows["auc_diff"][1:]), None],
        "95% interval": tuple([None, *(2 * rows[end][1:]), None] for end in ("ci_low", "ci_high")),
    }
    assert_shown(*shown, "Cadences", expected)
    assert_says(lender.page, "Refit fresh every")

    matrix = wh.decay("fresh", matrix=True, window="12mo")
    ginis = {(r["refit_date"], r["window_start"]): 2 * r["auc"] - 1 for r in matrix.to_dicts()}
    years = [date(year, 1, 1) for year in range(2020, 2025)]
    champion = 2 * wh.stability("prod", window="12mo")["auc"] - 1
    expected = {
        f"Jan {start.year}": [champion[place], *(ginis.get((fit, start)) for fit in years)]
        for place, start in enumerate(years)
    }
    assert_shown(*shown, "Decay", expected)


def test_what_it_rests_on(lender):
    loans = lender.wh.sql("from loans")
    n_in_sample = (loans["time"].dt.year() < 2020).sum()
    assert_says(
        lender.page,
        "Known as of 31 December 2025",
        "A default counts within 12 months",
        f"too young to have an outcome {(~loans['mature']).sum():,}",
        f"used to develop prod {n_in_sample:,}",
        f"judged for prod {lender.wh.validate('prod')['n'][0]:,}",
        "It was taken on trust that online could be known",
        "bureau_score, debt_to_income",
        "refit_every 6mo",
        "duckdb",
    )


def test_the_first_four_parts_are_in_a_lenders_words(lender):
    text, _, _ = words(lender.page).partition("5 What it rests on")
    titles = ["1 Keep or replace?", "2 Is prod healthy?", "3 The evidence", "4 How often to refit"]
    assert sorted(titles, key=text.index) == titles
    assert [word for word in ("AUC", "_", "6mo", "replay", "refresh") if word in text] == []
    assert "could not show" not in lender.page


def test_the_champion_is_in_every_chart_of_scores(lender):
    for title, chart in charts(lender.page).items():
        assert chart["legend"] == {n: t["line"]["color"] for n, t in chart["traces"].items()}
        assert "prod" in chart["legend"] or title == "Vintage curves"


def test_the_workbook_has_number_formats_and_lights(lender):
    with zipfile.ZipFile(lender.workbook) as archive:
        styles = archive.read("xl/styles.xml").decode()
    assert 'formatCode="+0.000;-0.000;0.000"' in styles
    assert styles.count('patternType="solid"') == 3
