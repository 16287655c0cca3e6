"""A compressed file's one table, unpacked to a temporary file."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from pamir_sql.names import listing

MAX_UNPACKED_BYTES = 2_000_000_000
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = (*_OPENERS, ".zip")
# `zipfile` raises a RuntimeError for a password, or a method of compression that it lacks.
_DAMAGE = (EOFError, RuntimeError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def unpacked(path: Path, source: str, table_suffixes: Sequence[str]) -> Iterator[Path]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="pamir-sql-")))
        try:
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                member = _one_table(archive, source, table_suffixes)
                _refuse_size(member.file_size, source)
                name, packed = member.filename, archive.open(member)
            else:
                name, packed = path.stem, _OPENERS[path.suffix.lower()](path)
            table = folder / f"table{PurePosixPath(name).suffix}"
            _copy(stack.enter_context(packed), table, source)
        except _DAMAGE as error:
            raise ValueError(f"{source} cannot be unpacked ({error}). Pack it again.") from error
        yield table


def is_hidden(name: str) -> bool:
    """Whether a file is a program's own, such as `.DS_Store`, `_SUCCESS` or Excel's lock."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "." not in name)


def _one_table(archive: zipfile.ZipFile, source: str, suffixes: Sequence[str]) -> zipfile.ZipInfo:
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not is_hidden(PurePosixPath(member.filename).name)
    ]
    tables = [file for file in files if file.filename.lower().endswith(tuple(suffixes))] or files
    tables = [file for file in tables if "readme" not in file.filename.lower()] or tables
    if len(tables) != 1:
        held = listing(repr(file.filename) for file in tables) or "nothing"
        raise ValueError(
            f"{source} must hold one table, but holds {held}. "
            "Unpack it, and give the file or the folder."
        )
    return tables[0]


def _copy(packed: IO[bytes], path: Path, source: str) -> None:
    with path.open("wb") as file:
        while block := packed.read(2**20):
            file.write(block)
            _refuse_size(file.tell(), source)


def _refuse_size(size: int, source: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. "
            "Unpack it first."
        )
