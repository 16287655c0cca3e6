"""How dbt opens a warehouse. Left alone, it would create a missing file and not wait for a lock."""

from contextlib import suppress

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt_common.exceptions import DbtRuntimeError

from pamir_sql import engine
from pamir_sql.dbt import settle
from pamir_sql.errors import WarehouseError
from pamir_sql.storage.store import Store

_ATTEMPTS = 20


class Plugin(BasePlugin):
    def configure_connection(self, conn: engine.Connection) -> None:
        assert self.creds
        assert self.creds.attach
        warehouse = self.creds.attach[0]
        store = Store(warehouse.path)
        engine.execute(conn, "set temp_directory = $folder", {"folder": f"{store.path}.tmp"})
        # Settling waits for the file, but a live run may take it back before it is attached.
        for _ in range(_ATTEMPTS):
            try:
                settle(store)
            except WarehouseError as error:
                raise DbtRuntimeError(str(error)) from error
            with suppress(duckdb.IOException):
                engine.execute(conn, warehouse.to_sql())
                return
