"""Metrics of more rows than fit at once: reduce each chunk, merge, then finish."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from pamir_sql.eval.columns import Column, column, key_columns, names, number, refuse_clashes
from pamir_sql.eval.grouping import Grouping
from pamir_sql.eval.queries import Query, counts, in_key_order
from pamir_sql.eval.slots import sorted_slots
from pamir_sql.eval.sources import FrameLike, Source, opened

SUM_FIELDS = ("n", "w", "mean_y", "mean_pred", "m2_y", "m2_pred", "cov", "sse", "hits", "signed")

_METRICS = ("n", "r2", "ic", "hit_rate", "mse", "rmse")


def sums(
    df: FrameLike,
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
        result = grouping.sums(binary)
    return grouping.labelled(result, SUM_FIELDS)


def merge_sums(first: pl.DataFrame, *rest: pl.DataFrame) -> pl.DataFrame:
    """The sums of all the rows behind some disjoint parts, whatever the split or the order."""
    if not rest:
        return first
    with opened(_stacked([first, *rest])) as source:
        keys = _expose_sums(source, SUM_FIELDS)
        query = Query().then("keyed_parts", keys=", ".join(keys)).then("merge_sums")
        return _labelled(query.groups(source.connection), keys, SUM_FIELDS)


def from_sums(s: pl.DataFrame, *, min_obs: int = 30) -> pl.DataFrame:
    """The figures of `metrics`, and `rmse`, for each row of sums with at least `min_obs` rows."""
    with opened(s) as source:
        keys = _expose_sums(source, _METRICS)
        query = Query().then("metrics", {"min_obs": min_obs})
        return _labelled(query.rows(source.connection), keys, _METRICS)


def _stacked(parts: list[pl.DataFrame]) -> pl.DataFrame:
    try:
        return pl.concat(parts, rechunk=True)
    except pl.exceptions.PolarsError:
        # The columns differ in their names, their order or their types.
        aligned = [_aligned(part, parts[0].columns) for part in parts]
        return pl.concat(aligned, how="vertical_relaxed", rechunk=True)


def _aligned(part: pl.DataFrame, order: list[str]) -> pl.DataFrame:
    if odd := set(part.columns) ^ set(order):
        raise ValueError(f"all parts must have the same columns, but some lack {sorted(odd)}")
    return pl.DataFrame({name: part[name] for name in order})


def _expose_sums(source: Source, result_names: Sequence[str]) -> dict[str, Column]:
    """Expose a table of sums, and give its keys: all the columns that are not sums."""
    schema = source.schema
    by = [name for name in schema if name not in SUM_FIELDS]
    refuse_clashes(*by, *result_names)
    keys = key_columns(schema, by)
    source.expose(keys | {name: number(column(schema, name)) for name in SUM_FIELDS})
    return keys


def _labelled(result: pl.DataFrame, keys: dict[str, Column], values: Sequence[str]) -> pl.DataFrame:
    result = in_key_order(result, keys)
    named = {key.name: result[alias] for alias, key in keys.items()}
    return pl.DataFrame(
        named | {name: result[name] for name in values} | {"n": counts(result["n"])}
    )
