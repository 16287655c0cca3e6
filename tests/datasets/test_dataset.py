import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from pamir_sql import Dataset
from pamir_sql.catalog import dataset_info, demo_book, list_demo_books, load_dataset
from pamir_sql.durations import Duration


def test_demo_books_never_change():
    assert {id: load_dataset(id).fingerprint for id in list_demo_books()} == {
        "demo_cards": "c1578dc0c5fa523c3853eed0ffb60c9b",
        "demo_auto": "8f0de2d8af6fe36192390eaec96f7dbb",
        "demo_sme": "710f73bd1ba34ab0de1cd61cd6be4c3e",
    }


@pytest.mark.parametrize("id", list_demo_books())
def test_demo_books(id):
    book, info = load_dataset(id), dataset_info(id)
    assert (book.kind, book.horizon) == ("demo", None)
    assert (len(book), book.y.sum()) == (info["n_rows"], info["n_defaults"])
    assert book.time.is_sorted()
    assert book.id.is_unique().all()
    assert pl.String in book.X.dtypes
    assert book.X.null_count().sum_horizontal().item() > 0
    assert "synthetic" in repr(book)


def test_demo_book_follows_its_seed():
    assert len(demo_book(7)) == 7
    assert demo_book(50).fingerprint == demo_book(50).fingerprint
    assert demo_book(50).fingerprint != demo_book(50, seed=1).fingerprint


def test_labels_are_read_only_and_lead_nowhere_even_after_pickling():
    head = demo_book(100).head(10)
    for book in (head, pickle.loads(pickle.dumps(head))):
        assert (book.y.dtype, book.y.flags.writeable, book.y.base) == (np.int8, False, None)
        assert len(book) == len(book.X) == len(book.time) == len(book.id) == 10


def test_fingerprint_follows_all_content():
    book = demo_book(50)
    changes = [
        {},
        {"y": 1 - book.y},
        {"time": None},
        {"time": book.time.dt.offset_by("1us")},
        {"time": book.time.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")},
        {"id": book.id.reverse()},
        {"horizon": Duration(months=12)},
        {"X": book.X.rename({"age": "years"})},
        {"X": book.X.with_columns(pl.col("utilisation") + 1e-12)},
        {"X": book.X.with_columns(pl.col("income").fill_null(0))},
    ]
    assert len({replace(book, **change).fingerprint for change in changes}) == len(changes)


def fingerprint_of(values, dtype=None):
    return Dataset("a", pl.DataFrame([pl.Series("x", values, dtype)]), [0, 1]).fingerprint


def test_fingerprint_tells_where_text_ends():
    columns = [["ab", "c"], ["a", "bc"], ["abc", ""], ["abc", None], [None, "abc"]]
    assert len(set(map(fingerprint_of, columns))) == len(columns)


def test_fingerprint_ignores_name_and_storage():
    assert fingerprint_of([0, 1], pl.Int8) == fingerprint_of([-0.0, 1.0])
    assert fingerprint_of([False, True]) == fingerprint_of([0, 1])
    book = demo_book(50)
    chunked = pl.concat([book.X.head(7), book.X.slice(7)], rechunk=False)
    assert replace(book, name="other", kind="own", X=chunked).fingerprint == book.fingerprint


def test_import_is_light():
    heavy = {"pandas", "pyarrow", "duckdb", "sklearn", "pooch", "kagglehub", "fastexcel"}
    code = f"import sys, pamir_sql.datasets; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
