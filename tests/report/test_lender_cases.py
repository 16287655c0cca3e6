"""Each kind of warehouse gives a sensible verdict and page."""

import shutil
import zipfile
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from analyses import stored
from report.lenders import ROLES
from report.reading import assert_says, charts, sheet, table, words

from pamir_sql import Dataset, Warehouse, cli, demo_export

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FORMULA = '=HYPERLINK("http://example.com")'


def loans(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.2
    noisy = {f"noise_{spread}": rng.normal(y, spread) for spread in (1, 2, 4)}
    days = [date(2021, 1, 1) + timedelta(day // 2) for day in range(n)]
    segment = rng.choice(np.array([FORMULA, "shop", None]), n).tolist()
    return pl.DataFrame({"id": range(n), "day": days, "y": y.astype(int), "n": segment, **noisy})


LOANS = loans()
BOOK = Dataset.from_frame(LOANS, name="plain", target="y", id="id", drop="day", attributes="n")


def column(X_train, y_train, X, name):
    return X[name]


def reads_ahead(X_train, y_train, X):
    return X["noise_1"] - X["noise_1"].mean()


def fails(X_train, y_train, X):
    raise MemoryError("too large")


def add(wh, name, scores, book=BOOK, **options):
    frame = LOANS.select("id", score=scores)
    wh.import_scores(frame, name=name, score="score", dataset=book, id="id", **options)


@pytest.fixture(scope="module")
def wh(tmp_path_factory):
    """An own book with no dates and no amounts, beside a second one and a benchmark's run."""
    wh = Warehouse(tmp_path_factory.mktemp("cases") / "runs.duckdb")
    run = partial(stored.run, wh, books=BOOK, k_refit=100)
    run(partial(column, name="noise_4"), name="weak", mode="refresh")
    add(wh, "prod", "noise_2")
    add(wh, "copy", "noise_2")
    for _ in range(2):
        run(partial(column, name="noise_1"), name="strong")
    run(reads_ahead, mode="refresh")
    run(fails)
    letters = pl.col("noise_1").clip(0, 2).cast(int).replace_strict({0: "A", 1: "B", 2: "C"})
    other = Dataset.from_frame(LOANS, name="other", target="y", id="id", drop=["day", "n"])
    add(wh, FORMULA, letters, other, grades=["A", "B", "C"])
    stored.run(wh, stored.sharp)
    return wh


@pytest.fixture
def page(wh, tmp_path):
    def page(*runs, **options):
        return wh.report(tmp_path / "a.html", runs or None, **options).read_text("utf-8")

    return page


@pytest.mark.parametrize(
    ("runs", "champion", "start", "end"),
    [
        (None, None, "Replace prod: strong ranks loans better, by 0.", " Gini"),
        (["prod", "weak"], None, "Keep prod: it beats weak, its best challenger, by 0.", " Gini"),
        (["prod", "copy"], None, "Keep prod: no challenger ranks loans better", ""),
        (["prod", "weak"], "strong", "Keep strong: it beats prod, its best challenger", " Gini"),
        (["weak", "strong"], None, "strong leads weak by 0.", "which is more than luck"),
        (["prod", "reads_ahead"], None, "prod has a Gini of 0.", "and no challenger"),
        (["fails"], None, "No score can be judged on plain", ""),
    ],
)
def test_the_verdict(wh, runs, champion, start, end):
    verdict = wh.verdict(runs, champion=champion)
    if runs is None:
        verdict = verdict.replace(f" (…{wh.run('strong')['run_id'][-6:]})", "")
    assert verdict.startswith(start)
    assert verdict.endswith(end)


def test_a_blend_is_not_taken_for_the_score_in_production(warehouse):
    def as_probability(X_train, y_train, X, name):
        return 1 / (1 + np.exp(-X[name]))

    for name, k_refit in (("noise_2", 100), ("noise_4", 50)):
        model = partial(as_probability, name=name)
        stored.run(warehouse, model, books=BOOK, name=name, k_refit=k_refit)
    assert warehouse.blend(["noise_2", "noise_4"], name="mix")["protocol"].item() == "import"
    assert not warehouse.verdict().startswith(("Keep", "Replace"))
    add(warehouse, "prod", "noise_1")
    assert warehouse.verdict().startswith("Keep prod")


def test_a_mixed_warehouse(wh, page):
    whole = page()
    assert_says(
        whole,
        wh.verdict(),
        "Of the 3 challengers that were tried",
        "reads_ahead (it read later loans when it scored earlier ones)",
        "(it was run again later)",
        "fails (failed on plain)",
        "Set aside: failed on plain: MemoryError: too large",
        "The loans have no dates",
        "name=noise_4",
        "(missing)",
        f"{FORMULA} has a Gini of",
        "sharp is the only run at these settings",
    )
    assert "MemoryError" not in words(whole).partition("5 What it rests on")[0]
    assert "prod: lent" not in table(whole, "Cut-offs")
    assert set(table(whole, "Cut-offs")[f"{FORMULA}: cut-off".replace('"', "&#34;")]) <= set("ABC")


def test_a_refresh_run_is_judged_on_arrival_and_a_loss_is_red(wh, page):
    shown = page("prod", "weak")
    [row] = wh.validate("weak", mode="arrival").to_dicts()
    assert row["n"] < wh.validate("weak")["n"][0]
    assert_says(shown, f"Best challenger: weak Gini {row['gini']:.3f}", f"same {row['n']:,} loans")
    assert 'tile red"><small>Lead of weak' in shown
    assert "tile green" not in shown


def test_a_fleet_of_own_tables_is_a_benchmark(warehouse, tmp_path):
    books = [replace(stored.loans(f"own_{seed}", seed), kind="own") for seed in range(4)]
    stored.run(warehouse, stored.sharp, books, k_refit=100)
    page = warehouse.report(tmp_path / "a.html").read_text("utf-8")
    assert_says(page, "sharp is the only run at these settings", "arrival scores", "truth, noisy")
    assert "Gini of" not in page
    assert warehouse.verdict(champion="sharp").startswith("sharp has a Gini of")


def test_a_book_on_which_nothing_can_be_judged(page):
    assert_says(page("fails"), "No score can be judged on plain", "Loans in the book 1,500")


def test_users_text_is_no_formula_in_the_workbook(wh, tmp_path):
    path = wh.report(tmp_path / "a.xlsx", ["prod", FORMULA])
    assert FORMULA in sheet(path, "Segments")["Segment"]
    assert FORMULA in sheet(path, "Scores")["Score"]
    with zipfile.ZipFile(path) as archive:
        sheets = b"".join(archive.read(n) for n in archive.namelist() if "worksheets/" in n)
    assert b"<f>" not in sheets
    assert b"hyperlink" not in sheets


def test_a_lucky_winner_is_not_crowned(warehouse, tmp_path):
    """`lucky` beats the champion at p < 0.05 alone, and no longer as the better of two."""
    add(warehouse, "prod", "noise_2")
    add(
        warehouse, "lucky", pl.col("noise_2") + pl.col("noise_4") * 0.07 + pl.col("noise_1") * 0.003
    )
    assert 0.025 < warehouse.compare("lucky", "prod")["p_value"][0] < 0.05
    assert warehouse.verdict().startswith("Replace prod")
    add(warehouse, "copy", "noise_2")
    assert_says(
        warehouse.report(tmp_path / "a.html").read_text("utf-8"),
        "Gini, which could be luck",
        "The interval leaves out zero for lucky",
        "among 2 challengers a gap of that size can come by chance",
    )


def test_the_pack_of_an_earlier_day_is_what_it_was(warehouse, tmp_path):
    def load(day, **scores):
        export = demo_export(day, n=8000)
        warehouse.load(export, book="loans", as_of=day, **ROLES)
        for name, (score, kind) in scores.items():
            warehouse.import_scores(export, name=name, dataset="loans", score=score, kind=kind)

    def pack(*runs, **options):
        page = warehouse.report(tmp_path / "a.html", runs or None, **options).read_text("utf-8")
        return words(page).partition(" UTC ")[2], charts(page)

    prod = ("pd", "probability")
    load("2021-06-30", prod=prod, bureau=("bureau_score", "points"))
    then = pack()
    load("2023-06-30", prod=prod, later=("debt_to_income", "risk"))
    assert pack(as_of="2021-06-30") == then
    assert "later" in warehouse.verdict("later", champion="prod", as_of="2021-06-30")
    assert pack("prod", "later", as_of="2021-06-30")[0].startswith("Backtest")
    assert "Too few loans have an outcome" in pack(as_of="2018-03-31")[0]


def test_bad_arguments_write_nothing(wh, tmp_path):
    for message, path, options in (
        (r"must end in \.html or \.xlsx", "a.pdf", {}),
        ("no run has the id nobody", "a.html", {"runs": ["nobody"]}),
        ("no run has the id nobody", "a.html", {"champion": "nobody"}),
        ("empty list", "a.html", {"runs": []}),
        ("champion='sharp' must be an import, or a run", "a.html", {"champion": "sharp"}),
        ("cannot be the champion: it read later loans", "a.html", {"champion": "reads_ahead"}),
        ("as_of= needs runs on own books with a horizon", "a.html", {"as_of": "2022-01-01"}),
    ):
        with pytest.raises(ValueError, match=message):
            wh.report(tmp_path / path, **options)
    with pytest.raises(ValueError, match="a loan book of your own"):
        wh.verdict("sharp")
    assert list(tmp_path.iterdir()) == []


def test_a_database_is_never_written_over(wh, tmp_path):
    disguised = shutil.copy(wh.path, tmp_path / "report.html")
    for path in (wh.path, disguised):
        with pytest.raises(ValueError, match="is a DuckDB file"):
            wh.report(path)
    assert disguised.read_bytes() == wh.path.read_bytes()


def test_the_command(wh, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("pamir_sql.report.reader._RUNS_THAT_TAKE_LONG", 2)
    out = tmp_path / "new folder" / "pack.xlsx"
    options = ["--champion", "weak", "--out", str(out), "--warehouse", str(wh.path)]
    assert cli.run(["report", "prod", *options]) == 0
    printed = capsys.readouterr()
    assert printed.out == f"{out}\n"
    assert "Report: reading 2 runs" in printed.err
    assert any(line.startswith("Replace weak: prod") for line in sheet(out, "Summary")["Finding"])
