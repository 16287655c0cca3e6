"""Stored runs as a source for `pamir_sql.eval`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import duckdb
import polars as pl

from pamir_sql import engine
from pamir_sql.storage.lookups import selecting
from pamir_sql.storage.store import Store

_PREDICTION = pl.Struct({"pred_y": pl.Float64, "resid_y": pl.Float64})


@dataclass(frozen=True, kw_only=True)
class StoredScores:
    """The rows judged in all of some runs, with one struct of `pred_y` and `resid_y` a run.

    `run_ids` maps each struct's name to its run, and `selection` holds the arguments of `judged`.
    `segments` says of each attribute in its `by` whether it is a number.
    """

    store: Store
    run_ids: dict[str, str]
    selection: Mapping[str, Any]
    segments: dict[str, bool]
    by_split: bool

    def __post_init__(self) -> None:
        own = {"split", *self._loan_columns}
        if taken := [name for name in self.segments if name.lower() in own]:
            raise ValueError(
                f"scores() has a column {taken[0]!r} of its own, and so cannot split by the "
                "attribute of that name: use judged() for these rows"
            )
        names = [name.lower() for name in (*own, *self.segments, *self.run_ids)]
        if len(set(names)) < len(names):
            raise ValueError(
                f"{', '.join([*self.run_ids, *self.segments])} would name the same column as one "
                f"another or as {', '.join(self._loan_columns)}: ask for such a run by its run_id"
            )

    @property
    def keys(self) -> list[str]:
        """What identifies a row, in the order by which the rows are sorted."""
        return ["dataset", "split", "pos"] if self.by_split else ["dataset", "pos"]

    @property
    def schema(self) -> pl.Schema:
        """Stated here, since asking DuckDB would plan the whole query once more."""
        segments = {
            name: pl.Float64 if is_number else pl.String
            for name, is_number in self.segments.items()
        }
        return pl.Schema(self._loan_columns | segments | dict.fromkeys(self.run_ids, _PREDICTION))

    @property
    def _loan_columns(self) -> dict[str, Any]:
        split = {"split": pl.Int32} if self.by_split else {}
        weight = {"weight": pl.Float64} if self.selection["weighted"] else {}
        loan = {"pos": pl.Int32, "time": pl.Datetime("us"), "y": pl.Int8}
        return {"dataset": pl.String, **split, **loan, **weight}

    @contextmanager
    def open(self) -> Iterator[engine.Connection]:
        with self.store.reading() as connection, engine.refusals():
            chosen = {"run_ids": list(self.run_ids.values()), **self.selection}
            engine.execute(connection, selecting("history/choose_scores"), chosen)
            yield connection

    def rows(self, connection: engine.Connection, *, with_time: bool) -> duckdb.DuckDBPyRelation:
        """The rows in no order, since sorting would cost an aggregate more than all else."""
        runs = []
        for place, name in enumerate(self.run_ids, start=1):
            # The first run also brings the columns that describe a loan.
            columns = self._describing_columns() if place == 1 else self.keys
            rows = "with_time" if with_time and place == 1 else "without_time"
            scores = connection.sql(
                engine.statement("history/scores").format(place=place, rows=rows)
            )
            named = scores.project(", ".join([*columns, f"prediction as {engine.quote(name)}"]))
            runs.append(named.set_alias(f"run_{place}"))
        return reduce(lambda a, b: a.join(b, ", ".join(self.keys)), runs)

    def _describing_columns(self) -> list[str]:
        segments = [
            f"by_values[{place}]::{'double' if is_number else 'varchar'} as {engine.quote(name)}"
            for place, (name, is_number) in enumerate(self.segments.items(), start=1)
        ]
        return [*self._loan_columns, *segments]
