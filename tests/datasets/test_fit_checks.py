import ast
import re
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from pamir_sql import Dataset, demo_book, load_dataset
from pamir_sql.datasets import fit_checks
from pamir_sql.datasets.fit_checks import check_fit

SHARED_TABLES = "conorsully laotse lc_small poland_1yr poland_5yr sba south_german taiwan"


def own(frame, **options):
    return Dataset.from_frame(frame, **{"target": "y", "name": "mine"} | options)


@pytest.fixture(scope="module")
def loans():
    book = demo_book(2000)
    return book.X.with_columns(y=book.y, opened=book.time.dt.truncate("1q"))


@pytest.mark.parametrize("id", SHARED_TABLES.split())
def test_the_benchmark_tables_pass_as_own_books(id, real_tables):
    check_fit(replace(load_dataset(id), kind="own"), as_stream=True)


def test_a_very_bad_grade_passes_as_dummies_too(real_tables):
    book = load_dataset("laotse")
    check_fit(replace(book, X=book.X.to_dummies("loan_grade"), kind="own"), as_stream=True)


@pytest.mark.parametrize("copies", [[2000], [2000, 2000], [300]])
@pytest.mark.parametrize("time", [None, "opened"])
def test_pasted_rows_are_refused_in_any_order(loans, copies, time):
    pasted = pl.concat([loans, *map(loans.head, copies)]).sample(fraction=1, shuffle=True, seed=0)
    options = {"time": time} if time else {"drop": "opened"}
    with pytest.raises(ValueError, match=f"{sum(copies):,} of its {len(pasted):,} rows .* id="):
        check_fit(own(pasted, **options), as_stream=False)
    check_fit(own(pasted.with_row_index("k"), id="k", **options), as_stream=False)


def test_a_few_natural_repeats_pass(loans):
    check_fit(own(pl.concat([loans, loans.head(40)]), drop="opened"), as_stream=True)


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("levels", [2, 6, 12, 30])
def test_a_table_of_categories_passes_unless_it_is_pasted(n, levels):
    random = np.random.default_rng(levels)
    shares = random.dirichlet(np.full(levels, 3))
    columns = {name: random.choice(levels, n, p=shares) for name in "abc"}
    table = pl.DataFrame(columns | {"y": random.random(n) < 0.2})
    check_fit(own(table), as_stream=True)
    if levels > 2:
        with pytest.raises(ValueError, match="pasted twice"):
            check_fit(own(pl.concat([table, table])), as_stream=True)


@pytest.mark.parametrize("order", [["y"], ["status"], ["housing", "status"]])
def test_a_stream_is_refused_on_a_book_sorted_by_status(loans, order):
    others = np.random.default_rng(0).choice(["Current", "Paid"], len(loans))
    loans = loans.with_columns(status=np.where(loans["y"], "Default", others)).sort(order)
    book = own(loans, drop=["opened", "status"])
    check_fit(book, as_stream=False)
    with pytest.raises(ValueError, match=r"sorted by status: .* time=, or else shuffle"):
        check_fit(book, as_stream=True)


def test_the_order_within_a_date_matters_only_without_a_horizon(loans):
    loans = loans.sort("y")
    check_fit(own(loans, time="opened", horizon="12mo"), as_stream=True)
    with pytest.raises(ValueError, match=r"within each date.*horizon="):
        check_fit(own(loans, time="opened"), as_stream=True)


def test_a_million_loans_through_a_downturn_pass():
    era = np.linspace(0, 1, 1_000_000)
    y = np.random.default_rng(0).random(len(era)) < np.where(abs(era - 0.5) < 0.1, 0.4, 0.02)
    check_fit(own(pl.DataFrame({"y": y})), as_stream=True)


@pytest.mark.filterwarnings("error")
def test_the_refusal_gives_a_list_to_paste_and_trust_clears_a_column(loans):
    loans = loans.with_columns(lost=pl.col("y") * pl.col("age"), gone=pl.col("y") == 1)
    with pytest.raises(ValueError, match=r"'lost': alone tells the defaults .*AUC 1.000") as error:
        check_fit(own(loans, drop="opened"), as_stream=True)
    drop = ast.literal_eval(re.search(r"drop=(\[.*\])", str(error.value))[1])
    assert drop == ["opened", "lost", "gone"]
    check_fit(own(loans, drop=drop), as_stream=True)
    check_fit(own(loans, drop="opened", trust=["Lost", "gone"]), as_stream=True)
    with pytest.raises(ValueError, match=r"has 1 feature .*\n  'gone'"):
        check_fit(own(loans, drop="opened", trust="lost"), as_stream=True)


def test_only_own_books_are_checked_and_only_once(monkeypatch):
    searched = []
    monkeypatch.setattr(fit_checks, "find_suspects", searched.append)
    demo = demo_book(100)
    book = replace(demo, kind="own")
    for each in (demo, book, book):
        check_fit(each, as_stream=True)
    assert searched == [book]


@pytest.mark.parametrize("n", [2, 3, 30])
def test_tiny_and_odd_books_pass(n):
    frame = pl.DataFrame({"y": np.arange(n) % 2, "k": np.arange(n)}).with_columns(
        opened=date(2020, 1, 1), ended=date(2020, 3, 1), empty=None, same=1, word=pl.lit("a")
    )
    frame = frame.with_columns(far=pl.col("k") / 0)
    check_fit(own(frame, time="opened", outcome_time="ended", horizon="1y"), as_stream=True)
