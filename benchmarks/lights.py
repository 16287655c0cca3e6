"""How often monitor's lights are red on steady books, and how often they catch a planted fault.

Each lender is a segment, which `by` watches as a book of its own.
"""

import sys
from collections.abc import Iterator
from datetime import date, datetime

import polars as pl

from benchmarks.harness import Row
from benchmarks.steady_books import as_export, import_as_prod, steady_loans
from pamir_sql import Warehouse

FAULT_BEGINS = datetime(2021, 1, 1)
IS_FAULTY = pl.col("opened") >= FAULT_BEGINS.date()


def lights(loans: pl.DataFrame, as_of: date, risk: pl.Expr | float = 1) -> pl.DataFrame:
    warehouse = Warehouse(":memory:")
    import_as_prod(warehouse, as_export(loans, as_of, risk), as_of)
    return warehouse.monitor("prod", by="lender")


def false_alarms(n_lenders: int, a_window: int) -> dict[str, float]:
    """The share of all lights, and of each check's, that are red over four steady years."""
    loans = steady_loans(16 * a_window, 48, n_numbers=2, n_texts=3, n_lenders=n_lenders)
    lit = lights(loans, date(2023, 12, 31)).drop_nulls("light")
    shares = lit.group_by("check", maintain_order=True).agg((pl.col("light") == "red").mean())
    return {"all": lit.filter(light="red").height / lit.height} | dict(shares.rows())


def missed(found: pl.DataFrame, subject: str) -> float:
    """The share of the lenders whose first faulty window is not red."""
    first = found.filter(subject=subject, window_start=FAULT_BEGINS)
    return 1 - first.filter(light="red").height / found["lender"].n_unique()


def missed_shifts(n_lenders: int) -> dict[str, float]:
    """At 500 loans a window, a number moves by 0.75 of its spread and a text loses a level."""
    loans = steady_loans(2500, 15, n_numbers=1, n_texts=1, n_lenders=n_lenders).with_columns(
        number_0=pl.col("number_0") + 0.75 * IS_FAULTY,
        text_0=pl.when(~IS_FAULTY | (pl.col("text_0") != "level 2")).then("text_0"),
    )
    found = lights(loans, date(2021, 3, 31))
    return {"number": missed(found, "number_0"), "text": missed(found, "text_0")}


def missed_doublings(n_lenders: int) -> float:
    """2,000 loans a window expect 50 defaults in their first three months, and then have 100."""
    loans = steady_loans(10_000, 15, n_numbers=0, n_texts=0, n_lenders=n_lenders)
    return missed(lights(loans, date(2021, 6, 30), risk=1 + IS_FAULTY), "3mo")


def measure() -> Iterator[Row]:
    for n_lenders, a_window in ((600, 70), (600, 150), (200, 500), (60, 2000)):
        for check, share in false_alarms(n_lenders, a_window).items():
            work = f"red lights on steady books of {a_window:,} loans a window: {check}"
            # One check alone may be at its test's level of 1%, and so above it by chance.
            if check == "all":
                yield Row(work, 100 * share, "limit", 1, 1, "%")
            else:
                print(f"{work}: {share:.2%}", file=sys.stderr)
    for kind, share in missed_shifts(300).items():
        yield Row(
            f"shifts in a {kind} not red in their first window", 100 * share, "limit", 1, 1, "%"
        )
    share = missed_doublings(200)
    yield Row("doubled default rates not red at three months", 100 * share, "limit", 10, 1, "%")
