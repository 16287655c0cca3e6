"""A book's clock, features, attributes and amounts."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pamir_sql import Dataset
from pamir_sql.datasets.book import Roles, read_book
from pamir_sql.datasets.labels import DEFAULT, NEITHER, REPAID
from pamir_sql.durations import Duration, as_day
from pamir_sql.tables.table import FileOptions

pytestmark = pytest.mark.filterwarnings("ignore:Counted", "ignore:Left out")

LOANS = pl.DataFrame(
    {
        "status": ["bad", "paid", "bad", "open", None],
        "opened": [date(2020, month, 1) for month in (4, 3, 2, 1, 5)],
        "closed": [date(2020, 9, 1), date(2020, 6, 1), date(2022, 1, 1), None, None],
        "Loan Grade": ["A", None, "C", "D", "E"],
        "income": [10, 20, None, 40, 50],
        "owner": [True, False, None, True, True],
        "amount": [100, 200, 300, 0, 500],
        "lost": [50.5, None, 80, None, None],
    }
)
WINDOW = {"target": "status", "positive": "bad", "time": "opened"}
WINDOW |= {"outcome_time": "closed", "horizon": "12mo"}
STORED = {"attributes": ["loan_grade", "income", "owner"], "exposure": "amount", "loss": "lost"}


def book(frame=LOANS, **options):
    return Dataset.from_frame(frame, name="cards", **WINDOW | options)


def changed(**columns):
    return LOANS.with_columns(pl.Series(name, values) for name, values in columns.items())


@pytest.mark.parametrize("form", ["frame", "file"])
def test_what_is_stored_follows_its_loan(form, tmp_path):
    options = STORED | {"drop": "income", "negative": "paid", "as_of": "2022-06-30"}
    LOANS.write_csv(tmp_path / "cards.csv")
    read = {
        "frame": lambda: book(**options),
        "file": lambda: Dataset.from_file(tmp_path / "cards.csv", **WINDOW | options),
    }
    made = read[form]()
    assert made.X.columns == ["Loan Grade", "owner", "amount"]
    assert made.attributes.dtypes == [pl.String, pl.Float64, pl.String]
    assert made.attributes.to_dict(as_series=False) == {
        "Loan Grade": ["D", "C", None, "A"],
        "income": [40, None, 20, 10],
        "owner": ["true", None, "false", "true"],
    }
    assert (made.exposure.to_list(), made.loss.to_list()) == (
        [0, 300, 200, 100],
        [None, 80, None, 50.5],
    )
    assert made.default_time.to_list() == [None, datetime(2022, 1, 1), None, datetime(2020, 9, 1)]
    assert (made.y.tolist(), made.n_left_out, made.as_of) == ([0, 0, 0, 1], 1, date(2022, 6, 30))
    assert made.statuses == {"bad": DEFAULT, "paid": REPAID, "open": NEITHER}
    assert made.loans_key == book(**options).loans_key
    head = made.head(2)
    assert {len(part) for part in (head.attributes, head.loss, head.final_status)} == {2}


def test_dates_and_long_numbers_are_text_as_attributes():
    frame = changed(day=[datetime(2019, 1, 2)] * 5, customer=[2**60 + i for i in range(5)])
    made = book(frame, attributes=["day", "opened", "customer"], features=[])
    assert made.attributes.row(0) == ("2019-01-02", "2020-01-01", str(2**60 + 3))


def test_features_are_all_that_a_model_sees():
    named = book(features=["owner", "INCOME", "amount"], drop="amount", **STORED)
    assert named.X.columns == ["income", "owner"]
    assert named.fingerprint == book(drop=["Loan Grade", "amount", "lost"]).fingerprint


def test_categories_are_those_of_the_features():
    frame = LOANS.with_columns(pl.col("Loan Grade").cast(pl.Enum([*"EDCBA"])))
    assert book(frame).categories == {"Loan Grade": (*"EDCBA",)}
    assert book(frame, drop="Loan Grade", **STORED).categories == {}


def test_a_book_without_features_keeps_the_columns_asked_for():
    read = read_book(LOANS, Roles(**WINDOW, **STORED), FileOptions(), only=["income"])
    assert read.parts["X"].shape == (4, 0)
    assert read.table["income"].to_list() == read.parts["attributes"]["income"].to_list()


def test_the_key_of_the_loans_covers_what_the_fingerprint_does_not():
    later = [date(2020, 9, 2), *LOANS["closed"][1:]]
    variants = [
        book(**{"features": "owner"} | options)
        for options in (
            {},
            {"frame": changed(closed=later)},
            {"as_of": "2022-01-01"},
            {"as_of": "2022-01-02"},
            {"attributes": "income"},
            {"attributes": "income", "frame": changed(income=range(5))},
            {"attributes": "amount"},
            {"exposure": "amount"},
            {"loss": "amount"},
        )
    ]
    assert len({each.fingerprint for each in variants}) == 1
    assert len({each.loans_key for each in variants}) == len(variants)
    plain = book(outcome_time=None, negative="paid", drop="closed")
    assert (plain.loans_key, plain.default_time) == (plain.fingerprint, None)


def test_a_default_is_dated_on_the_books_wall_clock():
    frame = pl.DataFrame(
        {"status": ["bad"] * 2, "opened": [datetime(2020, 3, 1, 12)] * 2}
    ).with_columns(
        pl.col("opened").dt.replace_time_zone("America/New_York"),
        # Noon in New York, once summer time has begun, is 16:00 in UTC.
        closed=pl.datetime(2020, 4, 1, 16, pl.int_range(2), time_zone="UTC"),
    )
    made = book(frame, horizon="1mo")
    assert made.default_time.to_list() == [datetime(2020, 4, 1, 12), datetime(2020, 4, 1, 12, 1)]
    assert made.y.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["income", "status"]}, "'status' .* cannot be a feature"),
        ({"features": "lost", "loss": "lost"}, "'lost' .* cannot be a feature"),
        ({"features": "incme"}, "Did you mean 'income'"),
        ({"attributes": "incme"}, "Did you mean 'income'"),
        ({"trust": "incme"}, "Did you mean 'income'"),
        ({"attributes": "x", "drop": "x", "frame": changed(x=[[1]] * 5)}, "'x' .* attributes="),
        ({"exposure": "lost"}, "row 1 .* has no amount"),
        ({"exposure": "x", "frame": changed(x=[1, 1, -1, 1, 1])}, "row 2 .* not negative"),
        ({"exposure": "x", "frame": changed(x=[np.inf] * 5)}, "row 0 .* finite"),
        ({"exposure": "Loan Grade"}, "is not a number"),
        ({"loss": "x", "frame": changed(x=[np.inf] * 5)}, "row 0 .* is not finite"),
        ({"as_of": "2020-03-31"}, "row 0 .*'opened' .* after as_of='2020-03-31'"),
        ({"as_of": "2021-12-31"}, "row 2 .*'closed' .* after as_of='2021-12-31'"),
        ({"as_of": date.today() + timedelta(2)}, "is after today"),
        ({"as_of": "31/12/2023"}, "as_of must be a day"),
        ({"as_of": "2023-12-31", "time": None, "horizon": None, "outcome_time": None}, "time="),
        ({"frame": changed(opened=["15-Mar-20", "15-Mar-66"] + ["1-Jan-20"] * 3)}, "row 1 .*today"),
        ({"frame": changed(closed=[date(2202, 1, 1)] * 5)}, "row 0 .*'closed' .* after today"),
        ({"horizon": "12m"}, "ambiguous.*horizon='12mo'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        book(**options)


def test_as_of_lasts_to_the_end_of_its_day_and_a_planned_end_may_be_later():
    closed = [datetime(2022, 1, 1, 23, 59), datetime(2090, 1, 1), datetime(2020, 5, 1), None, None]
    assert book(changed(closed=closed), as_of="2022-01-01").y.tolist() == [0, 1, 0, 0]


def dated(days, **options):
    frame = pl.DataFrame({"y": np.arange(len(days)) % 2, "opened": days})
    return Dataset.from_frame(frame, name="a", target="y", time="opened", **options)


@pytest.mark.parametrize("n_stragglers", [1, 5])
def test_a_few_loans_long_after_the_rest_need_as_of(n_stragglers):
    rest = [date(2014, 1, 1) + timedelta(i) for i in range(365)]
    days = [date(2016 + i, 1, 1) for i in range(n_stragglers)] + rest
    with pytest.raises(ValueError, match=r"row 0 .*2016-01-01.*ends on 2014-12-31.*as_of="):
        dated(days, horizon="12mo")
    assert len(dated(days, horizon="12mo", as_of="2020-01-01")) == len(days)
    assert len(dated(days, horizon="13mo")) == len(days)


def test_a_later_cohort_and_regular_gaps_are_no_stragglers():
    assert len(dated([date(2014, 1, 1)] * 300 + [date(2018, 1, 1)] * 30, horizon="12mo")) == 330
    monthly = pl.date_range(date(2000, 1, 1), date(2019, 12, 1), "1mo", eager=True)
    assert len(dated(monthly, horizon="2w")) == 240


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("1y6mo", Duration(months=18)),
        ("1h30m", Duration(microseconds=5400 * 10**6)),
        ("100y", Duration(months=1200)),
        (timedelta(minutes=1), Duration(microseconds=60 * 10**6)),
        (Duration(days=3), Duration(days=3)),
    ],
)
def test_durations_of_a_book(value, expected):
    assert Duration.of_book(value, "lag") == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("12m", "ambiguous.*lag='12mo'"),
        ("12M", "ambiguous.*lag='12mo'"),
        ("1y6m", "ambiguous.*lag='1y6mo'"),
        ("6m1y", "ambiguous.*lag='6mo1y'"),
        ("300000y", "at most 100 years"),
        ("9" * 30 + "s", "at most 100 years"),
        (timedelta.max, "at most 100 years"),
        (12, "must be a duration"),
    ],
)
def test_durations_that_no_book_has(value, message):
    with pytest.raises(ValueError, match=message):
        Duration.of_book(value, "lag")


def test_days():
    day = date(2023, 12, 31)
    forms = [day, str(day), datetime(2023, 12, 31, 23), pd.Timestamp(day), np.datetime64(day)]
    assert {as_day(form, "as_of") for form in forms} == {day}
    for wrong in ("2023-02-30", "2023", None, pd.NaT):
        with pytest.raises(ValueError, match="as_of must be a day"):
            as_day(wrong, "as_of")
