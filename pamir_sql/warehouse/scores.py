"""Stored runs as a source for `pamir_sql.eval`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb

from pamir_sql import engine
from pamir_sql.warehouse.store import Store

_COLUMNS = ("dataset", "split", "pos", "time", "y")


@dataclass(frozen=True)
class StoredScores:
    """The rows resolved in all of some runs, with one struct of `pred_y` and `resid_y` a run."""

    store: Store
    run_ids: dict[str, str]
    by_split: bool

    def __post_init__(self) -> None:
        names = [*_COLUMNS, *(name.lower() for name in self.run_ids)]
        if len(set(names)) < len(names):
            raise ValueError(
                f"{', '.join(self.run_ids)} would name the same column as one another or as "
                f"{', '.join(_COLUMNS)}: ask for such a run by its run_id"
            )

    @contextmanager
    def open(self) -> Iterator[tuple[engine.Connection, duckdb.DuckDBPyRelation]]:
        structs = ", ".join(
            f"any_value(_as_prediction(c.score, c.y)) filter (where w.place = {place}) "
            f"as {engine.quote(name)}"
            for place, name in enumerate(self.run_ids, start=1)
        )
        keys = "c.dataset, c.split, c.pos" if self.by_split else "c.dataset, c.pos"
        with self.store.reading() as connection:
            # A relation with bound parameters would be computed at once; a variable keeps it lazy.
            engine.script(connection, "history/choose_runs", {"ids": list(self.run_ids.values())})
            sql = engine.statement("history/scores").format(keys=keys, structs=structs)
            yield connection, connection.sql(sql)
