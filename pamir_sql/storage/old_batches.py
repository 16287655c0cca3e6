"""Batches that an earlier release left waiting."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from pamir_sql.storage.record import Record, one_row

# Format 1 kept these with the run.
_SETTINGS = (
    *("mode", "lag", "calendar_lag", "k_refit", "min_defaults", "max_lag_frac"),
    *("train_frac", "n_seeds", "max_n"),
)


def upgraded(records: list[Record], version: int) -> list[Record]:
    """The records of a batch of format `version`, as the current tables take them."""
    assert version == 1
    book_names = {
        record.params["fingerprint"]: record.params["dataset"]
        for record in records
        if record.kind == "evaluation"
    }
    return [new for record in records for new in _from_format_1(record, book_names)]


def _from_format_1(record: Record, book_names: dict[str, str]) -> Iterator[Record]:
    facts, rows = dict(record.params), record.rows
    if record.kind == "run":
        settings = {name: facts.pop(name) for name in _SETTINGS}
        yield Record("run", {}, one_row(facts | {"format": 1}))
        yield Record("settings", {}, one_row(settings))
    elif record.kind == "book" and rows is not None:
        yield from _book(facts, rows, book_names[facts["fingerprint"]])
    elif record.kind == "evaluation":
        yield Record("evaluation", {"loans_key": facts["fingerprint"]}, one_row(facts))
    elif record.kind == "refits":
        yield Record("format_1_refits", facts, rows)
    elif record.kind == "committed" and rows is not None:
        yield Record("committed", facts, rows.drop("y"))
    elif record.kind == "result":
        yield Record("results", {"datasets": [facts["dataset"]]})
    else:
        yield record


def _book(facts: dict[str, Any], loans: pl.DataFrame, name: str) -> Iterator[Record]:
    key = {"loans_key": facts["fingerprint"]}
    lacking = {"has_default_times": False, "has_exposure": False, "has_loss": False}
    description = {"name": name, "horizon": facts["horizon"], "attributes": [], **lacking}
    yield Record("book", key | description, loans)
    totals = {"n_loans": facts["n_rows"], "n_defaults": facts["n_defaults"], "n_left_out": None}
    yield Record("first_load", key | totals | {"as_of": None, "clock": loans["time"][-1]})
