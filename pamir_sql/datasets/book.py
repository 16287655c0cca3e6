"""From a user's table to the parts of a `Dataset`: label the rows, keep some, put them in order."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from pamir_sql.datasets.features import make_features
from pamir_sql.datasets.ids import unique_ids
from pamir_sql.datasets.labels import DEFAULT, NEITHER, REPAID, statuses, within_horizon
from pamir_sql.datasets.leaks import leaking
from pamir_sql.durations import Duration
from pamir_sql.names import as_names, counted, listing
from pamir_sql.tables.dates import parse_times
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request, Table


@dataclass(frozen=True)
class Roles:
    """What a book's columns and values mean; see `Dataset.from_frame`."""

    target: str
    positive: Any = None
    negative: Any = None
    time: str | None = None
    id: str | None = None
    horizon: Any = None
    outcome_time: str | None = None

    def __post_init__(self) -> None:
        if self.target is None:
            raise ValueError("target= must name the column that holds the labels.")
        if as_names(self.negative) and not as_names(self.positive):
            raise ValueError("negative= needs positive=, the values that mean default.")
        if self.outcome_time is not None and self.horizon is None:
            raise ValueError(
                "outcome_time= needs horizon=, the performance window, such as '12mo'."
            )
        if self.horizon is not None and self.time is None:
            raise ValueError("horizon= needs time=, the column that says when each loan began.")
        if self.window == Duration():
            raise ValueError("horizon must be longer than zero, such as '12mo'.")

    @property
    def window(self) -> Duration | None:
        if self.horizon is None or isinstance(self.horizon, Duration):
            return self.horizon
        return Duration.parse(self.horizon, "horizon")

    @property
    def columns(self) -> list[str]:
        names = (self.target, self.time, self.id, self.outcome_time)
        return [str(name) for name in names if name is not None]


@dataclass(frozen=True)
class Book:
    table: Table  # at the book's rows, in its order
    parts: dict[str, Any]  # the fields of a `Dataset`


def read_book(
    source: Any,
    roles: Roles,
    options: FileOptions,
    *,
    drop: Sequence[str] = (),
    only: Sequence[str] | None = None,
) -> Book:
    """With `only`, those columns are left in the book's table, and there are no features."""
    request = Request([*roles.columns, *(only or ())], only is None, drop, roles.columns, options)
    table = open_table(source, request)
    special = [table.resolve(name) for name in roles.columns]
    target = special[0]
    if len({*special}) < len(special) and (target in special[1:] or roles.outcome_time):
        raise ValueError("target=, time=, id= and outcome_time= must name different columns.")
    notes: list[str] = []
    windowed = roles.outcome_time is not None
    status = statuses(table, target, roles.positive, roles.negative, windowed=windowed, notes=notes)
    ids = None if roles.id is None else unique_ids(table, str(roles.id))
    rows, time = _rows_in_order(
        table, status.is_not_null() if windowed else status < NEITHER, roles
    )
    if rows is not None:
        table, status = table.at(rows), status.gather(rows)
        ids = None if ids is None else ids.gather(rows)
    if ids is not None:
        table.refuse(ids, ids.is_null(), "has no id", "Fill it in, or remove the row.")

    labels = is_default = status == DEFAULT
    if time is not None and roles.window and windowed:
        labels = within_horizon(table, is_default, time, str(roles.outcome_time), roles.window)
    _check_both_classes(labels, is_default, f"{table.source}: column {target!r}")

    names = [name for name in table.columns if name not in special] if only is None else []
    features = make_features(table, names, notes)
    notes += _leak_notes(features, labels, status if windowed else None)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    X = pl.DataFrame(features) if features else pl.DataFrame(height=len(labels))
    y = labels.cast(pl.Int8).to_numpy()
    return Book(table, {"X": X, "y": y, "time": time, "id": ids, "horizon": roles.window})


def _rows_in_order(
    table: Table, keep: pl.Series, roles: Roles
) -> tuple[pl.Series | None, pl.Series | None]:
    """The rows to keep, sorted stably by time (None for all as they stand), and their times."""
    rows = None if keep.all(ignore_nulls=False) else keep.arg_true()
    if roles.time is None:
        return rows, None
    kept = table if rows is None else table.at(rows)
    time = parse_times(kept[str(roles.time)], kept)
    kept.refuse(time, time.is_null(), "has no date", "Fill it in, or remove the row.")
    if time.is_sorted():
        return rows, time
    by_time = time.to_frame("time").with_row_index().sort("time", maintain_order=True)
    order = by_time["index"]
    return (order if rows is None else rows.gather(order)), by_time["time"].alias(time.name)


def _check_both_classes(labels: pl.Series, is_default: pl.Series, where: str) -> None:
    if is_default.any() and not labels.any():
        raise ValueError(
            f"{where} has one class only: no default falls within the horizon. "
            "Check horizon= and outcome_time=."
        )
    if labels.all() or not labels.any():
        raise ValueError(
            f"{where} has one class only: {'every' if labels.any() else 'no'} loan is a default, "
            f"in {counted(len(labels), 'row')}. Check target=, positive= and negative=."
        )


def _leak_notes(
    features: Sequence[pl.Series], labels: pl.Series, final: pl.Series | None
) -> list[str]:
    aucs = leaking(features, labels.cast(pl.Int8))
    if final is not None and features:
        # Such a column marks the late defaults too, so the windowed label alone would miss it.
        settled = final.replace(NEITHER, None if (final == REPAID).any() else REPAID)
        aucs = leaking(features, settled) | aucs
    if not aucs:
        return []
    named = listing((f"{name!r} (AUC {auc:.3f})" for name, auc in aucs.items()), limit=50)
    return [
        f"Probably recorded after the outcome, as each alone gives it away: {named}. "
        "Leave out with drop= whatever was not known when the loan was made."
    ]
