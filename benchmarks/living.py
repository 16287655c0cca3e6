"""A month's full export taken into a stored book, beside only reading it."""

import os
import shutil
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import Row, in_new_process, seconds
from benchmarks.tables import DEMO_ROLES
from pamir_sql import Dataset, Warehouse

FIRST_DAY, LAST_DAY = date(2020, 1, 1), date(2024, 12, 31)
N_DAYS = (LAST_DAY - FIRST_DAY).days + 1
# The export before the last, which lacks 2% of the loans.
DAY_BEFORE = LAST_DAY - timedelta(days=round(0.02 * N_DAYS))
NUMBERS, TEXTS = [f"number_{i}" for i in range(15)], [f"text_{i}" for i in range(5)]
ROLES = DEMO_ROLES | {"attributes": [*NUMBERS, *TEXTS]}
MOST_MB = 4096


def history(n: int) -> pl.DataFrame:
    """Loans over 60 months, not in time order, with all the defaults that will ever come."""
    random = np.random.default_rng(0)
    opened = pl.Series(np.datetime64(FIRST_DAY) + random.integers(0, N_DAYS, n))
    life = pl.Series(random.integers(30, 900, n).astype("timedelta64[D]").astype("timedelta64[ms]"))
    words = "level " + pl.int_range(8, eager=True).cast(pl.String)
    columns = {
        "loan": "L" + pl.Series(random.permutation(n)).cast(pl.String),
        "opened": opened,
        "defaulted": (opened + life).set(pl.Series(random.random(n) > 0.1), None),
    }
    for name in NUMBERS:
        columns[name] = np.where(random.random(n) < 0.05, np.nan, random.normal(size=n).round(3))
    for name in TEXTS:
        columns[name] = words.gather(random.integers(0, len(words), n))
    return pl.DataFrame(columns, nan_to_null=True)


def export(loans: pl.DataFrame, day: date) -> pl.LazyFrame:
    has_defaulted = pl.col("defaulted") <= day
    return (
        loans.lazy()
        .filter(pl.col("opened") <= day)
        .with_columns(
            status=pl.when(has_defaulted).then(pl.lit("Charged Off")).otherwise(pl.lit("Current")),
            defaulted=pl.when(has_defaulted).then("defaulted"),
        )
    )


def measure() -> Iterator[Row]:
    loans = history(1_000_000)
    for work in (one_more_export, two_years_of_exports):
        with TemporaryDirectory() as folder:
            yield work(loans, Path(folder))
    del loans
    # It takes minutes, and several GB of memory and disk.
    if os.environ.get("PAMIR_SQL_BENCH_LARGE"):
        with TemporaryDirectory() as folder:
            yield from ten_times_the_loans(Path(folder))


def one_more_export(loans: pl.DataFrame, folder: Path) -> Row:
    before, path = folder / "before.duckdb", folder / "export.csv"
    Warehouse(before).load(export(loans, DAY_BEFORE), book="cards", as_of=DAY_BEFORE, **ROLES)
    export(loans, LAST_DAY).sink_csv(path)
    ours, theirs = [], []
    for _ in range(3):
        warehouse = Warehouse(shutil.copy(before, folder / "after.duckdb"))
        ours.append(seconds(lambda: warehouse.load(path, book="cards", as_of=LAST_DAY)))  # noqa: B023
        theirs.append(seconds(lambda: Dataset.from_file(path, as_of=LAST_DAY, **ROLES)))
    work = "load a full export of 1M loans, 2% of them new"
    return Row(work, min(ours), "Dataset.from_file", min(theirs), 1 / 2)


def two_years_of_exports(loans: pl.DataFrame, folder: Path) -> Row:
    months = pl.date_range(FIRST_DAY, LAST_DAY, "1mo", eager=True).dt.month_end()
    sizes = []
    for n_exports in (24, 1):
        warehouse = Warehouse(folder / f"{n_exports}.duckdb")
        for day in months.tail(n_exports):
            warehouse.load(export(loans, day), book="cards", as_of=day, **ROLES)
        sizes.append(warehouse.path.stat().st_size / 2**20)
    work = "the file after 24 full exports"
    return Row(work, sizes[0], "after only the last", sizes[1], 1 / 1.5, "MB")


def ten_times_the_loans(folder: Path) -> Iterator[Row]:
    days = {"the first export": DAY_BEFORE, "the next export": LAST_DAY}
    loans = history(10_000_000)
    for day in days.values():
        export(loans, day).sink_parquet(folder / f"{day}.parquet")
    del loans
    for which, day in days.items():
        done = in_new_process(
            "from pamir_sql import Warehouse\n"
            f"Warehouse({str(folder / 'large.duckdb')!r}).load("
            f"{str(folder / f'{day}.parquet')!r}, book='cards', as_of='{day}', **{ROLES})"
        )
        work = f"peak memory, loading {which} of 10M loans from Parquet ({done.seconds:.0f} s)"
        yield Row(work, done.peak_mb, "the limit", MOST_MB, 1, "MB")
