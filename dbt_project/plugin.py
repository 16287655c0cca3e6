"""How dbt opens a warehouse. Left alone, it would create a missing file and not wait for a lock."""

import os
import time
from contextlib import suppress
from pathlib import Path

import duckdb
from dbt.adapters.duckdb.credentials import Attachment
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt_common.exceptions import DbtRuntimeError

from pamir_sql import engine
from pamir_sql.dbt import settle
from pamir_sql.errors import WarehouseError
from pamir_sql.storage.store import PATIENCE, Store

_SECONDS_BETWEEN_TRIES = 0.005


class Plugin(BasePlugin):
    def configure_connection(self, conn: engine.Connection) -> None:
        assert self.creds
        assert self.creds.attach
        warehouse = self.creds.attach[0]
        store = Store(warehouse.path)
        engine.execute(conn, "set temp_directory = $folder", {"folder": f"{store.path}.tmp"})
        try:
            settle(store)
        except WarehouseError as error:
            raise DbtRuntimeError(str(error)) from error
        attach_when_free(conn, warehouse)


def attach_when_free(connection: engine.Connection, warehouse: Attachment) -> None:
    """Others may take the file as soon as it is settled. If time runs out, dbt names the holder."""
    path, deadline = Path(warehouse.path), time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        file = path.stat()
        with suppress(duckdb.IOException):
            engine.execute(connection, warehouse.to_sql())
            if os.path.samestat(file, path.stat()):
                return
            # Compacting put a new file in place, just after the old one was found.
            engine.execute(connection, "detach warehouse")
        time.sleep(_SECONDS_BETWEEN_TRIES)
