"""Any file or frame as a `Table`."""

import os
import re
from pathlib import Path
from typing import Any

from pamir_sql.tables.delimited import read_delimited
from pamir_sql.tables.frames import read_frame, read_parquet
from pamir_sql.tables.table import Request, Table

_WILDCARD = re.compile(r"[*?[]")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ARCHIVES = (".gz", ".zip", ".bz2", ".xz", ".zst", ".7z")


def open_table(source: Any, request: Request) -> Table:
    """Read a path, or a polars, pandas or Arrow frame. No rows at all is an error."""
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source).expanduser(), request)
    else:
        table = read_frame(source, request)
    if not any(len(table[name]) for name in list(table.columns)[:1]):
        raise ValueError(f"{table.source} has a header but no rows. It needs a row for each loan.")
    return table


def source_name(path: str | os.PathLike[str]) -> str:
    """What to call the table at `path`: `loans` for `loans.csv.gz`, `loans/` or `loans/*.csv`."""
    path = Path(path).expanduser().absolute()
    if path.is_dir():
        return path.resolve().name
    if not path.exists() and _WILDCARD.search(str(path)):
        fixed = Path(_WILDCARD.split(str(path))[0] + "_")
        return fixed.name.rstrip("_-. ") or fixed.parent.name
    return Path(path.stem).stem if path.suffix.lower() in _ARCHIVES else path.stem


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
        return read_parquet(path, request, path.name)
    if suffix in _WORKBOOKS:
        from pamir_sql.tables.spreadsheet import read_spreadsheet

        return read_spreadsheet(path, request).without_empty_rows()
    return read_delimited(path, request).without_empty_rows()
