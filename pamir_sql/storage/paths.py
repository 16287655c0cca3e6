"""Where a warehouse can lie, and the files that lie beside it."""

import glob
import re
import secrets
import sys
from pathlib import Path

from pamir_sql.errors import WarehouseError


def refuse_odd(path: Path, *, write: bool) -> None:
    """DuckDB takes a backslash for a slash, and a question mark for the end of a URL's path."""
    if sys.platform == "win32":
        return
    if "\\" in str(path):
        odd = "a backslash"
    elif write and "?" in str(path.parent):
        odd = "a question mark in a folder's name"
    elif re.search("[\ud800-\udfff]", str(path)):
        odd = "bytes that are not UTF-8"
    else:
        return
    raise WarehouseError(
        f"DuckDB cannot work with {str(path)!r}, which has {odd}: rename it, or keep the "
        "warehouse elsewhere"
    )


def log_of(path: Path) -> Path:
    """The write-ahead log, in which DuckDB keeps what it has not yet moved into the file."""
    name, mark, rest = path.name.partition("?")
    return path.with_name(f"{name}.wal{mark}{rest}")


def new_draft(path: Path) -> Path:
    """A name under which to build a file that is to take the place of `path`."""
    return path.with_name(f"{path.name}.{secrets.token_hex(4)}.draft")


def drafts_of(path: Path) -> list[Path]:
    return list(path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * 8}.draft"))
