"""Loan ids, which are always text."""

import polars as pl

from pamir_sql.names import counted, listing
from pamir_sql.tables.cells import as_text
from pamir_sql.tables.table import Table


def normalise_ids(values: pl.Series) -> pl.Series:
    """Ids as `Dataset.id` holds them: 17, 17.0, "17.0" and " 17" are "17", and "007" stays."""
    text = as_text(values)
    if values.dtype.is_numeric():
        return text
    text = text.str.strip_chars()
    if text.str.contains(".0", literal=True).any():
        # pandas writes 17.0 for an integer column with gaps.
        text = text.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    return text.set(text == "", None) if (text == "").any() else text


def unique_ids(table: Table, name: str) -> pl.Series:
    """The normalised ids of a table. One that stands twice is an error."""
    values = table[name]
    ids = normalise_ids(values)
    present = (values if values.dtype.is_integer() else ids).drop_nulls()
    if present.n_unique() == len(present):
        return ids
    repeated = ids.filter(ids.is_duplicated() & ids.is_not_null()).unique(maintain_order=True)
    examples = []
    for value in repeated.head(3):
        rows = table.places(ids == value)["row"].head(2)
        examples.append(f"{value!r} ({' and '.join(map(table.place, rows))})")
    raise ValueError(
        f"{table.source}: column {ids.name!r} has {counted(len(repeated), 'repeated id')}"
        f"{', such as' if len(repeated) > 3 else ':'} {listing(examples)}. "
        "Keep one row for each loan, or take a column that is unique as the id."
    )
