"""From a user's table to the parts of a `Dataset`: label the rows, keep some, put them in order."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from pamir_sql.datasets.attributes import as_attributes, read_exposure, read_loss
from pamir_sql.datasets.features import feature_names, make_features
from pamir_sql.datasets.ids import unique_ids
from pamir_sql.datasets.labels import DEFAULT, NEITHER, read_statuses
from pamir_sql.datasets.roles import Roles
from pamir_sql.datasets.timeline import (
    check_originations,
    default_times,
    outcome_times,
    wall_clock,
    within_horizon,
)
from pamir_sql.names import as_names, counted
from pamir_sql.spelling import option
from pamir_sql.tables.cells import typed_columns
from pamir_sql.tables.dates import parse_times
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request, Table

__all__ = ["Book", "Roles", "in_order", "open_book", "read_book"]

Parts = dict[str, Any]  # fields of a `Dataset`


@dataclass(frozen=True)
class Book:
    table: Table  # at the book's rows, in its order
    parts: Parts


def read_book(
    source: Any, roles: Roles, options: FileOptions, *, only: Sequence[str] | None = None
) -> Book:
    """With `only`, those columns are left in the book's table, and there are no features."""
    table = open_book(source, roles, options, only=only)
    notes: list[str] = []
    status, meanings = read_statuses(table, roles, notes)
    ids = None if roles.id is None else unique_ids(table, str(roles.id))
    keep = status < NEITHER if roles.outcome_time is None else status.is_not_null()
    rows, time = in_order(table, keep, roles)
    if rows is not None:
        table, status = table.at(rows), status.gather(rows)
        ids = None if ids is None else ids.gather(rows)
    if ids is not None:
        table.refuse(ids, ids.is_null(), "has no id", "Fill it in, or remove the row.")
    if time is not None:
        check_originations(table, time, roles)

    parts = {
        "time": time,
        "id": ids,
        "horizon": roles.window,
        "as_of": roles.day,
        "n_left_out": len(keep) - len(status),
        "roles": roles,
        "file_options": options,
        "statuses": meanings,
        **_outcomes(table, status, time, roles),
        "exposure": None if roles.exposure is None else read_exposure(table, str(roles.exposure)),
        "loss": None if roles.loss is None else read_loss(table, str(roles.loss)),
    }
    if only is None:
        parts |= _descriptions(table, feature_names(table, roles), roles, notes)
    else:
        # Typing takes a column out of its table, and the caller may still need it.
        parts |= _descriptions(replace(table, columns=dict(table.columns)), [], roles, notes)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return Book(table, parts)


def open_book(
    source: Any, roles: Roles, options: FileOptions, *, only: Sequence[str] | None = None
) -> Table:
    """The columns that have a role, with the features or else with `only`."""
    also = as_names(roles.features) if only is None else only
    request = Request(
        wanted=[*roles.columns, *roles.stored, *also],
        others=only is None and roles.features is None,
        drop=as_names(roles.drop) if only is None else (),
        verbatim=roles.columns,
        options=options,
    )
    table = open_table(source, request)
    target, *others = (table.resolve(name) for name in roles.columns)
    if target in others or (roles.outcome_time is not None and len({*others}) < len(others)):
        first_three = ", ".join(map(option, ("target", "time", "id")))
        raise ValueError(f"{first_three} and {option('outcome_time')} must name different columns.")
    return table


def in_order(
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


def _outcomes(table: Table, status: pl.Series, time: pl.Series | None, roles: Roles) -> Parts:
    labels = is_default = status == DEFAULT
    parts = {}
    if time is not None and roles.window and roles.outcome_time is not None:
        ended = outcome_times(table, str(roles.outcome_time), time)
        defaulted = default_times(table, ended, is_default, time, roles.day)
        labels = within_horizon(defaulted, wall_clock(time), roles.window)
        parts = {"default_time": defaulted, "outcome_time": ended, "final_status": status}
    where = f"{table.source}: column {table.resolve(str(roles.target))!r}"
    _check_both_classes(labels, is_default, where)
    return parts | {"y": labels.cast(pl.Int8).to_numpy()}


def _check_both_classes(labels: pl.Series, is_default: pl.Series, where: str) -> None:
    if is_default.any() and not labels.any():
        raise ValueError(
            f"{where} has one class only: no default falls within the horizon. "
            f"Check {option('horizon')} and {option('outcome_time')}."
        )
    if labels.all() or not labels.any():
        raise ValueError(
            f"{where} has one class only: {'every' if labels.any() else 'no'} loan is a default, "
            f"in {counted(len(labels), 'row')}. "
            f"Check {option('target')}, {option('positive')} and {option('negative')}."
        )


def _descriptions(table: Table, names: Sequence[str], roles: Roles, notes: list[str]) -> Parts:
    """The features among `names`, and the attributes. A column that is both is typed once."""
    n_rows = len(table[str(roles.target)])
    attributes = dict.fromkeys(map(table.resolve, as_names(roles.attributes)))
    needed = list(dict.fromkeys([*names, *attributes]))
    strings = {name for name in names if table.columns[name].dtype == pl.String}
    typed = dict(zip(needed, typed_columns(table, needed), strict=True))
    features = make_features(table, [typed[name] for name in names], strings, notes)
    X = pl.DataFrame(features) if features else pl.DataFrame(height=n_rows)
    trusted = {table.resolve(name) for name in as_names(roles.trust)} if names else set()
    return {
        "X": X,
        "attributes": as_attributes(table, [typed[name] for name in attributes]),
        "categories": {name: order for name, order in table.categories.items() if name in X},
        "trusted": tuple(name for name in X.columns if name in trusted),
    }
