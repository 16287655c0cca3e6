"""A warehouse's file, and the folder beside it that holds live runs' locks and waiting batches."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from pamir_sql import engine
from pamir_sql.errors import WarehouseError
from pamir_sql.storage import batches, compaction, creation, paths, schema
from pamir_sql.storage.connections import FileConnector, MemoryConnector, not_a_warehouse

if TYPE_CHECKING:
    from filelock import BaseFileLock

PATIENCE = 60.0

_STORAGE_FAILURES = (
    OSError,
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
)


class Store:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._connector: FileConnector | MemoryConnector
        self.in_memory = path == ":memory:"
        if self.in_memory:
            self._connector = MemoryConnector()
            self.folder = Path(tempfile.mkdtemp())
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        else:
            self._connector = FileConnector(Path(path).expanduser().resolve())
            self.folder = self.path.with_name(f"{self.path.name}.pending")

    @property
    def path(self) -> Path:
        return self._connector.path

    def exists(self) -> bool:
        return self.in_memory or self.path.exists()

    @contextmanager
    def reading(self) -> Iterator[engine.Connection]:
        """A read-only connection. An older file is brought up to date first."""
        if not self.exists():
            raise WarehouseError(f"there is no warehouse at {self.path}; a first run creates it")
        with self._connector.open(write=False, patience=PATIENCE) as connection:
            found = schema.format_of(connection, self.path)
            if found == schema.current():
                yield connection
                return
        if found.version == 0 and not self.in_memory:
            raise not_a_warehouse(self.path)
        try:
            with self.writing(patience=0 if found.version == schema.current().version else None):
                pass
        except WarehouseError:
            # Its own macros and views still fit its tables, as on a read-only disk.
            if found.version < schema.current().version:
                raise
        with self._connector.open(write=False, patience=PATIENCE) as connection:
            yield connection

    @contextmanager
    def writing(
        self, patience: float | None = None, *, create: bool = True, alone: bool = False
    ) -> Iterator[engine.Connection]:
        """The one writer, once waiting batches have landed and dead runs are marked.

        With `alone`, a connection that this process has open is refused instead of joined.
        """
        patience = PATIENCE if patience is None else patience
        with self.explaining_failures():
            if create and not self.exists():
                creation.create(self.path)
            elif not self.in_memory and paths.log_of(self.path).exists():
                # Opening a stranger's database for writing would already take in its log.
                with self._connector.open(write=False, patience=patience) as connection:
                    schema.format_of(connection, self.path)
            with self._connector.open(write=True, patience=patience, alone=alone) as connection:
                schema.upgrade(connection, schema.format_of(connection, self.path), self.path)
                batches.take_in(connection, self.folder)
                self._mark_dead_runs(connection)
                yield connection

    @contextmanager
    def writing_alone(self, purpose: str) -> Iterator[engine.Connection]:
        """The writer of an existing file that nothing else in this process has open."""
        if self.in_memory:
            raise ValueError(f"{purpose} needs a warehouse in a file, not one in memory")
        with self.reading():
            pass
        with self.writing(create=False, alone=True) as connection:
            yield connection

    def compact(self) -> compaction.Sizes:
        """Rewrite the file, so that nothing that was deleted is left in it or beside it."""
        with self.writing_alone("compact") as connection:
            self._remove_leftovers()
            return compaction.rewrite(connection, self.path)

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except _STORAGE_FAILURES as error:
            cause = str(error).splitlines()[0]
            raise WarehouseError(f"cannot write to {self.path}: {cause}") from error

    def claim(self, run_id: str) -> "BaseFileLock | None":
        """The OS lock that says a run is alive, or None if its process holds it."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / f"{run_id}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    def let_go(self, lock: "BaseFileLock") -> None:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()

    def _mark_dead_runs(self, connection: engine.Connection) -> None:
        for (run_id,) in engine.rows(connection, engine.statement("maintain/running")):
            if lock := self.claim(run_id):
                # It may have set one more batch aside just before it died.
                batches.take_in(connection, self.folder)
                engine.script(connection, "maintain/died", {"run_id": run_id})
                self.let_go(lock)

    def _remove_leftovers(self) -> None:
        """What crashes leave behind may hold loans too."""
        for rejected in self.folder.glob(f"*{batches.REJECTED}"):
            rejected.unlink()
        for draft in self.folder.glob(f"*{batches.DRAFT}"):
            if lock := self.claim(draft.stem):
                draft.unlink(missing_ok=True)
                self.let_go(lock)
        for spilled in Path(f"{self.path}.tmp").glob("duckdb_temp_*"):
            spilled.unlink()
