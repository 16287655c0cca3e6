import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from analyses import stored
from analyses.stored import BOOKS
from scipy import stats
from sklearn.metrics import roc_auc_score

from pamir_sql import Warehouse, cli, demo_book, evaluate_iid

HOSTILE = "<script>alert(1)</script>"
HOSTILE_BOOK = "</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def wh(tmp_path_factory):
    wh = Warehouse(tmp_path_factory.mktemp("report") / "runs.duckdb")
    for model in (stored.sharp, stored.blurred, stored.log_odds, stored.fails_on_first):
        stored.run(wh, model)
    book = replace(stored.loans("undated", 3, dated=False), name=HOSTILE_BOOK)
    for name in (HOSTILE, "twin", "twin"):
        stored.run(wh, stored.sharp, book, name=name)
    for model in (stored.sharp, stored.blurred):
        name = f"iid {model.__name__}"
        evaluate_iid(model, BOOKS, n_seeds=2, name=name, warehouse=wh, verbose=False)
    stored.import_noisy(wh, "production", "risk")
    return wh


@pytest.fixture
def page(wh, tmp_path):
    return lambda *runs: wh.report(tmp_path / "report.html", runs or None).read_text("utf-8")


def words(page):
    """What a reader sees."""
    body = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def charts(page):
    """The traces of the first chart of each title."""
    found = re.findall(r"<figcaption><b>(.*?)</b>.*?json\">(.*?)</script>", page, flags=re.S)
    return {title: json.loads(figure)["data"] for title, figure in reversed(found)}


def test_the_first_screen_says_who_leads_by_how_much_how_surely_and_on_what(wh, page):
    first_screen = words(page("blurred", "sharp")).split("Against the leader")[0]
    rows, leader = wh.compare("sharp", "blurred"), wh.validate("sharp")
    lead, reach = rows["auc_diff"].mean(), stats.norm.isf(0.025) * np.hypot(*rows["se"]) / 2
    for fact in (
        f"sharp leads blurred by {lead:.3f} AUC, which is more than noise",
        f"AUC {leader['auc'].mean():.3f} {leader['auc_arrival'].mean():.3f} on arrival",
        f"95% interval {lead - reach:+.3f} to {lead + reach:+.3f}",
        "Datasets covered 2 of 2",
        f"{leader['n'].sum():,} loans, {leader['n_defaults'].sum()} defaults",
        "1 sharp",
        "2 blurred",
    ):
        assert fact in first_screen


def test_the_charts_show_the_figures_of_the_api(wh, page):
    drawn = charts(page("sharp"))
    rows = wh.sql(
        "from committed where run_id = find_run('sharp') and dataset = 'first' and resolved"
    )
    [curve] = drawn["Cumulative AUC"]
    assert 30 < len(curve["x"]) <= 50
    assert curve["x"][-1] == rows["pos"].max()
    windows = wh.stability("sharp", window="3mo")
    lags = wh.replay("sharp", lag=[50, 100, 150])
    expected = {
        "Rolling AUC": windows.filter(dataset="first")["auc"],
        "Stability of the scores": windows.filter(dataset="first")["psi"],
        "Calibration": wh.calibration("sharp").filter(dataset="first")["default_rate"],
        "Longer label delay": lags.filter(dataset="first")["auc_arrival"],
        "Rarer refits": wh.replay("sharp", k_refit=[20, 40, 80])["auc_arrival"][:3],
        "Cumulative AUC": [
            roc_auc_score(*rows.filter(rows["pos"] <= pos).select("y", "score"))
            for pos in curve["x"]
        ],
    }
    for title, figures in expected.items():
        assert drawn[title][-1]["y"] == pytest.approx(list(figures), abs=1e-5), title


@pytest.mark.parametrize(
    ("runs", "sentences"),
    [
        (["sharp"], ["sharp is the only run at these settings", "there is no lead to test"]),
        (
            ["fails_on_first"],
            ["No run here can be ranked", "no AUC on 1 dataset", "<b>out of memory</b>"],
        ),
        (["sharp", "fails_on_first"], ["sharp is the only ranked run", "A model call failed"]),
        ([HOSTILE, "twin"], ["are level", "Undecided p = 1.000"]),
        (["iid sharp", "iid blurred"], ["iid sharp leads", "Not tested", "second, split 1"]),
        (
            ["blurred", "production"],
            ["production leads blurred by", "on the loans that both scored on arrival"],
        ),
        (
            ["sharp", "blurred", "production"],
            ["Against the imported scores of production on first, on arrival", "ranked apart"],
        ),
    ],
)
def test_each_case_is_said_plainly(page, runs, sentences):
    text = words(page(*runs))
    assert [sentence for sentence in sentences if sentence not in text] == []
    assert not re.search(r"\b(None|nan|inf)\b", text)


def test_synthetic_books_unreplayable_runs_and_an_empty_warehouse(warehouse, tmp_path):
    def by_age(X_train, y_train, X):
        return X["age"]

    stored.run(warehouse, by_age, demo_book(600), mode="arrival")
    text = words(warehouse.report(tmp_path / "a.html", "by_age").read_text("utf-8"))
    assert "Synthetic data" in text
    assert "by_age has no sensitivity charts" in text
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


def test_the_command_prints_the_path(wh, tmp_path, capsys):
    out = tmp_path / "new folder" / "report.html"
    assert cli.run(["report", "production", "--out", str(out), "--warehouse", str(wh.path)]) == 0
    assert capsys.readouterr().out == f"{out}\n"
    assert "production is the only run" in words(out.read_text("utf-8"))


def test_bad_arguments_write_nothing(wh, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.html"):
        wh.report(wh.path)
    with pytest.raises(ValueError, match="no run has the id nobody"):
        wh.report(tmp_path / "report.html", ["nobody"])
    with pytest.raises(ValueError, match="empty list"):
        wh.report(tmp_path / "report.html", [])
    assert list(tmp_path.iterdir()) == []


# Printing opens every section and draws every chart. Then a point is hovered, for its label.
_AS_A_READER = """<script>
window.alert = () => console.error("an alert ran");
addEventListener("load", () => {
  dispatchEvent(new Event("beforeprint"));
  const isHostile = (trace) => /alert/.test(trace.name);
  const chart = [...document.querySelectorAll(".chart")].find((each) => each.data.some(isHostile));
  const point = { curveNumber: chart.data.findIndex(isHostile), pointNumber: 0 };
  setTimeout(() => Plotly.Fx.hover(chart, [point]), 500);
  console.info("the console is heard");
});
</script>"""


def test_in_a_browser_with_no_network(page, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    source = page()
    path = tmp_path / "read.html"
    path.write_text(source.replace("</head>", _AS_A_READER + "</head>", 1), "utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", "--dump-dom", "--virtual-time-budget=3000"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    browser = subprocess.run(
        [
            *(chromium, *flags, "--host-resolver-rules=MAP * ~NOTFOUND"),
            *(f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()),
        ],
        capture_output=True,
        encoding="utf-8",
        check=True,
        timeout=120,
    )
    console = [line for line in browser.stderr.splitlines() if ":CONSOLE" in line]
    assert len(console) == 1, console
    assert "the console is heard" in console[0]
    figures = re.findall(r"<figure>.*?</figure>", browser.stdout, flags=re.S)
    assert len(figures) == source.count("<figure>") > 20
    assert all('class="js-line"' in figure for figure in figures)
    assert HOSTILE in words(browser.stdout)
    assert HOSTILE_BOOK in words(browser.stdout)
    assert any(HOSTILE in words(figure) for figure in figures)
