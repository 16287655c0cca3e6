"""Metrics of more rows than fit at once: reduce each chunk, merge, then finish."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from pamir_sql.eval.columns import Column, column, key_columns, names, number, refuse_clashes
from pamir_sql.eval.queries import Grouping, counts, in_key_order, query
from pamir_sql.eval.slots import sorted_slots
from pamir_sql.eval.sources import Rows, opened

SUM_FIELDS = ("n", "w", "mean_y", "mean_pred", "m2_y", "m2_pred", "cov", "sse", "hits", "signed")

_METRICS = ("n", "r2", "ic", "hit_rate", "mse", "rmse")


def sums(
    df: Rows,
    spec_name: str,
    *,
    by: Iterable[str] = (),
    targets: Sequence[str] | None = None,
    spec: Mapping[str, Any] | None = None,
    weight: str | None = None,
    binary: bool = False,
) -> pl.DataFrame:
    """The `SUM_FIELDS` of each slot and group, from which `from_sums` gives the metrics.

    `weight` names a column of row weights. `binary` decides what a hit is, as in `metrics`, and
    must be the same for all parts that are merged.
    """
    by = names(by)
    refuse_clashes("slot", "target", *by, *SUM_FIELDS)
    with opened(df) as source:
        slots = sorted_slots(source.schema, spec_name, targets, spec)
        weights = None if weight is None else number(column(source.schema, weight))
        grouping = Grouping(source, slots, by, weight=weights)
        result = grouping.run("weighted_sums" if weights else "sums", is_binary=binary)
    return grouping.labelled(result, SUM_FIELDS)


def merge_sums(first: pl.DataFrame, *rest: pl.DataFrame) -> pl.DataFrame:
    """The sums of all the rows behind some disjoint parts, whatever the split or the order."""
    if not rest:
        return first
    order = first.columns
    parts = [first, *(part if part.columns == order else _aligned(part, order) for part in rest)]
    stacked = pl.concat(parts, how="vertical_relaxed", rechunk=True)
    return _per_key(stacked, "merge_sums", SUM_FIELDS)


def from_sums(s: pl.DataFrame, *, min_obs: int = 30) -> pl.DataFrame:
    """The figures of `metrics`, and `rmse`, for each row of sums with at least `min_obs` rows."""
    return _per_key(s, "from_sums", _METRICS, min_obs=min_obs)


def _aligned(part: pl.DataFrame, order: list[str]) -> pl.DataFrame:
    if odd := set(part.columns) ^ set(order):
        raise ValueError(f"all parts must have the same columns, but some lack {sorted(odd)}")
    return pl.DataFrame({name: part[name] for name in order})


def _per_key(
    table: pl.DataFrame, statement: str, values: Sequence[str], **params: Any
) -> pl.DataFrame:
    with opened(table) as source:
        schema = source.schema
        by = [name for name in schema if name not in SUM_FIELDS]
        refuse_clashes(*by, *values)
        keys = key_columns(schema, by)
        figures: dict[str, Column] = {name: number(column(schema, name)) for name in SUM_FIELDS}
        source.expose(keys | figures)
        result = in_key_order(query(source.connection, statement, **params), keys)
    named = {key.name: result[alias] for alias, key in keys.items()}
    return pl.DataFrame(
        named | {name: result[name] for name in values} | {"n": counts(result["n"])}
    )
