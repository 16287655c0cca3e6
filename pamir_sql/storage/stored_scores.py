"""Stored runs as a source for `pamir_sql.eval`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

import duckdb

from pamir_sql import engine
from pamir_sql.storage.store import Store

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

    @property
    def keys(self) -> list[str]:
        """What identifies a row, in the order by which the rows are sorted."""
        return ["dataset", "split", "pos"] if self.by_split else ["dataset", "pos"]

    @contextmanager
    def open(self) -> Iterator[tuple[engine.Connection, duckdb.DuckDBPyRelation]]:
        """The rows in no order, since sorting would cost an aggregate more than all else."""
        with self.store.reading() as connection:
            # A relation with bound parameters would be computed at once; a variable keeps it lazy.
            engine.script(connection, "history/choose_runs", {"ids": list(self.run_ids.values())})
            relations = [
                connection.sql(
                    engine.statement("history/scores").format(
                        columns=", ".join(self.keys + ["time", "y"] * (place == 1)),
                        name=engine.quote(name),
                        place=place,
                    )
                ).set_alias(f"run_{place}")
                for place, name in enumerate(self.run_ids, start=1)
            ]
            yield connection, reduce(lambda a, b: a.join(b, ", ".join(self.keys)), relations)
