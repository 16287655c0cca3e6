"""From a table's columns to features, which are numbers, booleans or text."""

from collections.abc import Container, Sequence

import polars as pl

from pamir_sql.datasets.roles import Roles
from pamir_sql.names import as_names, listing
from pamir_sql.spelling import option
from pamir_sql.tables.cells import as_text
from pamir_sql.tables.dates import are_dates
from pamir_sql.tables.numerals import are_numbers
from pamir_sql.tables.table import Table, is_unnamed, probe


def feature_names(table: Table, roles: Roles) -> list[str]:
    """The columns that a model may see, in the table's order."""
    barred = {table.resolve(name) for name in roles.never_features}
    chosen = {table.resolve(name) for name in as_names(roles.features)}
    if clash := sorted(chosen & barred):
        raise ValueError(
            f"{table.source}: column {clash[0]!r} is a loan's outcome, date or id, and so cannot "
            f"be a feature. Take it out of {option('features')}."
        )
    barred |= {table.resolve(name) for name in as_names(roles.drop)}
    allowed = (set(table.columns) if roles.features is None else chosen) - barred
    return [name for name in table.columns if name in allowed]


def make_features(
    table: Table, typed: Sequence[pl.Series], strings: Container[str], notes: list[str]
) -> list[pl.Series]:
    """Those of the `typed` columns that can be features. The source held `strings` as text.

    What is left out or doubtful goes in `notes`.
    """
    kept_as_text = {table.resolve(name) for name in table.options.text}
    features, dates, unnamed, numerals = [], [], [], []
    for column in typed:
        name, dtype = column.name, column.dtype
        if name in kept_as_text:
            features.append(column)
        elif is_unnamed(name):
            unnamed += [name] if column.count() else []
        elif _holds_dates(column):
            dates.append(name)
        elif dtype.is_numeric() or dtype in (pl.Boolean, pl.String):
            features.append(column)
            if dtype == pl.String and name in strings and are_numbers(probe(column)):
                numerals.append(name)
        else:
            raise ValueError(
                f"{table.source}: column {name!r} holds {dtype}, but a feature is a number, "
                f"a boolean or text. Convert it, or name it in {option('drop')}."
            )
    for found, note in (
        (dates, "Date columns are not features, and were left out: {}."),
        (unnamed, "Columns with no name are not features, and were left out: {}."),
        (
            numerals,
            "Stored as text, so not used as numbers: {}. "
            f"Convert them, or name them in {option('text')}.",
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
