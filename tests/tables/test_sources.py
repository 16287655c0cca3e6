"""Formats, archives and sets of files."""

import bz2
import gzip
import lzma
import pickle
import zipfile
from datetime import date, datetime
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from pamir_sql import Dataset
from pamir_sql.datasets import read_table
from pamir_sql.tables import archives
from pamir_sql.tables.sources import source_name

CSV = b"y,x\n0,1.5\n1,2\n"
ROWS = [(0, 1.5), (1, 2)]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def zipped(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def assert_three_loans(path, **options):
    book = Dataset.from_file(path, target="bad", time="opened", **options)
    assert (book.name, book.y.tolist()) == ("loans", [0, 1, 0])
    assert book.time.dt.date().to_list() == [date(2001, 4, day) for day in (9, 10, 11)]
    assert book.X.rows() == [(1.5, "São Paulo"), (None, "Oslo"), (3, None)]


def test_stata():
    loans = {
        "bad": [0, 1, 0],
        "opened": pd.date_range("2001-04-09", periods=3),
        "amount": [1.5, None, 3],
        "city": ["São Paulo", "Oslo", ""],
    }
    dates = {"opened": "td"}
    pd.DataFrame(loans).to_stata("loans.dta", write_index=False, convert_dates=dates, version=118)
    assert_three_loans("loans.dta")


def test_sas():
    # The loans of `test_stata`, converted by ReadStat, which leaves the dates as day numbers.
    assert_three_loans(Path(__file__).with_name("loans.sas7bdat.gz"), date_format="sas")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sas7bdat", CSV, "cannot be read as a SAS file"),
        ("a.dta", CSV, "cannot be read as a Stata file"),
        ("a.sav", b"$FL2@(#) IBM SPSS\0\2", "is an SPSS file, not text"),
        ("a.csv", gzip.compress(CSV), "is a gzip archive.*usual ending"),
        ("a.pkl", pickle.dumps(ROWS), "is a binary file, not text"),
        ("a.csv.gz", gzip.compress(CSV)[:-9], "cannot be unpacked"),
        ("a.zip", CSV, "cannot be unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_other_formats_are_named(name, content, message, encoding):
    with pytest.raises(ValueError, match=message):
        read_table(save(name, content), encoding=encoding)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(suffix, module):
    assert read_table(save(f"a.csv.{suffix}", module.compress(CSV))).rows() == ROWS
    with pytest.raises(ValueError, match=f"a.csv.{suffix}, line 4: 1 cell"):
        read_table(save(f"a.csv.{suffix}", module.compress(CSV + b"1\n")))


def test_a_database_is_named():
    with duckdb.connect("a.duckdb"), pytest.raises(ValueError, match="is a DuckDB database"):
        read_table("a.duckdb")


def test_a_zip_with_one_table():
    extras = {"README.txt": "Hello", "terms.pdf": "", "__MACOSX/in/._a.csv": "junk"}
    assert read_table(zipped("a.zip", {"in/a.csv": CSV, **extras})).rows() == ROWS
    with pytest.raises(ValueError, match=r"one table, but holds 'a.csv', 'b.csv'"):
        read_table(zipped("a.zip", {"a.csv": CSV, "b.csv": CSV}))


def test_the_limit_on_unpacking(monkeypatch):
    paths = [zipped("a.zip", {"a.csv": CSV}), save("a.csv.gz", gzip.compress(CSV))]
    for path in paths:
        monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", len(CSV))
        assert read_table(path).rows() == ROWS
        monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", len(CSV) - 1)
        with pytest.raises(ValueError, match="more than the limit of 13 bytes"):
            read_table(path)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("path", ["loans", "loans/2020-*", "**/2020-0[1-4].*"])
def test_monthly_files_are_one_table(path):
    save("loans/2020-01.csv", "id,Bad Loan,opened,x\n007,0,01/02/2020,1.5\n")
    save("loans/2020-02.csv.gz", gzip.compress(b'x,opened,id,bad_loan\n"1,200.5",13/02/2020,8,1\n'))
    save("loans/2020-03.csv", "id,Bad Loan,opened,x\n")
    april = {"id": [9], "bad loan": [0], "opened": [date(2020, 4, 1)], "x": [3]}
    pl.DataFrame(april).write_parquet("loans/2020-04.parquet")
    save("loans/.DS_Store", "junk")
    book = Dataset.from_file(path, target="bad loan", time="opened", id="id")
    assert (book.id.to_list(), book.y.tolist()) == (["007", "8", "9"], [0, 1, 0])
    assert book.X["x"].to_list() == [1.5, 1200.5, 3]
    assert book.time[0] == datetime(2020, 2, 1)


def test_columns_and_files_that_do_not_belong_everywhere():
    save("loans/1.csv", "y;x;old\n0;1,5;a\n")
    save("loans/2.csv", "y;x;new\n1;1.200;7\n")
    save("loans/notes.md", "Hello")
    with pytest.warns(UserWarning, match="loans") as caught:
        book = Dataset.from_file("loans", target="y", drop="old")
    assert book.X.rows() == [(1.5, None), (1200, 7)]
    assert "'notes.md'" in str(caught[0].message)
    assert "'new' (not in 1.csv)" in str(caught[1].message)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("y,x\n\n1,2\n0,oops\n", r"loans, 2.csv, line 4: column 'x' holds 'oops'"),
        ("z,x\n1,2\n", r"2.csv has no column 'y'"),
        ("y;x\n1;2,5\n", r"1.csv has a decimal point and 2.csv a decimal comma"),
    ],
)
def test_a_fault_names_its_file(second, message):
    save("loans/1.csv", CSV)
    save("loans/2.csv", second)
    with pytest.raises(ValueError, match=message):
        Dataset.from_file("loans", target="y")


@pytest.mark.parametrize("path", [".", "*.csv"])
def test_no_files(path):
    with pytest.raises(ValueError, match="no file with a table"):
        read_table(path)


@pytest.mark.parametrize(
    "path", ["loans.csv", "a/loans.csv.gz", "loans.zip", "loans/", "loans/*.csv", "a/loans_*.csv"]
)
def test_source_name(path):
    Path("loans").mkdir()
    assert source_name(path) == "loans"


def test_a_stray_cell_in_a_workbook():
    def with_cell(place, value):
        with xlsxwriter.Workbook("a.xlsx") as book:
            sheet = book.add_worksheet()
            for i, row in enumerate([("y", "x"), *ROWS]):
                sheet.write_row(i, 0, row)
            sheet.write(place, value, book.add_format({"bold": True}))
        return "a.xlsx"

    assert read_table(with_cell("XFD1048576", None)).rows() == ROWS
    for value in (1, " "):
        with pytest.raises(ValueError, match=r"column XFD and row 1,048,576.*Delete the stray"):
            read_table(with_cell("XFD1048576", value))


def test_a_very_long_line():
    with pytest.raises(ValueError, match="line 1 is longer than the limit of 1,000,000 bytes"):
        read_table(save("a.csv", b"1," * 2_000_000))
    longest = CSV + b"0," + b"9" * 999_997 + b"a"
    assert len(read_table(save("a.csv", longest), text="x")) == 3
    with pytest.raises(ValueError, match="line 4 is longer"):
        read_table(save("a.csv", longest + b"a"), text="x")


def test_an_option_that_does_not_exist():
    with pytest.raises(TypeError, match=r"read_table\(\) has no option 'seperator'.*'separator'"):
        read_table("a.csv", seperator=";")
    with pytest.raises(TypeError, match=r"from_file\(\) has no option 'colums'.*'columns'"):
        Dataset.from_file("a.csv", target="y", colums=["y"])
