"""Finding the finished run that a call extends, and adding to it in one transaction."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.datasets import Dataset
from pamir_sql.errors import WarehouseError
from pamir_sql.protocols.extension import StoredRefit
from pamir_sql.protocols.refits import Call
from pamir_sql.spelling import option
from pamir_sql.storage import call_records, records, resume, stored_books
from pamir_sql.storage.batches import Batch, Record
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


@contextmanager
def claim_finished(
    store: Store, header: records.RunHeader, datasets: Sequence[Dataset]
) -> Iterator[Finished | None]:
    """The latest finished run that matches, which nothing else can change during the block."""
    run = _latest_match(store, header, datasets)
    if run is None:
        yield None
        return
    with store.explaining_failures():
        lock = store.claim(run["run_id"])
    if lock is None:
        raise WarehouseError(f"run {run['run_id']} is being changed: wait until that is done")
    try:
        # Only now, or another call could add the same scores in between.
        with store.reading() as connection:
            books = {
                book["dataset"]: _evaluated(connection, run["run_id"], book)
                for book in run["books"]
            }
        yield Finished(run["run_id"], run["keep"], books)
    finally:
        store.let_go(lock)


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


def _latest_match(
    store: Store, header: records.RunHeader, datasets: Sequence[Dataset]
) -> dict[str, Any] | None:
    if not store.exists():
        raise not_a_stored_book(datasets[0].name)
    with store.reading() as connection:
        data = {}
        for dataset in datasets:
            book = stored_books.find(connection, dataset.name)
            if book is None:
                raise not_a_stored_book(dataset.name)
            data[dataset.name] = (book.book, dataset.X.columns)
        runs = engine.frame(connection, engine.statement("runs/finished"), {"model": header.model})
    obstacles = []
    for run in runs.iter_rows(named=True):
        if not (obstacle := _obstacle(run, header, data)):
            return run
        obstacles.append(f"run {run['run_id']} {obstacle}")
    if obstacles:
        _log.warning("Starting a new run, since %s", obstacles[0])
    return None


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


def _evaluated(connection: engine.Connection, run_id: str, book: dict[str, Any]) -> Evaluated:
    key = {"run_id": run_id, "dataset": book["dataset"]}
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
    book = stored_books.find(connection, name)
    if book is None:
        raise not_a_stored_book(name)
    n_stored = len(run.books[name].refits)
    for record in call_records.calls(name, addition.loans, addition.calls, run.keep):
        assert record.rows is not None
        if record.kind == "refits":
            yield replace(record, rows=record.rows.filter(pl.col("refit") >= n_stored))
        else:
            yield replace(record, rows=record.rows.with_columns(known_from=book.as_of))
    facts = {
        "dataset": name,
        "n_new_refits": sum(call.refit.index >= n_stored for call in addition.calls),
        "fingerprint": addition.dataset.fingerprint,
        "tags": json.dumps(tags) if tags else None,
    }
    yield Record("extended", facts)
    yield records.result(name)
