from datetime import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pamir_sql import Dataset
from pamir_sql.tables.cells import typed_columns
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import Request


@pytest.fixture(params=["pandas", "Arrow", "Parquet"])
def convert(request, tmp_path):
    def to_parquet(frame):
        frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
        return tmp_path / "a.parquet"

    return {"pandas": lambda frame: frame, "Arrow": pa.table, "Parquet": to_parquet}[request.param]


def test_categories_keep_their_order(convert):
    grade = pd.Categorical(["low ", None, "high"], ["low ", "NA", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"grade": grade, "city": pd.Categorical([*"aba"]), "note": [*"xyz"]})
    table = open_table(convert(frame), Request([]))
    assert table.categories == {"grade": ("low", "mid", "high"), "city": None}
    assert typed_columns(table, ["grade"])[0].to_list() == ["low", None, "high"]


def test_polars_categories(tmp_path):
    schema = {"grade": pl.Enum(["B", "A"]), "city": pl.Categorical}
    frame = pl.DataFrame({"grade": ["A"], "city": ["x"]}, schema=schema)
    frame.write_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert open_table(source, Request([])).categories == {"grade": ("B", "A"), "city": None}


def test_categories_of_numbers_and_bins():
    term = pd.Categorical([36, 60], [60, 36], ordered=True)
    table = open_table(
        pd.DataFrame({"term": term, "age": pd.cut([9, 10], [0, 9, 99])}), Request([])
    )
    assert table.categories == {"term": ("60", "36"), "age": ("(0, 9]", "(9, 99]")}
    columns = typed_columns(table, ["term", "age"])
    assert [column.to_list() for column in columns] == [[36, 60], ["(0, 9]", "(9, 99]"]]


@pytest.mark.parametrize(("unit", "second"), [("M", 2), ("Q", 4)])
def test_a_period_is_its_start(convert, unit, second):
    opened = pd.period_range("2020-01", periods=2, freq=unit)
    source = convert(pd.DataFrame({"y": [0, 1, None], "opened": [*opened, pd.NaT]}))
    with pytest.warns(UserWarning, match="Left out 1 row"):
        book = Dataset.from_frame(source, name="a", target="y", time="opened")
    assert book.time.to_list() == [datetime(2020, 1, 1), datetime(2020, second, 1)]
