from datetime import date

import numpy as np
import polars as pl
import pytest
from analyses import lender
from analyses.calendar_runs import telling
from dateutil.relativedelta import relativedelta
from scipy import special, stats

from pamir_sql import Dataset, cli, evaluate

LOANS = lender.export(5, n=500, days=640)
SELECTIONS = [
    {},
    {"by": ["region"], "weighted": True},
    {"period": (date(2020, 9, 1), None), "as_of": date(2021, 8, 20), "horizon": "3mo"},
]


def run(warehouse, **settings):
    book = lender.as_book(LOANS)
    return evaluate(telling, book, min_defaults=8, warehouse=warehouse, **settings)["run_id"].item()


def months_between(earlier, later):
    months = 12 * (later.year - earlier.year) + later.month - earlier.month
    return months - (later.day < earlier.day)


def aged_scores(warehouse, run_id, selection):
    """For each segment, every score of its judged loans, with its age and the newest score."""
    scores = warehouse.sql(
        """
        select id as loan, refit_date, score from predictions
        join refits using (run_id, dataset, refit) join outcomes using (run_id, dataset, pos)
        where run_id = ? order by refit
        """,
        [run_id],
    ).with_columns(fresh=pl.col("score").last().over("loan"))
    for segment, loans in lender.judged(LOANS, lender.last_day(LOANS), **selection).items():
        rows = scores.join(loans, on="loan", maintain_order="left")
        ages = [months_between(*days) for days in rows.select("refit_date", "opened").rows()]
        yield segment, rows.with_columns(age=pl.Series(ages))


def by_key(figures, keys, values):
    return dict(zip(figures.select(keys).rows(), figures.select(values).rows(), strict=True))


@pytest.mark.parametrize(
    ("settings", "selection"),
    [
        *(({"refit_every": "2mo", "start": "2020-08-15"}, each) for each in SELECTIONS),
        ({"refit_every": "10d"}, {}),
        ({"refit_every": "never", "keep": "committed"}, {}),
    ],
)
def test_each_age_is_set_against_the_arrival_scores_of_its_loans(memory, settings, selection):
    run_id = run(memory, **settings)
    expected = {}
    for segment, scores in aged_scores(memory, run_id, selection):
        for (age,), rows in scores.unique(["loan", "age"], keep="last").group_by("age"):
            diff, se = lender.auc_and_se(rows, "score", less="fresh")
            expected[*segment, age] = pytest.approx(
                (
                    len(rows),
                    lender.auc_and_se(rows, "score")[0],
                    lender.auc_and_se(rows, "fresh")[0],
                    diff,
                    None if se is None else diff - stats.norm.ppf(0.975) * se,
                ),
                abs=1e-8,
            )
    figures = memory.decay(run_id, **selection)
    values = ["n", "auc", "auc_fresh", "auc_diff", "ci_low"]
    assert by_key(figures, [*selection.get("by", ()), "age"], values) == expected
    assert figures["auc"].count() > 3


@pytest.mark.parametrize(
    ("window", "selection"), [*zip([None, "5mo", "1mo"], SELECTIONS, strict=True)]
)
def test_the_matrix_has_each_refit_in_each_window(memory, window, selection):
    start, size = date(2020, 8, 15), int((window or "2mo").removesuffix("mo"))
    run_id = run(memory, refit_every="2mo", start=start)
    expected = {}
    for segment, scores in aged_scores(memory, run_id, selection):
        windows = [
            start + relativedelta(months=months_between(start, day) // size * size)
            for day in scores["opened"]
        ]
        for cell, rows in scores.group_by("refit_date", pl.Series("window", windows)):
            expected[*segment, *cell] = pytest.approx(
                (len(rows), rows["age"].min(), lender.auc_and_se(rows, "score")[0])
            )
    figures = memory.decay(run_id, matrix=True, window=window, **selection)
    keys = [*selection.get("by", ()), "refit_date", "window_start"]
    assert by_key(figures, keys, ["n", "age", "auc"]) == expected


@pytest.mark.parametrize("turn", [0, 1.5])
def test_planted_drift_shows_and_a_steady_book_loses_only_noise(memory, turn):
    """Over five years, the risk moves from one feature to the other by the angle `turn`."""
    random, n = np.random.default_rng(0), 8000
    u, v, share = *random.normal(size=(2, n)), np.linspace(0, 1, n)
    risk = special.expit(1.2 * (np.cos(turn * share) * u + np.sin(turn * share) * v) - 1.5)
    days = np.datetime64("2018-01-01") + (share * 1825).astype("timedelta64[D]")
    table = pl.DataFrame({"u": u, "v": v, "bad": random.random(n) < risk, "opened": days})
    book = Dataset.from_frame(table, name="book", target="bad", time="opened", horizon="3mo")
    settings = {"refit_every": "6mo", "train_window": "12mo", "start": "2019-04-01"}
    run_id = evaluate("logistic", book, warehouse=memory, **settings)["run_id"].item()
    old = memory.decay(run_id).filter(pl.col("age").is_in([18, 24, 30]))
    assert (old["ci_high"] < 0).to_list() == [bool(turn)] * 3
    assert (old["ci_low"] < 0).all()


@pytest.mark.parametrize(
    ("settings", "asked", "message"),
    [
        ({"k_refit": 30}, {}, "decay needs a run with a calendar lag and refit_every"),
        ({"keep": "committed"}, {}, "not pruned"),
        ({}, {"window": "3mo"}, "goes with matrix=True"),
        ({}, {"matrix": True, "window": "30d"}, "whole months"),
        ({}, {"matrix": True, "window": "0mo"}, "whole months"),
    ],
)
def test_refusals(memory, settings, asked, message):
    with pytest.raises(ValueError, match=message):
        memory.decay(run(memory, **settings), **asked)


def test_many_runs_at_once_and_the_command_line(warehouse, capsys):
    run(warehouse, k_refit=30)
    run_id = run(warehouse, refit_every="3mo")
    expected = warehouse.decay(run_id)
    assert warehouse.sql("from decay_runs('runs')").select(expected.columns).equals(expected)
    capsys.readouterr()
    command = "decay telling --matrix --window 6mo --format csv --warehouse"
    assert cli.run([*command.split(), str(warehouse.path)]) == 0
    matrix = warehouse.decay(run_id, matrix=True, window="6mo")
    assert capsys.readouterr().out == matrix.write_csv()
