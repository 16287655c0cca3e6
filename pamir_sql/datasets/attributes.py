"""What is stored with each loan: its attributes, and the amounts lent and lost."""

from collections.abc import Iterable

import polars as pl

from pamir_sql.spelling import option
from pamir_sql.tables.cells import with_nulls
from pamir_sql.tables.numerals import parse_numbers
from pamir_sql.tables.table import Table

_LARGEST_EXACT_FLOAT = 2**53


def as_attributes(table: Table, typed: Iterable[pl.Series]) -> pl.DataFrame:
    """The `typed` columns of a table, each as Float64 or as text."""
    return pl.DataFrame([_attribute(table, column) for column in typed])


def _attribute(table: Table, column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_numeric():
        numbers = column.cast(pl.Float64)
        # As floats, two long customer numbers could become one.
        is_key = dtype.is_integer() and (numbers.abs() >= _LARGEST_EXACT_FLOAT).any()
        return column.cast(pl.String) if is_key else numbers
    if dtype == pl.Datetime and (column.dt.truncate("1d") == column).all():
        return column.dt.date().cast(pl.String)
    if dtype in (pl.String, pl.Boolean, pl.Date, pl.Datetime):
        return column.cast(pl.String)
    raise ValueError(
        f"{table.source}: column {column.name!r} holds {dtype}, but an attribute is a number, a "
        f"flag, a date or text. Convert it, or take it out of {option('attributes')}."
    )


def read_numbers(table: Table, name: str) -> pl.Series:
    """A column as Float64, with null for what is missing. A cell that is no number is an error."""
    cells = table[name]
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        cells = parse_numbers(cells, table)
    return with_nulls(cells.cast(pl.Float64), table)


def read_exposure(table: Table, name: str) -> pl.Series:
    amounts = read_numbers(table, name)
    table.refuse(amounts, amounts.is_null(), "has no amount", "Fill it in, or remove the row.")
    table.refuse(
        amounts,
        amounts.is_infinite() | (amounts < 0),
        "is no amount that can be lent",
        f"Correct it: {option('exposure')} must be finite and not negative.",
    )
    return amounts


def read_loss(table: Table, name: str) -> pl.Series:
    """A loss may be missing, and it is negative where more was recovered than owed."""
    amounts = read_numbers(table, name)
    table.refuse(amounts, amounts.is_infinite(), "is not finite", "Correct it, or leave it empty.")
    return amounts
