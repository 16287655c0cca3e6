"""One export of a stored book: what it says of each loan that it names."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

import polars as pl

from pamir_sql.datasets.attributes import read_exposure, read_loss, read_numbers
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.export_attributes import read_attributes
from pamir_sql.datasets.export_dates import read_dates
from pamir_sql.datasets.export_form import LABELLING_ROLES, ExportForm, among
from pamir_sql.datasets.export_statuses import (
    first_statuses,
    later_statuses,
    with_dataset_statuses,
)
from pamir_sql.datasets.export_tables import dataset_table, open_export
from pamir_sql.datasets.ids import unique_ids
from pamir_sql.datasets.parking import Parked
from pamir_sql.spelling import option
from pamir_sql.tables.table import Table


@dataclass(frozen=True)
class Export:
    """`loans` has id, is_default, time, default_time, exposure and loss, with null for no news.

    `attributes` are those of the book that the export has a column for, in the same rows. `form`
    is what the book remembers once it has taken this export in.
    """

    source: str
    as_of: date
    form: ExportForm
    loans: pl.DataFrame
    attributes: dict[str, Parked]
    n_left_out: int
    notes: list[str] = field(default_factory=list)


def read_export(
    source: Any, earlier: ExportForm, options: Mapping[str, Any], as_of: date
) -> Export:
    """Read a file, a frame or a `Dataset` with `options`, and else as `earlier` exports were."""
    if isinstance(source, Dataset):
        return _from_dataset(source, earlier, options, as_of)
    form = earlier.with_options(options)
    _refuse_lacking_options(form)
    table = open_export(source, form, earlier)
    notes: list[str] = []
    if earlier.is_empty:
        is_default, form = first_statuses(table, form, options, notes)
    else:
        is_default = later_statuses(table, form, notes)
    return replace(_read_loans(table, form.columns, is_default, form, earlier, as_of), notes=notes)


def _refuse_lacking_options(form: ExportForm) -> None:
    lacking = [role for role in LABELLING_ROLES if role not in form.columns]
    if form.horizon is None:
        lacking.append("horizon")
    if lacking:
        raise ValueError(
            f"a book's first load needs {', '.join(map(option, lacking))}. To add to a stored "
            "book, give its exact name."
        )


def _from_dataset(
    dataset: Dataset, earlier: ExportForm, options: Mapping[str, Any], as_of: date
) -> Export:
    name = f"the Dataset {dataset.name!r}"
    if given := [each for each in options if each not in ("positive", "negative")]:
        raise ValueError(f"{name} has been read already: leave out {option(given[0])}")
    if not dataset.roles or dataset.id is None or dataset.default_time is None:
        needed = ", ".join(map(option, (*LABELLING_ROLES, "horizon")))
        raise ValueError(f"a stored book needs ids and default dates: read {name} with {needed}")
    if dataset.as_of not in (None, as_of):
        raise ValueError(f"{name} is the export of {dataset.as_of}: leave out {option('as_of')}")
    read_with = {
        **asdict(dataset.roles),
        **(asdict(dataset.file_options) if dataset.file_options else {}),
        "horizon": dataset.horizon,
        "attributes": dataset.attributes.columns,
    }
    stated = {each: value for each, value in read_with.items() if value not in (None, ())}
    form = earlier.with_options(stated).with_options(options)
    form = with_dataset_statuses(form, dataset.statuses, name, is_first=earlier.is_empty)
    table, columns = dataset_table(dataset, name)
    export = _read_loans(table, columns, dataset.default_time.is_not_null(), form, earlier, as_of)
    return replace(export, n_left_out=dataset.n_left_out)


def _read_loans(
    table: Table,
    columns: Mapping[str, str],
    is_default: pl.Series,
    form: ExportForm,
    earlier: ExportForm,
    as_of: date,
) -> Export:
    """`columns` says which column of the `table` has each role, if it is there."""
    present = {role: name for role, name in columns.items() if among([name], table.names)}
    n_left_out = is_default.null_count() if is_default.count() else 0
    if n_left_out:
        table, is_default = table.at(is_default.is_not_null().arg_true()), is_default.drop_nulls()
    # First, since it frees most of the table.
    attributes, form = read_attributes(table, form, earlier)
    ids = unique_ids(table, present["id"])
    table.refuse(ids, ids.is_null(), "has no id", "Fill it in, or remove the row.")
    dates, form = read_dates(table, form, present, is_default, as_of, is_first=earlier.is_empty)
    no_amount = pl.lit(None, pl.Float64)
    loans = pl.DataFrame({"id": ids, "is_default": is_default, **dates}).with_columns(
        exposure=_exposure(table, present["exposure"]) if "exposure" in present else no_amount,
        loss=read_loss(table, present["loss"]) if "loss" in present else no_amount,
    )
    return Export(table.source, as_of, form, loans, attributes, n_left_out)


def _exposure(table: Table, name: str) -> pl.Series:
    """An amount may be missing here, since the book may have it. The others are checked."""
    amounts = read_numbers(table, name)
    read_exposure(table.at(amounts.is_not_null().arg_true()), name)
    return amounts
