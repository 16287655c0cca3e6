"""`fleet_summary`: the macro behind `fleet_results`, on a result frame."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import fields
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.protocols.splits import Splits
from pamir_sql.protocols.stream import Stream

_REQUIRED = ("run_id", "model", "protocol", "dataset", "kind", "fleet_size", "status", "auc")
_SETTINGS = [setting.name for protocol in (Stream, Splits) for setting in fields(protocol)]
_STREAMING_ONLY = {
    "row_independent": pl.Boolean,
    "auc_se": pl.Float64,
    "auc_arrival": pl.Float64,
    "auc_final": pl.Float64,
}


def fleet_summary(results: Any, *, fleet: str | Iterable[str] | None = None) -> dict[str, Any]:
    """Summarise one model's results at one setting.

    The means are None unless every dataset of the fleet is scored: an average over what is left
    would be a figure that the model chose by failing. The fleet is the datasets that the run was
    started with, plus all 19 if any is a benchmark table; `fleet` names another.
    """
    frame = pl.DataFrame(results)
    if absent := [name for name in (*_REQUIRED, "max_n", "n_failures") if name not in frame]:
        raise ValueError(f"results must come from evaluate or evaluate_iid; it lacks {absent}")
    frame = frame.with_columns(
        pl.lit(None).alias(name) for name in (*_SETTINGS, *_STREAMING_ONLY) if name not in frame
    ).with_columns(pl.col(name).cast(dtype) for name, dtype in _STREAMING_ONLY.items())
    _refuse_mixtures(frame)
    names = None if fleet is None else sorted({fleet} if isinstance(fleet, str) else set(fleet))
    if names == [] or (names is None and frame.is_empty()):
        raise ValueError("there is no fleet to summarise: results or fleet is empty")
    with closing(engine.scratch()) as connection:
        connection.register("results", frame)
        summary = engine.frame(
            connection, engine.statement("history/fleet_summary"), {"fleet": names}
        )
    return summary.row(0, named=True)


def _refuse_mixtures(frame: pl.DataFrame) -> None:
    mixed = [name for name in ("model", "protocol", *_SETTINGS) if frame[name].n_unique() > 1]
    # In one run, "auto" cuts the benchmark's tables and no others.
    cuts = frame.group_by("run_id", "kind").agg(pl.max("max_n")).unique(["kind", "max_n"])
    if cuts["kind"].is_duplicated().any():
        mixed.append("max_n")
    if mixed:
        raise ValueError(f"results mixes values of {', '.join(mixed)}: summarise each by itself")
    if repeated := frame.filter(pl.col("dataset").is_duplicated())["dataset"].unique().to_list():
        raise ValueError(f"results repeats {', '.join(sorted(repeated))}")
