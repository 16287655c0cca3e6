"""Any file or frame as a `Table`."""

import os
import sys
from pathlib import Path
from typing import Any

import polars as pl

from pamir_sql.tables.delimited import read_delimited
from pamir_sql.tables.table import Request, Table, column_names

_FRAME = "The frame"
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARCHIVES = (".gz", ".zip", ".bz2", ".xz", ".zst", ".7z")


def open_table(source: Any, request: Request) -> Table:
    """Read a path, or a polars, pandas or Arrow frame. No rows at all is an error."""
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source).expanduser(), request)
    else:
        table = _read_frame(source, request)
    if not any(len(table[name]) for name in list(table.columns)[:1]):
        raise ValueError(f"{table.source} has a header but no rows. It needs a row for each loan.")
    return table


def _read_file(path: Path, request: Request) -> Table:
    suffix = path.suffix.lower()
    if suffix in _ARCHIVES:
        raise ValueError(f"{path.name} is compressed. Unpack it first.")
    try:
        with path.open("rb") as file:
            signature = file.read(4)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from error
    if not signature:
        raise ValueError(f"{path.name} is empty. It needs a header and a row for each loan.")
    if suffix in (".parquet", ".pq") or signature == b"PAR1":
        return _read_parquet(path, request)
    if suffix in _WORKBOOKS:
        from pamir_sql.tables.spreadsheet import read_spreadsheet

        return read_spreadsheet(path, request).without_empty_rows()
    return read_delimited(path, request).without_empty_rows()


def _read_parquet(path: Path, request: Request) -> Table:
    try:
        return _from_lazy(pl.scan_parquet(path, glob=False), request, path.name)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"{path.name} cannot be read as Parquet ({reason}). Export it again."
        ) from error


def _read_frame(frame: Any, request: Request) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _from_lazy(frame.lazy(), request, _FRAME)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        return _from_pandas(frame, request)
    if hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pl.Series):
        column_names(getattr(frame, "column_names", ()), _FRAME)
        return _from_lazy(pl.DataFrame(frame).lazy(), request, _FRAME)
    raise ValueError(
        f"Expected a path, or a polars, pandas or Arrow frame; got {type(frame).__name__}."
    )


def _from_lazy(frame: pl.LazyFrame, request: Request, source: str) -> Table:
    names = column_names(frame.collect_schema(), source)
    chosen = set(request.choose(names, source))
    columns = frame.select(pl.nth(i).alias(name) for i, name in enumerate(names) if name in chosen)
    return Table(source, names, columns.collect().to_dict(), request.options, _position)


def _from_pandas(frame: Any, request: Request) -> Table:
    """Rows go by position. The index counts only where a level of it is asked for by name."""
    levels = [name for name in frame.index.names if name in request.wanted and name not in frame]
    if levels:
        frame = frame.reset_index(levels)
    names = column_names(frame.columns, _FRAME)
    columns, mixed = {}, set()
    for name in request.choose(names, _FRAME):
        values = frame.iloc[:, names.index(name)]
        try:
            columns[name] = pl.from_pandas(values).alias(name)
        except (TypeError, ValueError):
            # Objects of several types, such as numbers and "n/a": read them like a file's cells.
            columns[name] = pl.from_pandas(values.astype("str")).alias(name)
            mixed.add(name)
    return Table(_FRAME, names, columns, request.options, _position, frozenset(mixed))


def _position(row: int) -> str:
    return f"row {row} (counting from 0)"
