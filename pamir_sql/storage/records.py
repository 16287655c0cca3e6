"""A run and its datasets as the records that the warehouse appends."""

import json
import platform
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import polars as pl

from pamir_sql.datasets import Dataset
from pamir_sql.protocols import extension
from pamir_sql.protocols.refits import Plan
from pamir_sql.storage import book_records, schema
from pamir_sql.storage.record import Record, one_row

_LIBRARIES = ("pamir-sql", "duckdb", "numpy", "pandas", "polars", "scikit-learn", "scipy")


@dataclass(frozen=True, kw_only=True)
class RunHeader:
    """What a row of `runs` says when the run starts. `settings` are the columns of `_settings`."""

    model: str
    protocol: str
    datasets: list[str]
    fleet_size: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    keep: str = "all"
    on_error: str | None = None
    frame: str | None = None
    score_kind: str | None = None
    grades: list[str] | None = None
    trained_until: date | None = None
    is_partial: bool | None = None
    model_fingerprint: str | None = None
    params: Mapping[str, Any] | None = None
    tags: Mapping[str, Any] | None = None
    versions: Mapping[str, str] = field(default_factory=dict)


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}{secrets.token_hex(2)}"


def run(header: RunHeader) -> list[Record]:
    facts = asdict(header)
    settings = facts.pop("settings")
    facts["versions"] |= _library_versions()
    for name in ("params", "tags", "versions"):
        facts[name] = json.dumps(facts[name]) if facts[name] else None
    facts |= {"started_at": schema.utc_now(), "format": schema.current().version}
    return [
        Record("run", {}, one_row(facts)),
        Record("settings", {}, one_row({"mode": None} | settings)),
    ]


def status(value: str) -> Record:
    return Record("status", {"status": value, "ended_at": schema.utc_now()})


def results(*datasets: str) -> Record:
    """One record for all, since planning the query costs more than judging a benchmark table."""
    return Record("results", {"datasets": list(datasets)})


def evaluation(
    dataset: Dataset, max_n: int | None, plan: Plan, stored_book: int | None = None
) -> list[Record]:
    facts: dict[str, Any] = {
        "dataset": dataset.name,
        "kind": dataset.kind,
        "fingerprint": dataset.fingerprint,
        "max_n": max_n,
        "lag_effective": plan.lag_effective,
        "n_resolved": plan.n_resolved,
        "n_refits": len(plan.refits),
    }
    if plan.refits:
        facts |= {"features": dataset.X.columns, "trusted": list(dataset.trusted)}
    if stored_book is not None:
        sample = extension.first_sample(plan.refits)
        facts["sample_digest"] = sample and extension.digest(dataset, sample)
        return [Record("evaluation_on_book", {"book": stored_book}, one_row(facts))]
    key = {"loans_key": dataset.loans_key}
    return [*book_records.book(dataset), Record("evaluation", key, one_row(facts))]


def unavailable(name: str, max_n: int | None, error: str) -> list[Record]:
    facts = {"dataset": name, "kind": "benchmark", "max_n": max_n, "n_refits": 0, "error": error}
    return [Record("evaluation", {"loans_key": None}, one_row(facts)), results(name)]


def imported(dataset: str, scores: pl.Series) -> Record:
    """The score of each of the dataset's rows, but for those that are null."""
    rows = scores.to_frame("score").with_row_index("pos").drop_nulls()
    return Record(
        "committed", {"dataset": dataset}, rows.with_columns(counts=True, on_arrival=True)
    )


@cache
def _library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
