"""No flattering or reversed figure under default settings, in Python or on the command line."""

import json
import re
import shlex
from datetime import date

import numpy as np
import polars as pl
import pytest
from analyses import lender
from sklearn.metrics import roc_auc_score

from pamir_sql import Dataset, cli, evaluate

WINDOWED = {"target": "bad", "time": "opened", "outcome_time": "defaulted", "horizon": "6mo"}
LOANS = lender.export(5, n=1500).filter(
    pl.col("defaulted").is_null() | (pl.col("defaulted") < date(2021, 11, 1))
)
# As an export of 30 November 2021 shows it: the youngest loans have had no time to default.
UNRIPE = lender.export(5, n=3000).with_columns(
    bad=(pl.col("defaulted") < date(2021, 12, 1)).fill_null(False)
)


def by_x(X_train, y_train, X_test):
    return X_test["x"]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, warehouse):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAMIR_SQL_WAREHOUSE", str(warehouse.path))

    def command(line, status=0, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        capsys.readouterr()
        assert cli.run([*shlex.split(line), *flags]) == status
        return capsys.readouterr()

    return command


def with_last_loan_in(year):
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    moved = pl.when(is_last).then(pl.date(year, 1, 1)).otherwise("opened")
    return LOANS.filter(~pl.col("bad") | ~is_last).with_columns(
        opened=moved, bad=pl.col("bad") & ~is_last, defaulted=pl.when(~is_last).then("defaulted")
    )


@pytest.mark.parametrize(
    ("table", "options", "in_python", "in_a_shell"),
    [
        (LOANS, {"target": "bad", "time": "opened"}, "horizon='12mo' with", "--horizon 12mo with"),
        (LOANS, WINDOWED | {"horizon": "12m"}, "12mo", "12mo"),
        (with_last_loan_in(2202), WINDOWED, "2202", r"line \d+.*2202"),
        (with_last_loan_in(2024), WINDOWED, "2024.*as_of=", "2024.*--as-of"),
        (LOANS, WINDOWED | {"as_of": "2021-06-30"}, "2021-06-30", r"line \d+.*2021-06-30"),
        (pl.concat([LOANS] * 2), {"target": "bad"}, "twice|repeat", "twice|repeat"),
        (LOANS.sort("bad"), {"target": "bad"}, "sorted|order", "sorted|order"),
        (LOANS, WINDOWED | {"features": "lost"}, r"drop=\['lost'\]", "--drop lost"),
    ],
)
def test_a_fit_that_would_flatter_is_refused(
    command, warehouse, table, options, in_python, in_a_shell
):
    options = {"features": "x"} | options
    with pytest.raises(ValueError, match=in_python):
        evaluate("logistic", Dataset.from_frame(table, name="b", **options), warehouse=warehouse)
    table.write_csv("loans.csv")
    assert re.search(in_a_shell, command("run logistic --file loans.csv", status=2, **options).err)
    assert not warehouse.path.exists()


def test_an_own_book_is_judged_on_arrival_and_after_its_horizon(command, memory):
    undated = Dataset.from_frame(LOANS, name="undated", target="bad", features="x")
    row = evaluate(
        by_x, ["demo_sme", undated], lag=100, k_refit=200, on_error="ignore", warehouse=memory
    )
    assert row["mode"].to_list() == ["arrival"] * 2
    dated = Dataset.from_frame(LOANS, name="dated", target="bad", time="opened", features="x")
    assert (
        evaluate(by_x, dated, lag=100, k_refit=200, mode="refresh", warehouse=memory)["mode"].item()
        == "refresh"
    )
    with pytest.raises(ValueError, match="12mo"):
        evaluate(by_x, Dataset.from_frame(LOANS, name="b", features="x", **WINDOWED), lag="12m")

    LOANS.write_csv("loans.csv")
    [row] = json.loads(
        command("run logistic --file loans.csv --features x --format json", **WINDOWED).out
    )
    assert (row["mode"], row["calendar_lag"], row["status"]) == ("arrival", "6mo", "scored")


@pytest.mark.parametrize("cadence", [{"k_refit": 25}, {}])
def test_the_order_within_a_month_changes_nothing(memory, cadence):
    monthly = LOANS.with_columns(pl.col("opened").dt.month_start())
    aucs = [
        evaluate(
            "logistic",
            Dataset.from_frame(table, name="m", features=["x", "amount"], **WINDOWED),
            warehouse=memory,
            **cadence,
        )["auc"].item()
        for table in (
            monthly,
            monthly.sort("opened", "bad"),
            monthly.sort("opened", ~pl.col("bad")),
        )
    ]
    assert aucs == pytest.approx([aucs[0]] * 3, abs=1e-6)


def noise_with_returning_customers(n=1500):
    """Labels are pure noise, but a customer who defaults gets no further loan."""
    random, waiting, customers = np.random.default_rng(0), list(range(200)), []
    y = random.random(n) < 0.3
    for pos, defaults in enumerate(y):
        customers.append(waiting.pop(0))
        waiting.append(200 + pos if defaults else customers[-1])
    table = pl.DataFrame({"customer": customers, "previous": np.roll(y, 1).astype(float), "y": y})
    return Dataset.from_frame(table, name="noise", target="y", trust=["customer", "previous"])


def test_a_refresh_run_that_reads_later_loans_has_no_arrival_figures(warehouse):
    def counts_loans(X_train, y_train, X_test):
        return -X_test["customer"].map(X_test["customer"].value_counts())

    book = noise_with_returning_customers()
    row = evaluate(counts_loans, book, lag=50, k_refit=50, mode="refresh", warehouse=warehouse).row(
        0, named=True
    )
    assert (row["auc"] > 0.7, row["row_independent"], row["auc_arrival"]) == (True, False, None)
    assert warehouse.leaderboard().select("rank", "auc_arrival").row(0) == (1, None)
    assert warehouse.replay("counts_loans", lag=100)["auc_arrival"].item() is None
    with pytest.raises(ValueError, match="read later loans"):
        warehouse.replay("counts_loans", mode="arrival")
    assert warehouse.validate("counts_loans", mode="arrival")["auc"].item() is None
    assert warehouse.sql("from arrival_scores").is_empty()


def test_an_arrival_run_that_reads_the_next_row_has_no_rank(warehouse):
    def peeks(X_train, y_train, X_test):
        return X_test["previous"].shift(-1).fillna(0.5)

    row = evaluate(peeks, noise_with_returning_customers(), lag=50, k_refit=50, warehouse=warehouse)
    assert row["row_independent"].item() is False
    assert warehouse.leaderboard().select("rank", "auc").row(0) == (None, None)


def test_scores_that_rank_backwards_need_their_kind(command, memory):
    table = LOANS.with_columns(points=600 - 50 * pl.col("x"))
    options = {"name": "card", "score": "points", "dataset": "loans", "target": "bad"}
    with pytest.raises(ValueError, match=r"ranks backwards.*kind='points'.*kind='risk'"):
        memory.import_scores(table, **options)
    auc = roc_auc_score(table["bad"], table["x"])
    assert memory.import_scores(table, kind="risk", **options)["auc"].item() == pytest.approx(
        1 - auc
    )
    table.write_csv("loans.csv")
    assert "--kind points" in command("import loans.csv", status=2, **options).err
    [row] = json.loads(command("import loans.csv --kind points --format json", **options).out)
    assert row["auc"] == pytest.approx(auc)


def test_an_import_of_unripe_labels_is_refused(command, memory):
    options = {"name": "a", "score": "a", "dataset": "loans", "target": "bad", "time": "opened"}
    with pytest.raises(ValueError, match=r"no time to default.*horizon='12mo'"):
        memory.import_scores(UNRIPE, **options)
    assert memory.import_scores(lender.export(5, n=3000), **options)["status"].item() == "scored"
    UNRIPE.write_csv("loans.csv")
    assert "--horizon 12mo" in command("import loans.csv", status=2, **options).err


def test_the_command_line_takes_sentinels_and_a_development_sample(command, warehouse):
    is_unscored = pl.col("x") > 1.5
    LOANS.with_columns(a=pl.when(is_unscored).then(-999).otherwise("a")).write_csv("loans.csv")
    line = "import loans.csv --name a --score a --file loans.csv --id loan --missing=-999"
    assert "no score" in command(line, status=2, **WINDOWED).err
    command(f"{line} --partial --trained-until 2020-06-30", **WINDOWED)
    judged = warehouse.judged("a")
    assert (judged["score"].min() > 0, judged["time"].min().date() > date(2020, 6, 30)) == (
        True,
        True,
    )


def test_nobody_bets_on_a_real_book_with_dates(memory):
    for time, has_evidence in (("opened", False), (None, True)):
        book = Dataset.from_frame(
            lender.export(1), name="b", target="bad", id="loan", time=time, features="x"
        )
        for name in "ab":
            memory.import_scores(
                lender.export(1), name=name, score=name, dataset=book, id="loan", kind="probability"
            )
        row = memory.compare("a", "b").row(0, named=True)
        assert (row["log_e_a"] is not None, row["log_e_b"] is not None) == (has_evidence,) * 2


def test_comparing_with_a_failed_run_tests_nothing(command, warehouse):
    book = Dataset.from_frame(LOANS, name="loans", target="bad", features="x")
    options = {"lag": 100, "k_refit": 200, "on_error": "ignore", "warehouse": warehouse}
    evaluate(by_x, book, **options)
    evaluate(lambda X, y, test: None, book, name="broken", **options)
    said = command("compare by_x broken", status=1).err
    assert "Nothing was tested" in said
    assert "broken failed on loans" in said


def test_of_the_same_call_made_twice_only_the_latest_is_ranked(warehouse):
    options = {"max_n": 1500, "lag": 200, "k_refit": 30, "name": "m", "warehouse": warehouse}
    first, second = (evaluate("logistic", "demo_sme", **options)["run_id"].item() for _ in range(2))
    other = evaluate(lambda X, y, test: test.index % 2, "demo_sme", **options)["run_id"].item()
    ranks = dict(warehouse.leaderboard().select("run_id", "rank").rows())
    assert ranks == {first: None, second: 1, other: 2}
