"""Opening an export, which may lack any column that the book knows, but for the ids."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.export_form import LABELLING_ROLES, ExportForm, among
from pamir_sql.names import plain_name
from pamir_sql.spelling import option
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request, Table


@dataclass(frozen=True)
class _Request(Request):
    if_present: Sequence[str] = ()

    def choose(self, names: Sequence[str], source: str) -> list[str]:
        wanted = [*self.wanted, *among(self.if_present, names)]
        return Request(wanted, others=False).choose(names, source)


def open_export(source: Any, form: ExportForm, earlier: ExportForm) -> Table:
    """A column that this load is the first to name must be there."""
    labelling = [form.columns[role] for role in LABELLING_ROLES]
    if len(set(map(plain_name, labelling))) < len(labelling):
        raise ValueError(f"{', '.join(map(option, LABELLING_ROLES))} must name different columns.")
    named = _named_columns(form)
    known = among(named, _named_columns(earlier))
    texts = [name for name, kind in form.attributes.items() if kind == "text"]
    request = _Request(
        wanted=[form.columns["id"], *(name for name in named if name not in known)],
        if_present=known,
        verbatim=[*labelling, *texts],
        options=FileOptions(**options_for(source, form.file_options)),
    )
    table = open_table(source, request)
    return replace(
        table, options=replace(table.options, text=among(table.options.text, table.names))
    )


def options_for(source: Any, remembered: dict[str, Any]) -> dict[str, Any]:
    """The file options that fit `source`: a frame names its own columns."""
    is_file = isinstance(source, str | os.PathLike)
    return {name: value for name, value in remembered.items() if is_file or name != "columns"}


def _named_columns(form: ExportForm) -> list[str]:
    return [*form.columns.values(), *form.attributes, *form.file_options.get("text", ())]


def dataset_table(dataset: Dataset, source: str) -> tuple[Table, dict[str, str]]:
    """What a `Dataset` stores of its loans, and which of those columns has each role."""
    parts = {
        "id": dataset.id,
        "time": dataset.time,
        "outcome_time": dataset.default_time,
        "exposure": dataset.exposure,
        "loss": dataset.loss,
    }
    filled = {
        role: part.alias(f"Dataset.{role}") for role, part in parts.items() if part is not None
    }
    cells = {column.name: column for column in (*filled.values(), *dataset.attributes)}
    table = Table(
        source, list(cells), cells, FileOptions(), lambda row: f"loan {filled['id'][row]!r}"
    )
    return table, {role: column.name for role, column in filled.items()}
