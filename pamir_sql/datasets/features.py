"""From a table's columns to features, which are numbers, booleans or text."""

from collections.abc import Sequence

import polars as pl

from pamir_sql.names import listing
from pamir_sql.tables.cells import as_text, typed_columns
from pamir_sql.tables.dates import are_dates
from pamir_sql.tables.numerals import are_numbers
from pamir_sql.tables.table import Table, is_unnamed, probe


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
