"""One export of a stored book: what it says of each loan that it names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

import polars as pl

from pamir_sql.datasets.attributes import read_exposure, read_loss, read_numbers
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.export_attributes import read_attribute
from pamir_sql.datasets.export_form import ExportForm
from pamir_sql.datasets.export_statuses import (
    first_statuses,
    later_statuses,
    with_dataset_statuses,
)
from pamir_sql.datasets.ids import unique_ids
from pamir_sql.datasets.roles import Roles
from pamir_sql.datasets.timeline import check_originations, default_times, wall_clock
from pamir_sql.names import plain_name
from pamir_sql.spelling import option
from pamir_sql.tables.dates import parse_times
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request, Table

_NEEDED_AT_FIRST = ("id", "time", "target", "outcome_time", "horizon")


@dataclass(frozen=True)
class Export:
    """`loans` has id, time, is_default, default_time, exposure and loss, with null for no news.

    `attributes` are those of the book that the export has a column for, in the same rows. `form`
    is what the book remembers once it has taken this export in.
    """

    source: str
    as_of: date
    form: ExportForm
    loans: pl.DataFrame
    attributes: dict[str, pl.Series]
    n_left_out: int
    notes: list[str]


@dataclass(frozen=True)
class _Request(Request):
    if_present: Sequence[str] = ()

    def choose(self, names: Sequence[str], source: str) -> list[str]:
        wanted = [*self.wanted, *_among(self.if_present, names)]
        return Request(wanted, others=False).choose(names, source)


def read_export(
    source: Any, earlier: ExportForm, options: Mapping[str, Any], as_of: date
) -> Export:
    """Read a file, a frame or a `Dataset` with `options`, and else as `earlier` exports were."""
    if isinstance(source, Dataset):
        return _from_dataset(source, earlier, options, as_of)
    form = earlier.with_options(options)
    given = {*form.columns, *options}
    if lacking := [name for name in _NEEDED_AT_FIRST if name not in given and name != "horizon"]:
        raise _needs(lacking, form)
    if form.is_empty:
        raise _needs([], form)
    table = _open(source, form, earlier)
    notes: list[str] = []
    if earlier.is_empty:
        roles = Roles(
            **form.columns,
            positive=options.get("positive"),
            negative=options.get("negative"),
            horizon=form.horizon,
        )
        is_default, form = first_statuses(table, roles, form, notes)
    elif _among([form.columns["target"]], table.names):
        is_default = later_statuses(table, form, notes)
    else:
        is_default = _no_values(table[form.columns["id"]], pl.Boolean())
    return _read_loans(table, form, form.columns, is_default, as_of, notes, earlier)


def _needs(lacking: list[str], form: ExportForm) -> ValueError:
    names = [*lacking, *(["horizon"] if form.is_empty else [])]
    return ValueError(
        f"a book's first load needs {', '.join(map(option, names))}. To add to a stored book, "
        "give its exact name."
    )


def _among(wanted: Iterable[str], names: Iterable[str]) -> list[str]:
    plain = set(map(plain_name, names))
    return [name for name in wanted if plain_name(name) in plain]


def _no_values(like: pl.Series, dtype: pl.DataType) -> pl.Series:
    return pl.repeat(None, len(like), dtype=dtype, eager=True)


def _open(source: Any, form: ExportForm, earlier: ExportForm) -> Table:
    """The ids and the columns that this load is the first to name must be there."""
    labelling = [form.columns[role] for role in ("id", "time", "target", "outcome_time")]
    if len(set(map(plain_name, labelling))) < len(labelling):
        first_three = ", ".join(map(option, ("target", "time", "id")))
        raise ValueError(f"{first_three} and {option('outcome_time')} must name different columns.")
    named = [*form.columns.values(), *form.attributes]
    known = _among(named, [*earlier.columns.values(), *earlier.attributes])
    options = FileOptions(**form.file_options)
    if not isinstance(source, str | os.PathLike):
        options = replace(options, columns=())
    texts = [name for name, is_number in form.attributes.items() if is_number is False]
    request = _Request(
        wanted=[form.columns["id"], *(name for name in named if name not in known)],
        if_present=known,
        verbatim=[*labelling, *texts],
        options=options,
    )
    table = open_table(source, request)
    return replace(table, options=replace(table.options, text=_among(options.text, table.names)))


def _from_dataset(
    dataset: Dataset, earlier: ExportForm, options: Mapping[str, Any], as_of: date
) -> Export:
    name = f"the Dataset {dataset.name!r}"
    if given := [each for each in options if each not in ("positive", "negative")]:
        raise ValueError(f"{name} has been read already: leave out {option(given[0])}")
    if dataset.id is None or dataset.default_time is None:
        needed = ", ".join(map(option, _NEEDED_AT_FIRST))
        raise ValueError(f"a stored book needs ids and default dates: read {name} with {needed}")
    if dataset.as_of not in (None, as_of):
        raise ValueError(f"{name} is the export of {dataset.as_of}: leave out {option('as_of')}")
    read_with = {
        **(asdict(dataset.roles) if dataset.roles else {}),
        **(asdict(dataset.file_options) if dataset.file_options else {}),
        "horizon": dataset.horizon,
        "attributes": dataset.attributes.columns,
    }
    stated = {each: value for each, value in read_with.items() if value not in (None, ())}
    form = earlier.with_options(stated).with_options(options)
    form = with_dataset_statuses(form, dataset.statuses, name, is_first=earlier.is_empty)
    parts = {
        "id": dataset.id,
        "time": dataset.time,
        "outcome_time": dataset.default_time,
        "exposure": dataset.exposure,
        "loss": dataset.loss,
    }
    filled = {role: part for role, part in parts.items() if part is not None}
    columns = {role: f"Dataset.{role}" for role in filled}
    cells = {columns[role]: part.alias(columns[role]) for role, part in filled.items()}
    cells |= dataset.attributes.to_dict()
    table = Table(
        name, list(cells), cells, FileOptions(), lambda row: f"loan {filled['id'][row]!r}"
    )
    # A book made with `head` or by hand may not say what its columns were called.
    form = replace(form, columns={role: role for role in filled} | form.columns)
    is_default = dataset.default_time.is_not_null()
    export = _read_loans(table, form, columns, is_default, as_of, [], earlier)
    return replace(export, n_left_out=dataset.n_left_out)


def _read_loans(
    table: Table,
    form: ExportForm,
    columns: Mapping[str, str],
    is_default: pl.Series,
    as_of: date,
    notes: list[str],
    earlier: ExportForm,
) -> Export:
    """`columns` says which column of the `table` would have each role."""
    present = {role: name for role, name in columns.items() if _among([name], table.names)}
    n_left_out = is_default.null_count() if is_default.count() else 0
    if n_left_out:
        table, is_default = table.at(is_default.is_not_null().arg_true()), is_default.drop_nulls()
    ids = unique_ids(table, present["id"])
    table.refuse(ids, ids.is_null(), "has no id", "Fill it in, or remove the row.")
    dates, form = _read_dates(table, form, present, is_default, as_of, is_first=earlier.is_empty)
    nothing = _no_values(ids, pl.Float64())
    loans = pl.DataFrame(
        {
            "id": ids,
            "is_default": is_default,
            **dates,
            "exposure": _exposure(table, present["exposure"]) if "exposure" in present else nothing,
            "loss": read_loss(table, present["loss"]) if "loss" in present else nothing,
        }
    )
    # An attribute is called what the first export that had it called it.
    spelt = [it if it in earlier.attributes else table.resolve(it) for it in form.attributes]
    kinds = dict(zip(spelt, form.attributes.values(), strict=True))
    attributes = {
        name: read_attribute(table, name, is_number=kinds[name])
        for name in _among(kinds, table.names)
    }
    kinds |= {name: it.dtype.is_numeric() for name, it in attributes.items() if it.count()}
    form = replace(form, attributes=kinds)
    return Export(table.source, as_of, form, loans, attributes, n_left_out, notes)


def _read_dates(
    table: Table,
    form: ExportForm,
    present: Mapping[str, str],
    is_default: pl.Series,
    as_of: date,
    *,
    is_first: bool,
) -> tuple[dict[str, pl.Series], ExportForm]:
    """Originations and defaults on the book's wall clock, and the form with what they proved."""
    proved = dict(form.date_formats)

    def read(role: str) -> pl.Series:
        if role not in present:
            return _no_values(is_default, pl.Datetime("us"))
        cells = table[present[role]]
        if role in proved:
            table.date_formats[cells.name] = proved[role]
        times = parse_times(cells, table)
        if cells.name in table.date_formats:
            proved[role] = table.date_formats[cells.name]
        return times

    time, ended = read("time"), read("outcome_time")
    zone = _zone(time) if is_first else form.zone
    time, ended = (
        times.dt.convert_time_zone(zone) if zone and _zone(times) else times
        for times in (time, ended)
    )
    check_originations(table, time, Roles(target="status", time=time.name, as_of=as_of))
    if not is_default.count() and ended.count():
        raise ValueError(
            f"{table.source} has dates in {ended.name!r}, but no status in "
            f"{form.columns['target']!r} says which are defaults. If that column has a new name, "
            f"give it in {option('target')}."
        )
    defaulted = wall_clock(ended)
    if defaulted.count():
        defaulted = default_times(table, defaulted, is_default & ended.is_not_null(), time, as_of)
    dates = {"time": wall_clock(time), "default_time": defaulted}
    return dates, replace(form, zone=zone, date_formats=proved)


def _zone(times: pl.Series) -> str | None:
    return getattr(times.dtype, "time_zone", None)


def _exposure(table: Table, name: str) -> pl.Series:
    """An amount may be missing here, where the book has it already."""
    amounts = read_numbers(table, name)
    if not amounts.has_nulls():
        return read_exposure(table, name)
    read_exposure(table.at(amounts.is_not_null().arg_true()), name)
    return amounts
