"""A user's own query on a warehouse, and its result as Polars can hold it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
import polars as pl

from pamir_sql import engine
from pamir_sql.storage.store import Store

if TYPE_CHECKING:
    import pyarrow as pa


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
    if len(set(relation.columns)) < len(relation.columns):
        relation = relation.project("*")  # numbers the repeated names
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    intervals = [name for name, type_name in types.items() if type_name == "INTERVAL"]
    for name in map(engine.quote, intervals):
        relation = relation.project(f"* replace (epoch_us({name}) as {name})")
    table = relation.to_arrow_table()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not all(map(_is_on_the_calendar, column.chunks)):
            raise ValueError(
                f"{name} holds an infinite date or time, or one beyond the years 1 to 9999, which "
                "Python cannot hold: cast it to varchar"
            )
    try:
        frame = pl.DataFrame(table)
    except pl.exceptions.PolarsError:
        raise ValueError(
            f"Polars cannot hold one of {', '.join(types.values())}: cast it to varchar"
        ) from None
    return frame.cast(dict.fromkeys(intervals, pl.Duration("us")))


def _is_on_the_calendar(values: "pa.Array") -> bool:
    """Whether Python can hold every date and time, however deep. Polars panics at the others."""
    import pyarrow as pa

    kind = values.type
    if pa.types.is_struct(kind):
        return all(map(_is_on_the_calendar, values.flatten()))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.MapType):
        return _is_on_the_calendar(values.values)
    if not (pa.types.is_date(kind) or pa.types.is_timestamp(kind)):
        return True
    moments = values.drop_null().to_numpy(zero_copy_only=False)
    if moments.dtype == "datetime64[ns]":  # too short a range to leave the calendar otherwise
        return bool(np.all(np.abs(moments.view(np.int64)) < np.iinfo(np.int64).max))
    first, end = np.array(["0001-01-01", "10000-01-01"], dtype=moments.dtype)
    return bool(np.all((first <= moments) & (moments < end)))
