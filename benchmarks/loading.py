"""Loading a user's file, checks and fingerprint included, beside Polars only reading it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Row, in_new_process, side_by_side
from pamir_sql.datasets import Dataset

ROLES = {"target": "bad", "time": "opened", "id": "loan"}
TIME_TARGET = 1 / 5
MEMORY_TARGET = 1 / 4


def book(n: int, *, floats: int, integers: int, texts: int, levels: int = 6) -> pl.DataFrame:
    """A book as awkward as a real one: not in time order, with text ids and gaps."""
    random = np.random.default_rng(0)
    words = "level " + pl.int_range(levels, eager=True).cast(pl.String)
    columns = {
        "loan": "L" + pl.Series(random.permutation(n)).cast(pl.String),
        "opened": np.datetime64("2018-01-01") + random.integers(0, 2000, n),
        "bad": (random.random(n) < 0.1).astype(np.int8),
    }
    for i in range(texts):
        columns[f"text_{i}"] = words.gather(random.integers(0, levels, n))
    for i in range(integers):
        columns[f"count_{i}"] = random.integers(0, 1000, n)
    for i in range(floats):
        values = random.normal(size=n).round(4)
        columns[f"ratio_{i}"] = np.where(random.random(n) < 0.05, np.nan, values)
    return pl.DataFrame(columns, nan_to_null=True)


def usual_book() -> pl.DataFrame:
    return book(1_000_000, floats=27, integers=12, texts=8)


@dataclass(frozen=True)
class Shape:
    name: str
    make: Callable[[], pl.DataFrame]
    dialect: dict[str, Any] = field(default_factory=dict)


SHAPES = [
    Shape("CSV, 1M rows by 50 columns", usual_book),
    Shape(
        "CSV, 1M rows by 50, semicolons and decimal commas",
        usual_book,
        dialect={"separator": ";", "decimal_comma": True},
    ),
    Shape("CSV, 50k rows by 1,000", lambda: book(50_000, floats=700, integers=197, texts=100)),
    Shape(
        "CSV, 500k rows by 50, mostly text",
        lambda: book(500_000, floats=5, integers=2, texts=40, levels=50_000),
    ),
]


def measure() -> Iterator[Row]:
    for shape in SHAPES:
        with TemporaryDirectory() as folder:
            yield from _measure(shape, Path(folder) / "book.csv")


def _measure(shape: Shape, path: Path) -> Iterator[Row]:
    shape.make().write_csv(path, **shape.dialect)
    ours, theirs = side_by_side(
        lambda: Dataset.from_file(path, **ROLES).fingerprint,
        lambda: pl.read_csv(path, **shape.dialect),
    )
    yield Row(f"load {shape.name}", ours, "polars.read_csv alone", theirs, TIME_TARGET)
    start = "from pamir_sql.datasets import Dataset"
    load = f"{start}; Dataset.from_file({str(path)!r}, **{ROLES}).fingerprint"
    added = in_new_process(load).peak_mb - in_new_process(start).peak_mb
    size = pl.read_csv(path, **shape.dialect).estimated_size("mb")
    work = f"peak memory added, {shape.name}"
    yield Row(work, added, "the table's size", size, MEMORY_TARGET, "MB")
