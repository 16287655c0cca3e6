"""`read_table`: a whole file or frame as a typed Polars frame."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from pamir_sql.names import as_names
from pamir_sql.tables.cells import typed_columns
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request


def read_table(source: Any, *, select: str | Iterable[str] = (), **options: Any) -> pl.DataFrame:
    """A file or frame, read as `Dataset.from_file` reads it and with the same file options.

    With `select`, only those columns are parsed, and they get the names as you spelt them. The
    header is then the first row that names the first of them; otherwise it is the first of the
    fullest rows.
    """
    wanted = as_names(select)
    checked = FileOptions.checked("read_table", options, also=["select"])
    table = open_table(source, Request(wanted, others=not wanted, options=checked))
    typed = {column.name: column for column in typed_columns(table, list(table.columns))}
    return pl.DataFrame({name: typed[table.resolve(name)] for name in wanted or typed})
