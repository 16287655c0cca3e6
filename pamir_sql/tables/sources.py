"""Any file, set of files or frame as a `Table`."""

import glob
import os
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from pamir_sql import open_files
from pamir_sql.names import counted, listing
from pamir_sql.spelling import option
from pamir_sql.tables import archives, frames
from pamir_sql.tables.delimited import read_delimited
from pamir_sql.tables.stacking import stacked
from pamir_sql.tables.table import Request, Table

_WILDCARD = re.compile(r"[*?[]")
_TEXT = (".csv", ".tsv", ".psv", ".tab", ".txt", ".dat", ".data")
_PARQUET = (".parquet", ".pq")
_STATISTICAL = (".sas7bdat", ".dta")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (*_TEXT, *_PARQUET, *_STATISTICAL, *_WORKBOOKS)
# By the bytes that they start with.
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an old Microsoft Office file",
    b"\x1f\x8b": "a gzip archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"%PDF": "a PDF document",
    b"$FL2": "an SPSS file",
    b"HEADER RECORD*": "a SAS transport file",
    b"ARROW1": "an Arrow or Feather file",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format": "an SQLite database",
}


def open_table(source: Any, request: Request) -> Table:
    """Read a file, folder or glob, or a polars, pandas or Arrow frame. No rows is an error."""
    if not isinstance(source, str | os.PathLike):
        _refuse_columns(request, "a frame")
        table = frames.read_frame(source, request)
    elif (path := Path(source).expanduser()).is_dir() or _is_glob(path):
        each = replace(request, drop=())  # Some files may lack a column that is dropped.
        parts = [_read_file(file, each, name) for name, file in _files(path).items()]
        table = stacked(parts, request, path.name or str(path))
    else:
        table = _read_file(path, request, path.name)
    if not any(len(table[name]) for name in list(table.columns)[:1]):
        raise ValueError(f"{table.source} has a header but no rows. It needs a row for each loan.")
    return table


def source_name(path: str | os.PathLike[str]) -> str:
    """What to call the table at `path`: `loans` for `loans.csv.gz`, `loans/` or `loans/*.csv`."""
    path = Path(path).expanduser()
    if path.is_dir():
        return path.resolve().name
    if _is_glob(path):
        fixed = Path(_WILDCARD.split(str(path))[0] + "_")
        return fixed.name.rstrip("_-. ") or fixed.resolve().parent.name
    inner = Path(path.stem)
    is_packed = path.suffix.lower() in archives.SUFFIXES and inner.suffix.lower() in _TABLES
    return inner.stem if is_packed else path.stem


def _is_glob(path: Path) -> bool:
    return bool(_WILDCARD.search(str(path))) and not path.exists()


def _files(path: Path) -> dict[str, Path]:
    """The tables in a folder or the files that match a glob, in the order of their names."""
    matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    found = sorted(match for match in matches if not archives.is_hidden(match.name))
    files = [file for file in found if file.is_file()]
    if path.is_dir():
        files = [file for file in files if file.suffix.lower() in (*_TABLES, *archives.SUFFIXES)]
        if others := [repr(other.name) for other in found if other not in files]:
            message = f"left out {counted(len(others), 'item')} of another kind: {listing(others)}"
            warnings.warn(f"{path}: {message}.", stacklevel=2)
    if not files:
        raise ValueError(f"Cannot read {path}: no file with a table was found there.")
    root = os.path.commonpath([file.parent for file in files])
    return {str(file.relative_to(root)): file for file in files}


def _read_file(path: Path, request: Request, source: str) -> Table:
    try:
        # Checked first, since opening the warehouse here would cost this process its lock on it.
        if open_files.is_database(path):
            raise ValueError(
                f"{source} is a DuckDB database, not a file of loans. "
                "Query it, and pass the resulting frame."
            )
        if path.suffix.lower() not in archives.SUFFIXES:
            return _read_unpacked(path, request, source)
        with archives.unpacked(path, source, _TABLES) as inner:
            return _read_unpacked(inner, request, source)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror or error}.") from error


def _read_unpacked(path: Path, request: Request, source: str) -> Table:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(1024)
    if not start:
        raise ValueError(f"{source} is empty. It needs a header and a row for each loan.")
    if suffix in _PARQUET or start.startswith(b"PAR1"):
        _refuse_columns(request, source)
        return frames.read_parquet(path, request, source)
    if suffix in _STATISTICAL:
        _refuse_columns(request, source)
        return frames.read_sas_or_stata(path, request, source)
    if suffix in _WORKBOOKS:
        from pamir_sql.tables.spreadsheet import read_spreadsheet

        return read_spreadsheet(path, request, source)
    if kind := _binary_kind(start, request.options.encoding):
        raise ValueError(
            f"{source} is {kind}, not text. Export it as CSV or Parquet. If it is a workbook or "
            "a gzip or zip archive, give its name the usual ending."
        )
    return read_delimited(path, request, source)


def _binary_kind(start: bytes, encoding: str | None) -> str | None:
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            return kind
    # UTF-16 and UTF-32 have such bytes too, and the message about encodings suits them better.
    is_wide = start.startswith((b"\xff\xfe", b"\xfe\xff")) or re.search("16|32", encoding or "")
    is_binary = not is_wide and b"\0" in start and re.search(b"[\x01-\x08]", start)
    return "a binary file" if is_binary else None


def _refuse_columns(request: Request, source: str) -> None:
    if request.options.columns:
        raise ValueError(
            f"{option('columns')} is for a file with no header, but {source} names its own columns."
        )
