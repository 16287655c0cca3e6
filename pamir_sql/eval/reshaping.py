"""Between plain columns, one struct per spec, and one row per slot."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from pamir_sql.eval.columns import column, number
from pamir_sql.eval.queries import Query
from pamir_sql.eval.slots import find_slots
from pamir_sql.eval.sources import FrameLike, opened, whole

RESERVED = ("slot", "target", "pred", "y")


def unpack(
    df: FrameLike,
    spec_name: str,
    *,
    spec: Mapping[str, Any] | None = None,
    targets: Sequence[str] | None = None,
) -> pl.DataFrame:
    """The long form of a spec: the plain columns of `df`, then `slot`, `target`, `pred` and `y`.

    Slot follows slot, each in row order. Columns of `df` with a `RESERVED` name are left out.
    """
    frame = whole(df)
    schema = frame.schema
    slots = find_slots(schema, spec_name, targets, spec)
    plain = [name for name, dtype in schema.items() if not isinstance(dtype, pl.Struct)]
    # The last column only holds a place, so that a frame that keeps nothing keeps its height.
    kept = pl.DataFrame(
        {n: frame[n] for n in plain if n not in RESERVED} | {"slot": frame.to_series()}
    )
    struct = frame[spec_name].struct.unnest()
    preds = _of_one_type([struct[slot.name] for slot in slots])
    ys = _of_one_type([frame[slot.target.name] for slot in slots])
    return pl.concat(
        kept.with_columns(slot=pl.lit(slot.name), target=pl.lit(slot.target.name), pred=pred, y=y)
        for slot, pred, y in zip(slots, preds, ys, strict=True)
    )


def structs(df: FrameLike, *, target: str, **predictions: str) -> pl.DataFrame:
    """`df` with a spec for each keyword, which names a plain column that predicts `target`.

    `structs(df, target="default", gbdt="pd")` adds the struct `gbdt`, with the fields
    `pred_default` and `resid_default`.
    """
    if not predictions:
        raise ValueError("name at least one prediction, as in structs(df, target='y', model='pd')")
    if target in predictions:
        raise ValueError(f"a spec named {target!r} would replace the target")
    frame = whole(df)
    with opened(frame) as source:
        columns = {"y": target} | {f"pred_{i}": name for i, name in enumerate(predictions.values())}
        source.expose(
            {alias: number(column(frame.schema, name)) for alias, name in columns.items()}
        )
        residuals = Query().then("residuals").rows(source.connection)
    return frame.with_columns(
        pl.DataFrame(
            {f"pred_{target}": frame[name].cast(pl.Float64), f"resid_{target}": residual}
        ).to_struct(spec_name)
        for (spec_name, name), residual in zip(predictions.items(), residuals, strict=True)
    )


def _of_one_type(columns: list[pl.Series]) -> list[pl.Series]:
    mixed = any(values.dtype != columns[0].dtype for values in columns)
    return [values.cast(pl.Float64) for values in columns] if mixed else columns
