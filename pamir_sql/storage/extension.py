"""Finding the finished run that a call extends, and adding to it in one transaction."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.datasets import Dataset
from pamir_sql.protocols.extension import StoredRefit
from pamir_sql.protocols.refits import Call
from pamir_sql.spelling import option
from pamir_sql.storage import call_records, records, resume, stored_books
from pamir_sql.storage.batches import Batch
from pamir_sql.storage.record import Record
from pamir_sql.storage.store import Store

_log = logging.getLogger("pamir_sql")


@dataclass(frozen=True)
class Evaluated:
    """What a run has on one book. `scores` has pos, refit, score and is_original."""

    refits: list[StoredRefit]
    scores: pl.DataFrame
    sample_digest: str
    row_independent: bool | None


@dataclass(frozen=True)
class Finished:
    run_id: str
    keep: str
    books: dict[str, Evaluated]


@dataclass(frozen=True)
class Addition:
    dataset: Dataset
    loans: call_records.Loans
    calls: list[Call]


def latest_match(
    connection: engine.Connection, header: records.RunHeader, datasets: Sequence[Dataset]
) -> Finished | None:
    """The latest finished run of this name, model and settings on the books of `datasets`."""
    data = {each.name: (_book(connection, each.name).book, each.X.columns) for each in datasets}
    runs = engine.frame(connection, engine.statement("runs/finished"), {"model": header.model})
    obstacles = []
    for run in runs.iter_rows(named=True):
        if obstacle := _obstacle(run, header, data):
            obstacles.append(f"run {run['run_id']} {obstacle}")
            continue
        books = {book["dataset"]: _evaluated(connection, run, book) for book in run["books"]}
        return Finished(run["run_id"], run["keep"], books)
    if obstacles:
        _log.warning("Starting a new run, since %s", obstacles[0])
    return None


def add(
    store: Store, run: Finished, additions: Sequence[Addition], tags: Mapping[str, Any] | None
) -> None:
    with store.writing(create=False) as connection:
        facts = [fact for each in additions for fact in _records(connection, run, each, tags)]
        Batch(run.run_id, facts).land(connection, is_late=True)


def not_a_stored_book(name: str) -> ValueError:
    return ValueError(
        f"{option('extend')} needs a dataset with {option('id')} and the name of a stored book, "
        f"and {name} is none: load the export first"
    )


def _book(connection: engine.Connection, name: str) -> stored_books.StoredBook:
    if book := stored_books.find(connection, name):
        return book
    raise not_a_stored_book(name)


def _obstacle(
    run: dict[str, Any], header: records.RunHeader, data: Mapping[str, tuple[int, list[str]]]
) -> str | None:
    # A run goes on keeping what it keeps, also after it has been pruned.
    if difference := resume.difference(run, replace(header, keep=run["keep"])):
        return difference
    for book in run["books"]:
        name = book["dataset"]
        number, features = data[name]
        if book["book"] != number:
            return f"does not belong to the stored book {name}"
        if not book["n_refits"] or book["n_failures"]:
            return f"has {'a failed' if book['n_failures'] else 'no'} refit on {name}"
        if book["features"] != features:
            return f"had other features in {name}, or had them in another order"
    return None


def _evaluated(
    connection: engine.Connection, run: dict[str, Any], book: dict[str, Any]
) -> Evaluated:
    key = {"run_id": run["run_id"], "dataset": book["dataset"]}
    refits = engine.rows(connection, engine.statement("runs/refits"), key)
    return Evaluated(
        refits=[StoredRefit(*facts) for facts in refits],
        scores=engine.frame(connection, engine.statement("runs/scores"), key),
        sample_digest=book["sample_digest"],
        row_independent=book["row_independent"],
    )


def _records(
    connection: engine.Connection, run: Finished, addition: Addition, tags: Mapping[str, Any] | None
) -> Iterator[Record]:
    name = addition.dataset.name
    as_of = _book(connection, name).as_of
    n_stored = len(run.books[name].refits)
    for record in call_records.calls(name, addition.loans, addition.calls, run.keep):
        assert record.rows is not None
        if record.kind == "refits":
            yield replace(record, rows=record.rows.filter(pl.col("refit") >= n_stored))
        elif record.kind == "committed":
            yield replace(record, rows=record.rows.with_columns(known_from=as_of))
        else:
            yield record
    facts = {
        "dataset": name,
        "n_new_refits": sum(call.refit.index >= n_stored for call in addition.calls),
        "fingerprint": addition.dataset.fingerprint,
        "tags": json.dumps(tags) if tags else None,
    }
    yield Record("extended", facts)
    yield records.results(name)
