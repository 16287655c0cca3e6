"""A column's cells as what they hold: numbers, booleans or text."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from pamir_sql.tables.numerals import are_numbers, parse_numbers
from pamir_sql.tables.table import NO_TEXT, NO_VALUE, Table, probe

_TEXT = (pl.String, pl.Categorical, pl.Enum)
_BOOLEANS = {"true": True, "false": False}


def typed_columns(table: Table, names: Sequence[str]) -> list[pl.Series]:
    """Take `names` out of the table, each as what it holds."""
    kept_as_text = {table.resolve(name) for name in table.options.text}

    def typed(name: str) -> pl.Series:
        cells = table.pop(name)
        return table.tidy(as_text(cells), [""]) if name in kept_as_text else _typed(cells, table)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(typed, names))


def _typed(cells: pl.Series, table: Table) -> pl.Series:
    is_untyped = cells.name in table.untyped
    if cells.dtype in _TEXT:
        cells = _from_text(cells.cast(pl.String), table, is_untyped)
    if cells.dtype.is_decimal():
        cells = cells.cast(pl.String).cast(pl.Float64)
    if cells.dtype.is_numeric():
        cells = with_nulls(cells, table)
    if cells.null_count() == len(cells):
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True).alias(cells.name)
    return _narrowed(cells) if is_untyped and cells.dtype.is_float() else cells


def _from_text(cells: pl.Series, table: Table, is_untyped: bool) -> pl.Series:
    text = table.tidy(cells, NO_TEXT)
    everything = text.str.join("").item()
    if "\r" in everything or not everything.isascii():
        # What looks the same is one level, whichever system wrote it.
        text = text.str.normalize("NFC").str.replace_many({"\r\n": "\n", "\u00a0": " "})
    if not is_untyped:
        return text
    values = [value for value in probe(text) if value not in NO_VALUE]
    if are_numbers(values):
        # A float would round a long account number.
        text = table.tidy(text)
        integers = text.cast(pl.Int64, strict=False)
        return integers if integers.count() == text.count() else parse_numbers(text, table)
    if values and all(value.lower() in _BOOLEANS for value in values):
        words = table.tidy(text).str.to_lowercase()
        flags = words.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)
        if flags.null_count() == words.null_count():
            return flags
    return text


def with_nulls(numbers: pl.Series, table: Table) -> pl.Series:
    """Null for NaN, and for the numbers in `missing=`, such as -999."""
    if numbers.dtype.is_float() and numbers.is_nan().any():
        numbers = numbers.fill_nan(None)
    if table.options.missing:
        codes = pl.Series(list(table.options.missing)).cast(pl.Float64, strict=False).drop_nulls()
        numbers = numbers.set(numbers.cast(pl.Float64).is_in(codes.to_list()), None)
    return numbers


def _narrowed(numbers: pl.Series) -> pl.Series:
    """Integers if all are whole, however the file spelt them."""
    for part in (numbers.head(100), numbers):
        integers = part.cast(pl.Int64, strict=False)
        if not integers.cast(pl.Float64).equals(part):
            return numbers
    return integers


def as_text(values: pl.Series) -> pl.Series:
    """Any column as text, with whole numbers written without a fraction."""
    if not (values.dtype.is_float() or values.dtype.is_decimal()):
        return values.cast(pl.String)
    number = pl.first().fill_nan(None) if values.dtype.is_float() else pl.first()
    whole = pl.when(number == number.floor()).then(number).cast(pl.Int128, strict=False)
    text = pl.coalesce(whole.cast(pl.String), number.cast(pl.String))
    return values.to_frame().select(text).to_series()
