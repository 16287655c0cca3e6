"""Opening the file briefly, since DuckDB allows one writing process or many readers."""

import errno
import logging
import os
import random
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from pamir_sql import engine, open_files
from pamir_sql.errors import WarehouseBusyError, WarehouseError
from pamir_sql.storage import paths

_log = logging.getLogger("pamir_sql")
_SECONDS_BEFORE_NAMING_A_HOLDER = 2.0
_SECONDS_FOR_ANOTHER_THREAD = 0.5

_BUSY_WORDS = ["Could not set lock", "already open in", "being used by another process"]
if sys.platform == "win32":
    import ctypes

    _BUSY_WORDS.append(ctypes.FormatError(32))  # a sharing violation, in the system's language

# One process cannot open a file in two ways at once, so its threads take turns.
_turns: dict[Path, threading.RLock] = {}


class HeldHereError(WarehouseBusyError):
    """This very process holds the file in a way that no waiting will end."""


class FileConnector:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._turn = _turns.setdefault(path, threading.RLock())
        self._busy_since: float | None = None
        self._last_named: str | None = None

    @contextmanager
    def open(
        self, *, write: bool, patience: float, alone: bool = False
    ) -> Iterator[engine.Connection]:
        """Connect, trying for `patience` seconds while the file is held.

        A connection that this process already has is joined, unless we must be `alone`.
        """
        start = time.monotonic()
        while True:
            with self._turn:
                try:
                    connection = self._connect(write=write, alone=alone)
                except WarehouseBusyError as busy:
                    if isinstance(busy, HeldHereError):
                        patience = min(patience, _SECONDS_FOR_ANOTHER_THREAD)
                    if time.monotonic() - start >= patience:
                        raise
                    self._name_holder(str(busy))
                else:
                    self._busy_since = None
                    with closing(connection):
                        engine.configure(connection)
                        yield connection
                    return
            time.sleep(random.SystemRandom().uniform(0.002, 0.02))

    def _connect(self, *, write: bool, alone: bool) -> engine.Connection:
        paths.refuse_odd(self.path, write=write)
        try:
            if _has_connection_here(self.path):
                if alone:
                    raise self._held_here("close your connection to it first")
                return self._join(write=write)
            if open_files.descriptors(self.path):
                raise self._attached_here()
            return self._connect_anew(write=write)
        except FileNotFoundError:
            raise WarehouseError(
                f"{self.path} is gone: it was renamed, moved or deleted while in use"
            ) from None
        except duckdb.ResourceInUseException as error:
            raise self._attached_here() from error
        except (OSError, duckdb.Error) as error:
            raise self._explained(str(error)) from error

    def _join(self, *, write: bool) -> engine.Connection:
        with suppress(duckdb.ConnectionException):
            return duckdb.connect(self.path, read_only=not write)
        if not write:
            with suppress(duckdb.ConnectionException):
                connection = duckdb.connect(self.path)
                engine.execute(connection, "begin transaction read only")
                return connection
        raise self._held_here(
            "it is read-only or has its own settings, so close that connection, "
            "or open it with duckdb.connect(path)"
        )

    def _connect_anew(self, *, write: bool) -> engine.Connection:
        file = self.path.stat()
        # DuckDB would open a CSV too, and download a reader for SQLite. On Windows a busy file
        # cannot be looked at, and DuckDB's own error says more.
        with suppress(PermissionError):
            if self.path.is_file() and not open_files.is_database(self.path):
                self._refuse_replaced(file)
                raise not_a_warehouse(self.path)
        try:
            connection = duckdb.connect(self.path, read_only=not write)
        except duckdb.Error:
            self._refuse_replaced(file)
            raise
        try:
            self._refuse_replaced(file)
        except BaseException:
            connection.close()
            raise
        return connection

    def _refuse_replaced(self, file: os.stat_result) -> None:
        """Compacting puts a new file in place, perhaps just after we had found the old one."""
        if not os.path.samestat(file, self.path.stat()):
            raise WarehouseBusyError(f"{self.path} is being compacted")

    def _held_here(self, advice: str) -> HeldHereError:
        return HeldHereError(f"this process has {self.path} open: {advice}")

    def _attached_here(self) -> HeldHereError:
        return self._held_here(
            "DETACH it, or close whatever holds it, and try again. To query it while pamir-sql "
            "works, open it with duckdb.connect(path) instead of ATTACH"
        )

    def _explained(self, message: str) -> WarehouseError:
        can_lock = os.strerror(errno.ENOTSUP) not in message
        if can_lock and any(words in message for words in _BUSY_WORDS):
            holder = re.search(r"(?:held|open) in\s+(.*?PID (\d+)\)?)", message)
            if holder and int(holder[2]) == os.getpid():
                return self._attached_here()
            name = holder[1] if holder else "another process"
            return WarehouseBusyError(f"{self.path} is held by {name}")
        if "not a valid DuckDB database" in message:
            return not_a_warehouse(self.path)
        return WarehouseError(f"cannot open {self.path}: {message.splitlines()[0]}")

    def _name_holder(self, message: str) -> None:
        self._busy_since = self._busy_since or time.monotonic()
        waited = time.monotonic() - self._busy_since
        if waited > _SECONDS_BEFORE_NAMING_A_HOLDER and message != self._last_named:
            self._last_named = message
            _log.warning("%s; waiting for it to let go", message)


class MemoryConnector:
    path = Path(":memory:")

    def __init__(self) -> None:
        self._database = duckdb.connect()
        self._turn = threading.RLock()

    @contextmanager
    def open(
        self, *, write: bool, patience: float, alone: bool = False
    ) -> Iterator[engine.Connection]:
        with self._turn, closing(self._database.cursor()) as connection:
            engine.configure(connection)
            if not write:
                engine.execute(connection, "begin transaction read only")
            yield connection


def _has_connection_here(path: Path) -> bool:
    """Whether `duckdb.connect(path)` would join a connection of this process.

    Simply trying would read the file, and so drop the lock of an ATTACH. DuckDB compares settings
    with an open connection's first, and else refuses this impossible one before it reads anything.
    """
    if sys.platform != "win32" and not open_files.descriptors(path):
        return False
    try:
        duckdb.connect(path, read_only=True, config={"block_allocator_memory": "1000TB"}).close()
    except duckdb.Error as error:
        return isinstance(error, duckdb.ConnectionException)
    return False


def not_a_warehouse(path: Path) -> WarehouseError:
    return WarehouseError(f"{path} is not a pamir-sql warehouse; it was left untouched")
