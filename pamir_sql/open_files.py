"""Looking at a database file without costing this process its lock on it.

On Linux and macOS, closing any descriptor of a file drops all of the process's locks on that file.
Another process could then write under a notebook's open connection, and one of the two would lose
its work.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

MAGIC_OFFSET, MAGIC = 8, b"DUCK"


def descriptors(path: Path) -> list[int]:
    """Where this process has the file open, by any name. On Windows it makes no difference."""
    found: list[int] = []
    if sys.platform != "win32":
        file = path.stat()
        for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
            with suppress(OSError):  # closed since it was listed
                if os.path.samestat(os.fstat(descriptor), file):
                    found.append(descriptor)
    return found


def is_database(path: Path) -> bool:
    """Whether `path` is a DuckDB file. One that is open here is not opened again."""
    if not path.is_file():
        return False
    if sys.platform != "win32":
        for descriptor in descriptors(path):
            with suppress(OSError):  # open for writing only, which DuckDB never does
                return os.pread(descriptor, len(MAGIC), MAGIC_OFFSET) == MAGIC
    with path.open("rb") as file:
        file.seek(MAGIC_OFFSET)
        return file.read(len(MAGIC)) == MAGIC
