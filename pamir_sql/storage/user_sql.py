"""A user's own query on a warehouse, and its result as Polars can hold it."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import polars as pl

from pamir_sql import engine
from pamir_sql.storage.store import Store


def query(
    store: Store, sql: str, params: Mapping[str, Any] | Sequence[Any] | None = None
) -> pl.DataFrame:
    with store.reading() as connection, engine.running(connection, sql):
        kinds = {statement.type for statement in connection.extract_statements(sql)}
        if duckdb.StatementType.TRANSACTION in kinds:
            raise ValueError("sql() is read-only, and runs no transaction statements")
        relation = connection.sql(sql, params=params)
        return pl.DataFrame() if relation is None else _as_polars(relation)


def _as_polars(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Polars has no interval type, so each becomes a duration, with months of 30 days."""
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    intervals = [name for name, type_name in types.items() if type_name == "INTERVAL"]
    for name in map(engine.quote, intervals):
        relation = relation.project(f"* replace (epoch_us({name}) as {name})")
    try:
        frame: pl.DataFrame = relation.pl()
    except pl.exceptions.PolarsError:
        raise ValueError(
            f"Polars cannot hold one of {', '.join(types.values())}: cast it to varchar"
        ) from None
    return frame.cast(dict.fromkeys(intervals, pl.Duration("us")))
