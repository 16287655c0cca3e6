"""Making a new warehouse file."""

import hashlib
import os
import zlib
from contextlib import closing, suppress
from pathlib import Path

import duckdb

from pamir_sql import engine
from pamir_sql.cache import cache_folder
from pamir_sql.errors import WarehouseError
from pamir_sql.storage import paths, schema


def create(path: Path) -> None:
    """Build the file aside and link it in: it is never seen half made, nor put over another."""
    paths.refuse_odd(path, write=True)
    log = paths.log_of(path)
    if log.exists() and not path.exists():
        raise WarehouseError(
            f"{log} holds the last writes of a warehouse that is no longer beside it. "
            "Move and rename it with that file, or delete it if that file was deleted"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = paths.new_draft(path)
    try:
        _write_empty_warehouse(draft)
        try:
            os.link(draft, path)
        except OSError:
            if not path.exists():  # a file system without hard links
                draft.rename(path)
    finally:
        for leftover in (draft, paths.log_of(draft)):
            leftover.unlink(missing_ok=True)


def _write_empty_warehouse(draft: Path) -> None:
    """Installing the macros takes longer than a short run, so the cache keeps an empty file."""
    kept = _kept_copy()
    with suppress(OSError, zlib.error):  # zlib's checksum finds a copy that is damaged
        draft.write_bytes(zlib.decompress(kept.read_bytes()))
        return
    draft.unlink(missing_ok=True)
    connection = duckdb.connect(draft, config={"storage_compatibility_version": "v1.4.0"})
    with closing(connection):
        schema.upgrade(connection, schema.Format(0, None), draft)
        engine.execute(connection, "checkpoint")
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(zlib.compress(draft.read_bytes(), level=1))


def _kept_copy() -> Path:
    migrations = [path.read_text(encoding="utf-8") for path in engine.sql_files("migrations")]
    made_from = repr((migrations, schema.current(), duckdb.__version__))
    return cache_folder() / f"empty-{hashlib.sha256(made_from.encode()).hexdigest()[:16]}.zlib"
