"""Opening the file briefly, since DuckDB allows one writing process or many readers."""

import logging
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from pamir_sql import engine
from pamir_sql.errors import WarehouseBusyError, WarehouseError

_log = logging.getLogger("pamir_sql")
_SECONDS_BEFORE_NAMING_A_HOLDER = 2.0

# One process cannot open a file in two ways at once, so its threads take turns.
_turns: dict[Path, threading.RLock] = {}


class HeldHereError(WarehouseBusyError):
    """This very process holds the file in a way that no waiting will end."""


class FileConnector:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._turn = _turns.setdefault(path, threading.RLock())
        self._is_duckdb = False
        self._busy_since: float | None = None
        self._last_named: str | None = None

    @contextmanager
    def open(self, *, write: bool, patience: float) -> Iterator[engine.Connection]:
        """Connect, trying for `patience` seconds while the file is held."""
        deadline = time.monotonic() + patience
        while True:
            with self._turn:
                try:
                    connection = self._connect(write)
                except WarehouseBusyError as busy:
                    if time.monotonic() >= deadline:
                        raise
                    self._name_holder(str(busy))
                else:
                    self._busy_since, self._is_duckdb = None, True
                    with closing(connection):
                        engine.pin_time_zone(connection)
                        yield connection
                    return
            time.sleep(random.SystemRandom().uniform(0.002, 0.02))

    def _connect(self, write: bool) -> engine.Connection:
        try:
            if not (write or self._is_duckdb):
                # Unless told the kind, DuckDB would open a CSV too, and download a SQLite reader.
                # Told, it cannot join a connection that this process has open, which is proof too.
                with suppress(duckdb.ResourceInUseException):
                    return duckdb.connect(f"duckdb:{self.path}", read_only=True)
            return duckdb.connect(self.path, read_only=not write)
        except duckdb.ConnectionException as error:
            if write:
                raise HeldHereError(
                    f"this process has {self.path} open read-only or with its own settings, which "
                    "blocks writing: close that connection, or open it with duckdb.connect(path)"
                ) from error
            # A notebook has an ordinary connection open, which we can only join.
            connection = self._connect(write=True)
            engine.execute(connection, "begin transaction read only")
            return connection
        except duckdb.Error as error:
            raise self._explained(str(error)) from error

    def _explained(self, message: str) -> WarehouseError:
        if "Could not set lock" in message or "already open in" in message:
            holder = re.search(r"(?:held|open) in\s+(.*?PID \d+\)?)", message)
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
    def open(self, *, write: bool, patience: float) -> Iterator[engine.Connection]:
        with self._turn, closing(self._database.cursor()) as connection:
            engine.pin_time_zone(connection)
            if not write:
                engine.execute(connection, "begin transaction read only")
            yield connection


def not_a_warehouse(path: Path) -> WarehouseError:
    return WarehouseError(f"{path} is not a pamir-sql warehouse; it was left untouched")
