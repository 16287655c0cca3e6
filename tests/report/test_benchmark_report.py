import re
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from analyses import stored
from analyses.stored import BOOKS
from report.reading import assert_says, assert_shown, charts, coloured_names, table, words
from scipy import stats
from sklearn.metrics import roc_auc_score

from pamir_sql import Warehouse, demo_book, evaluate_iid
from pamir_sql.report.runs import Palette


def reads_ahead(X_train, y_train, X):
    return X["truth"] - X["truth"].mean() / 1000


@pytest.fixture(scope="module")
def wh(tmp_path_factory):
    wh = Warehouse(tmp_path_factory.mktemp("report") / "runs.duckdb")
    for model in (stored.sharp, stored.blurred, stored.fails_on_first):
        stored.run(wh, model)
    book = stored.loans("undated", 3, dated=False)
    for name in ("twin", "triplet", "triplet"):
        stored.run(wh, stored.sharp, book, name=name)
    stored.run(wh, reads_ahead, book)
    for model in (stored.sharp, stored.blurred):
        name = f"iid {model.__name__}"
        evaluate_iid(model, BOOKS, n_seeds=2, name=name, warehouse=wh, verbose=False)
    stored.import_noisy(wh, "production", "risk")
    return wh


@pytest.fixture
def page(wh, tmp_path):
    return lambda *runs: wh.report(tmp_path / "report.html", runs or None).read_text("utf-8")


def test_the_first_screen_says_who_leads_by_how_much_how_surely_and_on_what(wh, page):
    first_screen = words(page("blurred", "sharp")).split("Against the leader")[0]
    rows, leader = wh.compare("sharp", "blurred"), wh.validate("sharp")
    lead, reach = rows["auc_diff"].mean(), stats.norm.isf(0.025) * np.hypot(*rows["se"]) / 2
    for fact in (
        f"sharp leads blurred by {lead:.3f} AUC, which is more than noise",
        f"AUC {leader['auc'].mean():.3f} {leader['auc_arrival'].mean():.3f} on arrival",
        f"on arrival, on {wh.validate('sharp', mode='arrival')['n'].sum():,} loans",
        f"95% interval {lead - reach:+.3f} to {lead + reach:+.3f}",
        "Datasets covered 2 of 2",
        f"{leader['n'].sum():,} loans, {leader['n_defaults'].sum()} defaults",
        "sharp 1",
        "blurred 2",
    ):
        assert fact in first_screen


def test_the_charts_show_the_figures_of_the_api(wh, page):
    drawn = charts(page("sharp"))
    rows = wh.sql(
        "from committed where run_id = find_run('sharp') and dataset = 'first' and resolved"
    )
    curve = drawn["Cumulative AUC"]["traces"]["sharp"]
    assert 30 < len(curve["x"]) <= 50
    assert curve["x"][-1] == rows["pos"].max()
    windows = wh.stability("sharp", window="3mo")
    mature = windows.filter(pl.col("n") > 0, dataset="first")
    lags = wh.replay("sharp", lag=[50, 75, 100]).filter(dataset="first")
    expected = {
        "Rolling AUC": mature.select(
            pl.when(pl.col("n") > 10, pl.col("n_defaults") > 2).then("auc")
        ).to_series(),
        "Stability of the scores": windows.filter(dataset="first")["psi"],
        "Calibration by decile": wh.calibration("sharp").filter(dataset="first")["default_rate"],
        "Longer label delay": lags["auc_common"],
        "Rarer refits": wh.replay("sharp", k_refit=[20, 40, 80])["auc_common"][:3],
        "Cumulative AUC": [
            roc_auc_score(*rows.filter(rows["pos"] <= pos).select("y", "score"))
            for pos in curve["x"]
        ],
    }
    for title, figures in expected.items():
        trace = drawn[title]["traces"]["sharp"]
        assert trace["y"] == pytest.approx(list(figures), abs=1e-5), title
        assert drawn[title]["legend"] == {"sharp": trace["line"]["color"]}
    assert f"on the same {lags['n_common'][0]} loans" in drawn["Longer label delay"]["note"]
    assert drawn["Rolling AUC"]["traces"]["sharp"]["text"][1].startswith("From 2021-04-01: AUC")
    assert drawn["Calibration by decile"]["traces"]["sharp"]["text"][1].startswith("Bin 2: ")
    assert drawn["Calibration by decile"]["layout"]["xaxis"]["type"] == "log"


def test_the_tables_show_the_figures_of_the_api(wh, page, tmp_path):
    runs = ("sharp", "blurred")
    shown = page(*runs), wh.report(tmp_path / "a.xlsx", runs)
    own, arrival = (
        pl.concat(wh.validate(run, mode=mode) for run in runs).sort("dataset", maintain_order=True)
        for mode in ("refresh", "arrival")
    )
    expected = {
        "Loans": own["n"],
        "AUC": own["auc"],
        "95% interval": (own["auc_low"], own["auc_high"]),
        "Brier": own["brier"],
        "Loans on arrival": arrival["n"],
        "AUC on arrival": arrival["auc"],
    }
    assert_shown(*shown, "By dataset", expected)
    rows = wh.compare(*runs)
    leads = [*rows["auc_diff"], rows["auc_diff"].mean()]
    assert_shown(*shown, "Against the leader", {"AUC lead": leads})


@pytest.mark.parametrize(
    ("runs", "sentences"),
    [
        (["sharp"], ["sharp is the only run at these settings", "There is no lead to test"]),
        (
            ["sharp", "fails_on_first"],
            [
                "sharp is the only run that can lead",
                "Not ranked: failed on first: RuntimeError: <b>out of memory</b>",
                "No figures: failed on first",
            ],
        ),
        (["fails_on_first"], ["No run here can be ranked"]),
        (["reads_ahead"], ["No run here can lead", "reads_ahead read later loans"]),
        (["iid sharp", "iid blurred"], ["iid sharp leads", "Not tested", "second, split 1"]),
        (
            ["blurred", "production"],
            ["production leads blurred by", "on the loans that both scored on arrival"],
        ),
        (
            ["sharp", "blurred", "production"],
            ["Against the imported scores of production on first on arrival", "ranked apart"],
        ),
    ],
)
def test_each_case_is_said_plainly(page, runs, sentences):
    assert_says(page(*runs), *sentences)


def test_the_whole_warehouse(wh, page):
    whole, wins = page(), Counter(wh.compare("sharp", "blurred")["verdict"])
    assert_says(
        whole,
        "are level",
        "Undecided p = 1.000",
        "Not ranked: it was run again later",
        "Cannot lead: its scores depend on other rows",
        f"sharp wins {wins['a'] or 'none'}, blurred wins {wins['b'] or 'none'}",
    )
    pairs = set(coloured_names(whole))
    assert len(pairs) == len({name for _, name in pairs}) == len({colour for colour, _ in pairs})


def test_a_loss_to_imported_scores_is_red(wh, page):
    wh.import_scores(
        BOOKS[0].X.with_columns(BOOKS[0].id), name="truth", score="truth", dataset=BOOKS[0], id="id"
    )
    assert 'tile red"><small>How sure</small><b>Surely behind' in page("blurred", "truth")


def test_no_two_of_many_models_share_a_colour():
    runs = [{"run_id": str(place), "model": str(place)} for place in range(1000)]
    assert len({model.colour for model in Palette().models(runs).values()}) == 1000


def test_a_shorter_lag_a_thin_window_and_parameters_that_differ(warehouse, tmp_path):
    def powered(X_train, y_train, X, power, unused):
        return X["truth"] ** power

    book = stored.loans("south_german", 4, dated=False)
    y = book.y.copy()
    y[300:400] = np.arange(100) == 7
    for power in (1, 2):
        model = partial(powered, power=power, unused=0)
        stored.run(warehouse, model, replace(book, y=y, kind="benchmark"), lag=1000, k_refit=40)
    shown = warehouse.report(tmp_path / "a.html").read_text("utf-8")
    assert_says(shown, "lag 1000", "but south_german at lag 120", "refresh scores · lag 120")
    remarks = [re.sub(r".*\) ", "", cell) for cell in table(shown, "Leaderboard")["Model"]]
    assert sorted(remarks) == ["power=1", "power=2"]
    trace, _ = charts(shown)["Rolling AUC"]["traces"].values()
    assert warehouse.stability("powered", window=100).filter(window_start=300)["auc"][0]
    assert trace["y"][trace["x"].index(300)] is None


def test_synthetic_books_unreplayable_runs_and_an_empty_warehouse(warehouse, tmp_path):
    def by_age(X_train, y_train, X):
        return X["age"]

    stored.run(warehouse, by_age, demo_book(600), mode="arrival")
    text = words(warehouse.report(tmp_path / "a.html", "by_age").read_text("utf-8"))
    assert "Synthetic data" in text
    assert "Other settings of by_age They need a finished refresh run" in text
    warehouse.delete("by_age")
    text = words(warehouse.report(tmp_path / "a.html").read_text("utf-8"))
    assert "The warehouse holds no runs" in text


def test_an_interrupted_run_is_not_ranked(warehouse, tmp_path):
    def stops(X_train, y_train, X):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stored.run(warehouse, stops)
    text = words(warehouse.report(tmp_path / "a.html").read_text("utf-8"))
    assert "No run here can be ranked" in text
    assert "Not ranked: interrupted" in text
