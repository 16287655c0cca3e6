"""Stored runs as a source for `pamir_sql.eval`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import duckdb

from pamir_sql import engine
from pamir_sql.storage.lookups import numeric_attributes, selecting
from pamir_sql.storage.store import Store


@dataclass(frozen=True, kw_only=True)
class StoredScores:
    """The rows judged in all of some runs, with one struct of `pred_y` and `resid_y` a run.

    `run_ids` maps each struct's name to its run, and `selection` holds the arguments of `judged`.
    """

    store: Store
    run_ids: dict[str, str]
    selection: Mapping[str, Any]
    by_split: bool

    def __post_init__(self) -> None:
        shared = ["split", *self._loan_columns, *self._by]
        names = [name.lower() for name in (*dict.fromkeys(shared), *self.run_ids)]
        if len(set(names)) < len(names) or {*self._by} & {"split", *self._loan_columns}:
            raise ValueError(
                f"{', '.join([*self.run_ids, *self._by])} would name the same column as one "
                f"another or as {', '.join(self._loan_columns)}: ask for such a run by its run_id"
            )

    @property
    def keys(self) -> list[str]:
        """What identifies a row, in the order by which the rows are sorted."""
        return ["dataset", "split", "pos"] if self.by_split else ["dataset", "pos"]

    @property
    def _loan_columns(self) -> list[str]:
        return [*self.keys, "time", "y", *(["weight"] if self.selection["weighted"] else [])]

    @property
    def _by(self) -> list[str]:
        return self.selection["by"] or []

    @contextmanager
    def open(self) -> Iterator[tuple[engine.Connection, duckdb.DuckDBPyRelation]]:
        """The rows in no order, since sorting would cost an aggregate more than all else."""
        with self.store.reading() as connection, engine.refusals():
            chosen = {"run_ids": list(self.run_ids.values())}
            engine.execute(
                connection, selecting("history/choose_scores"), chosen | {**self.selection}
            )
            relations = [
                self._one_run(connection, place, name)
                for place, name in enumerate(self.run_ids, start=1)
            ]
            yield connection, reduce(lambda a, b: a.join(b, ", ".join(self.keys)), relations)

    def _one_run(
        self, connection: engine.Connection, place: int, name: str
    ) -> duckdb.DuckDBPyRelation:
        """The first run also brings the columns that describe a loan."""
        judged = connection.sql(engine.statement("history/scores").format(place=place))
        columns = (
            self._loan_columns + self._segments(connection, judged) if place == 1 else self.keys
        )
        projected = judged.project(", ".join([*columns, f"prediction as {engine.quote(name)}"]))
        return projected.set_alias(f"run_{place}")

    def _segments(
        self, connection: engine.Connection, judged: duckdb.DuckDBPyRelation
    ) -> list[str]:
        if not self._by:
            return []
        are_numbers = numeric_attributes(connection, self._by, next(iter(self.run_ids.values())))
        # They come last, under another name if `judged` has a column of their own.
        given = judged.columns[-len(self._by) :]
        types = ["double" if is_number else "varchar" for is_number in are_numbers]
        return [
            f"{engine.quote(column)}::{type_name} as {engine.quote(name)}"
            for column, type_name, name in zip(given, types, self._by, strict=True)
        ]
