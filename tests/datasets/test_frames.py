import warnings
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import given, settings
from hypothesis import strategies as st

from pamir_sql import Dataset
from pamir_sql.datasets.score_files import scored_book, scores_by_id

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def book(columns, **options):
    frame = pl.DataFrame(columns) if isinstance(columns, dict) else columns
    return Dataset.from_frame(frame, **{"target": "y", "name": "taiwan"} | options)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ([1, 0, 0], {}),
        ([1.0, 0.0, -0.0], {}),
        ([True, False, False], {}),
        (["TRUE", " false", "0.0"], {}),
        ([1, 0, 0], {"positive": "1"}),
        ([0, 1, 1], {"positive": 0}),
        ([2.0, 1.0, 1.0], {"positive": ["2"], "negative": 1}),
        ([False, True, True], {"positive": "False"}),
        (["Charged Off", "Fully Paid", "fully paid "], {"positive": "charged off"}),
        (["90+", "None", "None"], {"positive": "90+", "negative": "None"}),
        (pl.Series(["b", "g", "g"], dtype=pl.Categorical), {"positive": "b"}),
    ],
)
def test_label_spellings(labels, options):
    made = book({"y": labels}, **options)
    assert (made.y.tolist(), made.kind, made.X.shape) == ([1, 0, 0], "own", (3, 0))


def test_rows_without_a_final_label_are_left_out_and_counted():
    columns = {"y": ["bad", "open", None, "good", "open"], "x": range(5)}
    with pytest.warns(UserWarning, match="Left out") as caught:
        made = book(columns, positive="bad", negative="good")
    assert made.X["x"].to_list() == [0, 3]
    assert [str(each.message) for each in caught] == [
        "Left out 2 rows, neither default nor repaid: 'open' (2).",
        "Left out 1 row with no 'y'.",
    ]
    assert caught[0].filename == __file__


def test_a_status_that_this_export_lacks_is_no_misspelling():
    with pytest.warns(UserWarning, match="never holds 'late 120'"):
        made = book({"y": ["late 90", "late 10"]}, positive=["late 90", "late 120"])
    assert made.y.tolist() == [1, 0]


DAYS = [date(2020, 1, 1), date(2020, 1, 2)]
WINDOW = {"time": "t", "horizon": "1y", "outcome_time": "end"}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": [0, 1, 2]}, {}, r"row 2 .*'2', which is not 0, 1.*positive="),
        ({"y": [*"abc"]}, {"positive": "a"}, r"'c' \(1\), 'b' \(1\).*negative="),
        ({"y": ["Default", "ok"]}, {"positive": "Defualt"}, "Did you mean 'Default'"),
        ({"y": ["late", "Default", "ok"]}, {"positive": ["late", "Defualt"]}, "Did you mean"),
        ({"y": [*"ab"]}, {"positive": "a", "negative": "A"}, "in both"),
        ({"y": [0, 1]}, {"negative": 0}, "needs positive="),
        ({"y": [0, 0]}, {}, "one class only: no loan"),
        ({"y": [*"aa"]}, {"positive": "a"}, "one class only: every loan"),
        ({"y": [None, None]}, {}, "no labels"),
        ({"y": []}, {}, "no rows"),
        ({"y": [0, 1], "income": [1, 2]}, {"drop": "incme"}, "Did you mean 'income'"),
        ({"y": [0, 1], "x": [[1], [2]]}, {}, "'x' holds List.*drop="),
        ({"y": [0, 1], "k": ["17", "17.0"]}, {"id": "k"}, r"1 repeated id: '17' \(row 0"),
        ({"y": [0, 1], "k": [1.0, np.nan]}, {"id": "k"}, "row 1 .* has no id"),
        ({"y": [0, 1], "t": [DAYS[0], None]}, {"time": "t"}, "row 1 .* has no date"),
        ({"y": [0, 1], "t": [1, 2]}, {"time": "t"}, "not a date"),
        ({"y": [0, 1]}, {"id": "y"}, "different columns"),
        ({"y": [0, 1]}, {"name": ""}, "name must be text"),
        ({"y": [0, 1]}, {"horizon": "1y"}, "needs time="),
        ({"y": [0, 1], "t": DAYS}, {"time": "t", "horizon": 12}, "must be a duration"),
        ({"y": [0, 1], "t": DAYS}, {"time": "t", "outcome_time": "t"}, "needs horizon="),
        ({"y": [0, 1], "t": DAYS, "end": [DAYS[0], None]}, WINDOW, "no date for a default"),
        ({"y": [0, 1], "t": DAYS, "end": DAYS[::-1]}, WINDOW, "is before the loan's 't'"),
        ({"y": [0, 1], "t": DAYS, "end": [None, date(2024, 1, 1)]}, WINDOW, "within the horizon"),
    ],
)
def test_refusals(columns, options, message):
    with pytest.raises(ValueError, match=message):
        book(columns, **options)


def test_every_kind_of_frame_gives_the_same_book():
    frame = pl.DataFrame(
        {
            "y": [1, 0, 0],
            "n": [1.5, None, 3.0],
            "s": ["a", None, "None"],
            "b": [True, None, False],
            "t": [date(2020, 1, 3), *DAYS],
            "k": [3, 1, 2],
        }
    )
    shuffled_index = frame.to_pandas().set_axis([7, 7, 0])
    frames = [
        frame.lazy(),
        frame.to_arrow(),
        frame.with_columns(pl.col("n").cast(pl.Decimal(9, 2)), pl.col("s").cast(pl.Categorical)),
        frame.with_columns(pl.col("n").fill_null(np.nan), pl.col("t", "k").cast(pl.String)),
        shuffled_index,
        shuffled_index.convert_dtypes(),
        shuffled_index.set_index("k"),
        shuffled_index.assign(n=np.array([Decimal("1.5"), "n/a", 3], dtype=object)),
    ]
    expected = book(frame, time="t", id="k")
    assert expected.X.rows() == [(None, None, None), (3, "None", False), (1.5, "a", True)]
    assert expected.id.to_list() == ["1", "2", "3"]
    for other in frames:
        assert book(other, time="t", id="k").fingerprint == expected.fingerprint
    assert frame.shape == (3, 6)


def test_pandas_names():
    assert book(pd.DataFrame([[0, 5], [1, 6]]), target=0).X.columns == ["1"]
    with pytest.raises(ValueError, match="more than one column named 'x'"):
        book(pd.DataFrame([[0, 1, 1]], columns=[*"yxx"]))


def test_date_columns_are_listed_and_left_out():
    columns = {"y": [0, 1], "a": DAYS, "b": ["Dec-2011", None], "c": [20200131, 20191201]}
    with pytest.warns(UserWarning, match="Date columns .*: 'a', 'b', 'c'.$"):
        made = book(columns | {"amount": [20200131, 20209999], "term": ["36 months", "May"]})
    assert made.X.columns == ["amount", "term"]


def test_numbers_stored_as_text_stay_text_but_not_silently():
    columns = {"y": [0, 1], "zip": ["01234", "99999"]}
    with pytest.warns(UserWarning, match="Stored as text.*'zip'"):
        assert book(columns).X["zip"].to_list() == columns["zip"]
    assert book(columns, text="zip").X["zip"].to_list() == columns["zip"]


loans = st.tuples(
    st.dates(date(2020, 1, 27), date(2020, 4, 2)),
    st.sampled_from(["bad", "good", "open", "late"]),
    st.integers(26, 33),
)


@settings(max_examples=40)
@given(st.lists(loans, max_size=25), st.sampled_from([None, "America/New_York"]))
def test_windowed_labels_and_order_match_a_loop(rows, zone):
    rows = [(date(2020, 1, 31), "bad", 29), (date(2020, 1, 31), "bad", 30), *rows]
    frame = pl.DataFrame(
        [
            (i, day, status, day + timedelta(life) if status in ("bad", "good") else None)
            for i, (day, status, life) in enumerate(rows)
        ],
        schema=["k", "t", "y", "end"],
        orient="row",
    ).with_columns(pl.col("t").cast(pl.Datetime("ms")).dt.replace_time_zone(zone))
    with warnings.catch_warnings(action="ignore"):
        made = book(frame, positive="bad", id="k", time="t", horizon="1mo", outcome_time="end")
    in_order = sorted(enumerate(rows), key=lambda row: row[1][0])
    assert made.id.to_list() == [str(i) for i, _ in in_order]
    assert made.y.tolist() == [
        status == "bad" and day + timedelta(life) <= day + relativedelta(months=1)
        for _, (day, status, life) in in_order
    ]
    assert (made.time.dtype, str(made.horizon)) == (pl.Datetime("us", zone), "1mo")


def test_scores_follow_their_rows():
    frame = pl.DataFrame(
        {"y": [1, None, 0], "t": [DAYS[1], None, DAYS[0]], "s": [9, None, 2], "other": [[1]] * 3}
    )
    with pytest.warns(UserWarning, match="Left out 1 row"):
        made, scores = scored_book(frame, {"target": "y", "time": "t"}, score="S", name="a")
    assert (made.y.tolist(), scores.values.to_list(), made.X.width) == ([0, 1], [2.0, 9.0], 0)
    with pytest.raises(ValueError, match=r"row 1 .*'s' has no score"):
        scored_book(
            pl.DataFrame({"y": [0, 1], "s": [1.0, np.nan]}), {"target": "y"}, score="s", name="a"
        )


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([17, 10**17 + 1], ["17", "100000000000000001"]),
        ([17.0, 1e17, 1.5, np.nan], ["17", "100000000000000000", "1.5", None]),
        ([Decimal("17.00")], ["17"]),
        ([" 17", "17.0", "007", "v1.0", ""], ["17", "17", "007", "v1.0", None]),
    ],
)
def test_ids_match_however_they_are_stored(ids, expected):
    frame = pl.DataFrame({"k": ids}).with_columns(s=1)
    assert scores_by_id(frame, {"id": "k"}, score="s")[0].to_list() == expected
