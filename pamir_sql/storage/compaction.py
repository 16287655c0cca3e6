"""Rewriting a warehouse, since DuckDB reuses the space of deleted rows but does not clear it."""

import os
import shutil
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import duckdb

from pamir_sql import engine, open_files
from pamir_sql.errors import WarehouseBusyError, WarehouseError
from pamir_sql.storage import paths


class Sizes(NamedTuple):
    """Of the warehouse's file, in bytes."""

    before: int
    after: int


def rewrite(connection: engine.Connection, path: Path) -> Sizes:
    """Copy all that the file holds, and put the copy in its place. This closes `connection`."""
    for abandoned in paths.drafts_of(path):
        abandoned.unlink(missing_ok=True)
    draft = paths.new_draft(path)
    try:
        # The old file's log must be empty, or it would be replayed into the new one.
        engine.execute(connection, "checkpoint")
        _copy(connection, path, draft)
        sizes = Sizes(before=path.stat().st_size, after=draft.stat().st_size)
        _swap(connection, path, draft)
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise WarehouseError(f"cannot compact {path}, which is as it was: {cause}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
    return sizes


def _copy(connection: engine.Connection, path: Path, draft: Path) -> None:
    [(database, version)] = engine.rows(connection, engine.statement("maintain/storage_version"))
    names = {
        "old": engine.quote(database),
        "new": engine.quote(f"{database}_compacted"),
        "draft": engine.literal(str(draft)),
        "version": engine.literal(version),
    }
    engine.execute(connection, engine.statement("maintain/attach_draft").format(**names))
    _copy_permissions(path, draft)
    engine.execute(connection, engine.statement("maintain/fill_draft").format(**names))


def _copy_permissions(path: Path, draft: Path) -> None:
    if sys.platform != "win32":
        file = path.stat()
        with suppress(PermissionError):  # anyone may give it a group of theirs, only root an owner
            os.chown(draft, -1, file.st_gid)
            os.chown(draft, file.st_uid, -1)
    shutil.copymode(path, draft)


if sys.platform == "win32":

    def _swap(connection: engine.Connection, path: Path, draft: Path) -> None:
        """An open file cannot be replaced, so we let go and see that nobody got in between."""
        written = path.stat().st_mtime_ns
        connection.close()
        with suppress(PermissionError):
            if path.stat().st_mtime_ns == written and not paths.log_of(path).exists():
                draft.replace(path)
                return
        raise WarehouseBusyError(f"another process opened {path}, which is as it was: try again")

else:
    import fcntl

    def _swap(connection: engine.Connection, path: Path, draft: Path) -> None:
        """Both files stay locked until `connection` is closed, since they share the log's name."""
        with draft.open("r+b") as new, path.open("r+b") as old, closing(connection):
            fcntl.lockf(new, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.fsync(new.fileno())
            draft.replace(path)
            _sync_folder(path.parent)
            # A process that has opened the old file and is about to lock it must fail, rather
            # than write where nobody will look. A hard link to it is somebody's backup.
            if os.fstat(old.fileno()).st_nlink == 0:
                os.pwrite(old.fileno(), bytes(len(open_files.MAGIC)), open_files.MAGIC_OFFSET)

    def _sync_folder(folder: Path) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
