"""From a table's columns to features, which are numbers, booleans or text."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from pamir_sql.datasets.dates import are_dates
from pamir_sql.datasets.ids import as_text
from pamir_sql.datasets.names import listing
from pamir_sql.datasets.numerals import are_numbers, parse_numbers
from pamir_sql.datasets.table import NO_TEXT, NO_VALUE, Table, is_unnamed, probe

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


def make_features(table: Table, names: Sequence[str], notes: list[str]) -> list[pl.Series]:
    """Those of `names` that can be features. What is left out or doubtful goes in `notes`."""
    kept_as_text = {table.resolve(name) for name in table.options.text}
    is_string = {name for name in names if table.columns[name].dtype == pl.String}
    features, dates, unnamed, numerals = [], [], [], []
    for column in typed_columns(table, names):
        name, dtype = column.name, column.dtype
        if name in kept_as_text:
            features.append(column)
        elif is_unnamed(name):
            unnamed += [name] if column.count() else []
        elif _holds_dates(column):
            dates.append(name)
        elif dtype.is_numeric() or dtype in (pl.Boolean, pl.String):
            features.append(column)
            if dtype == pl.String and name in is_string and are_numbers(probe(column)):
                numerals.append(name)
        else:
            raise ValueError(
                f"{table.source}: column {name!r} holds {dtype}, but a feature is a number, "
                "a boolean or text. Convert it, or name it in drop=."
            )
    for found, note in (
        (dates, "Date columns are not features, and were left out: {}."),
        (unnamed, "Columns with no name are not features, and were left out: {}."),
        (
            numerals,
            "Stored as text, so not used as numbers: {}. Convert them, or name them in text=.",
        ),
    ):
        if found:
            notes.append(note.format(listing(map(repr, found), limit=50)))
    return features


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
        return parse_numbers(text, table)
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


def _holds_dates(column: pl.Series) -> bool:
    if column.dtype in (pl.Date, pl.Datetime):
        return True
    if column.dtype == pl.String:
        return are_dates(probe(column))
    if not column.dtype.is_numeric():
        return False
    # 20200131 is a date; an amount would not stay within the calendar for long.
    first = column.first(ignore_nulls=True)
    if not (isinstance(first, int | float) and 19000101 <= first <= 20991231):
        return False
    return all(are_dates([value]) for value in probe(as_text(column)))
