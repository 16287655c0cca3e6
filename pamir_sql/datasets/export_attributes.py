"""An export's attributes, each of the kind that it has in the book."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl

from pamir_sql.datasets.attributes import as_attributes, read_numbers
from pamir_sql.datasets.export_form import ExportForm, Kind, among
from pamir_sql.datasets.parking import Parked, parked
from pamir_sql.tables.cells import as_text, typed_columns
from pamir_sql.tables.table import Table


def read_attributes(
    table: Table, form: ExportForm, earlier: ExportForm
) -> tuple[dict[str, Parked], ExportForm]:
    """Take them out of the table, as Float64 or text. Gives the form with their kinds too."""
    kinds = {
        # An attribute is spelt as in the first export that had it.
        name if name in earlier.attributes else table.resolve(name): kind
        for name, kind in form.attributes.items()
    }
    names = among(kinds, table.names)

    def take(name: str) -> Parked:
        column = _read(table, name, kinds[name])
        kinds[name] = kinds[name] or _kind(column)
        if not among([name], form.columns.values()):
            del table.columns[table.resolve(name)]
        return parked(column)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        values = dict(zip(names, pool.map(take, names), strict=True))
    return values, replace(form, attributes=kinds)


def _read(table: Table, name: str, kind: Kind | None) -> pl.Series:
    if kind == "number":
        return read_numbers(table, name)
    name = table.resolve(name)
    cells = table.columns[name]
    # A month's few codes may all look like numbers, although the book's others do not.
    untyped = frozenset() if kind == "text" else table.untyped
    alone = replace(table, columns={name: cells}, untyped=untyped)
    values = as_attributes(table, typed_columns(alone, [name])).to_series()
    if kind is None or not values.dtype.is_numeric():
        return values
    text = as_text(values)
    return text.replace({"0": "false", "1": "true"}) if kind == "flag" else text


def _kind(values: pl.Series) -> Kind | None:
    if not values.count():
        return None
    if values.dtype.is_numeric():
        return "number"
    return "flag" if values.is_in(["true", "false"]).all() else "text"
