"""An export's attribute, of the kind that it has in the book."""

from dataclasses import replace

import polars as pl

from pamir_sql.datasets.attributes import as_attributes, read_numbers
from pamir_sql.tables.cells import as_text, typed_columns, with_nulls
from pamir_sql.tables.table import Table


def read_attribute(table: Table, name: str, *, is_number: bool | None) -> pl.Series:
    """The column as Float64 or text. While it is of no kind yet, it is typed as in any book."""
    if is_number:
        return read_numbers(table, name)
    name = table.resolve(name)
    cells, untyped = table.columns[name], table.untyped
    # A month's few codes may all look like numbers, although the book's others do not.
    if is_number is False and not _are_flags(cells, table):
        untyped = frozenset()
        if cells.dtype.is_numeric():
            cells = as_text(with_nulls(cells, table))
    alone = replace(table, columns={name: cells}, untyped=untyped)
    return as_attributes(table, typed_columns(alone, [name])).to_series()


def _are_flags(cells: pl.Series, table: Table) -> bool:
    """Whether it starts like a file's flags, which are stored in lower case however spelt."""
    words = table.tidy(cells.drop_nulls().head(100)).drop_nulls().str.to_lowercase()
    return cells.dtype == pl.String and words.is_in(["true", "false"]).any()
