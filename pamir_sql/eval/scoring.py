"""Metrics per slot and group: overall, per window, and side by side."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

import polars as pl

from pamir_sql.eval.columns import column, names, number, refuse_clashes
from pamir_sql.eval.grouping import Grouping
from pamir_sql.eval.slots import sorted_slots
from pamir_sql.eval.sources import FrameLike, opened
from pamir_sql.eval.windows import Window

_AUC_FIELDS = ("n", "n_defaults", "auc", "gini")


def metrics(
    df: FrameLike,
    spec_name: str,
    *,
    by: Iterable[str] = (),
    targets: Sequence[str] | None = None,
    min_obs: int = 30,
    binary: bool = False,
    auc: bool = False,
) -> pl.DataFrame:
    """`n`, `r2`, `ic`, `hit_rate` and `mse` for each slot of a spec and each group of `by`.

    Rows without both a prediction and a target are left out, and so are groups with fewer than
    `min_obs` rows. `binary` reads predictions as probabilities of a 0/1 target: `hit_rate` is then
    the accuracy at 0.5, and `log_loss` is added. `auc` adds the ROC AUC.
    """
    with opened(df) as source:
        slots = sorted_slots(source.schema, spec_name, targets)
        return _metrics(Grouping(source, slots, names(by)), min_obs, binary, auc)


def rolling_metrics(
    df: FrameLike,
    spec_name: str,
    *,
    clock: str,
    window: float | str | timedelta,
    by: Iterable[str] = (),
    targets: Sequence[str] | None = None,
    min_obs: int = 30,
    binary: bool = False,
    auc: bool = False,
) -> pl.DataFrame:
    """`metrics` in back-to-back windows of `clock`, each named by its `window_start`.

    A numeric clock takes a number; a Date or Datetime clock takes a duration such as "1mo".
    """
    with opened(df) as source:
        slots = sorted_slots(source.schema, spec_name, targets)
        cut = Window.of(column(source.schema, clock), window)
        return _metrics(Grouping(source, slots, names(by), window=cut), min_obs, binary, auc)


def compare_specs(
    df: FrameLike,
    spec_names: Iterable[str],
    *,
    by: Iterable[str] = (),
    targets: Sequence[str] | None = None,
    min_obs: int = 30,
    binary: bool = False,
    common_rows: bool = False,
) -> pl.DataFrame:
    """`metrics` of several specs, one below the other, with a first column `spec`.

    With `common_rows`, a target's row counts only if every slot of that target, in every spec,
    predicted it. A slow warm-up or skipped hard rows then favour no one.
    """
    by, values = names(by), _metric_names(binary)
    with opened(df) as source:
        slots = [
            slot
            for spec_name in names(spec_names)
            for slot in sorted_slots(source.schema, spec_name, targets)
        ]
        if not slots:
            return pl.DataFrame()
        refuse_clashes("spec", "slot", "target", *by, *values)
        grouping = Grouping(source, slots, by)
        if common_rows:
            result = grouping.metrics_on_common_rows(binary, min_obs)
        else:
            result = grouping.metrics(binary, min_obs)
    specs = pl.Series("spec", [slot.spec for slot in slots]).gather(result["slot"])
    return grouping.labelled(result, values).insert_column(0, specs)


def auc(
    df: FrameLike,
    spec_name: str,
    *,
    by: Iterable[str] = (),
    targets: Sequence[str] | None = None,
    min_obs: int = 30,
    weight: str | None = None,
) -> pl.DataFrame:
    """The exact ROC `auc` and `gini` of each slot and group, with `n` and `n_defaults`.

    The target is 0/1, and a higher score means a likelier 1. A single class has a null AUC.
    """
    by = names(by)
    refuse_clashes("slot", "target", *by, *_AUC_FIELDS)
    with opened(df) as source:
        slots = sorted_slots(source.schema, spec_name, targets)
        weights = None if weight is None else number(column(source.schema, weight))
        grouping = Grouping(source, slots, by, weight=weights)
        result = grouping.auc(min_obs)
    return grouping.labelled(result, _AUC_FIELDS)


def _metric_names(binary: bool) -> list[str]:
    return ["n", "r2", "ic", "hit_rate", *(["log_loss"] if binary else []), "mse"]


def _metrics(grouping: Grouping, min_obs: int, binary: bool, with_auc: bool) -> pl.DataFrame:
    values = [*_metric_names(binary), *(["auc"] if with_auc else [])]
    window = ["window_start"] if grouping.window else []
    refuse_clashes("slot", "target", *grouping.by, *window, *values)
    result = grouping.metrics(binary, min_obs)
    if with_auc:
        # Both statements keep the same rows, so their sorted groups are the same too.
        result = result.with_columns(grouping.auc(min_obs)["auc"])
    return grouping.labelled(result, values)
