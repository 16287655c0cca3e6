"""Which rows of an export are defaults. After the first export, no status is guessed at."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from pamir_sql.datasets.export_form import ExportForm, among
from pamir_sql.datasets.labels import DEFAULT, read_statuses, status_key
from pamir_sql.datasets.roles import Roles
from pamir_sql.names import counted, listing
from pamir_sql.spelling import option
from pamir_sql.tables.cells import as_text
from pamir_sql.tables.table import NO_VALUE, Table


def first_statuses(
    table: Table, form: ExportForm, options: Mapping[str, Any], notes: list[str]
) -> tuple[pl.Series, ExportForm]:
    """Whether each row is a default, as in any book, and the form with the statuses it holds."""
    roles = Roles(
        **form.columns,
        positive=options.get("positive"),
        negative=options.get("negative"),
        horizon=form.horizon,
    )
    status, codes = read_statuses(table, roles, notes)
    is_default = status == DEFAULT
    if is_default.all() or not is_default.any():
        raise ValueError(
            f"{table.source}: {'every' if is_default.any() else 'no'} loan is a default, but a "
            f"book's first export needs both kinds. Check {option('target')} and "
            f"{option('positive')}."
        )
    return is_default, form.with_statuses(_are_defaults(codes))


def later_statuses(table: Table, form: ExportForm, notes: list[str]) -> pl.Series:
    """Whether each row is a default, or null where its status is missing."""
    if not among([form.columns["target"]], table.names):
        return pl.repeat(None, len(table[form.columns["id"]]), dtype=pl.Boolean, eager=True)
    cells = as_text(table[form.columns["target"]])
    spellings = cells.drop_nulls().unique().sort()
    absent = {*NO_VALUE, *table.options.missing} - {*form.statuses}
    statuses = {spelt: spelt.strip() for spelt in spellings if spelt.strip() not in absent}
    meanings = form.meanings
    _refuse_unplaced(statuses.values(), meanings, f"{table.source}: column {cells.name!r}")
    means_default = {spelt: meanings[status_key(status)] for spelt, status in statuses.items()}
    is_default = cells.replace_strict(means_default, default=None, return_dtype=pl.Boolean)
    if is_default.count() and is_default.has_nulls():
        notes.append(f"Left out {counted(is_default.null_count(), 'row')} with no {cells.name!r}.")
    return is_default


def with_dataset_statuses(
    form: ExportForm, codes: Mapping[str, int], name: str, *, is_first: bool
) -> ExportForm:
    """A `Dataset` has its labels already, so they must be those that the book would give."""
    labelled, meanings = _are_defaults(codes), form.meanings
    if not is_first:
        _refuse_unplaced(labelled, meanings, name)
    for status, is_default in labelled.items():
        if meanings.get(status_key(status), is_default) != is_default:
            raise ValueError(
                f"{name} takes {status!r} for {'a' if is_default else 'no'} default, and the book "
                f"does not. Read it again with the book's {option('positive')}."
            )
    return form.with_statuses(labelled)


def _are_defaults(codes: Mapping[str, int]) -> dict[str, bool]:
    return {status: code == DEFAULT for status, code in codes.items()}


def _refuse_unplaced(
    statuses: Iterable[str], meanings: Mapping[str | float, bool], where: str
) -> None:
    if unplaced := sorted({status for status in statuses if status_key(status) not in meanings}):
        raise ValueError(
            f"{where} holds {listing(map(repr, unplaced))}, which no earlier export did. Say what "
            f"it means: {option('positive', unplaced[0])} for a default, or else "
            f"{option('negative', unplaced[0])}. The book will remember."
        )
