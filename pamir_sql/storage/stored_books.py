"""Looking up a book that is kept from load to load, and its loans."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.durations import Duration
from pamir_sql.storage.store import Store


@dataclass(frozen=True)
class StoredBook:
    """A stored book after its latest load. `options` are what it remembers of its exports."""

    book: int
    name: str
    horizon: Duration
    as_of: date
    options: dict[str, Any]


def find(connection: engine.Connection, name: str) -> StoredBook | None:
    found = engine.rows(connection, engine.statement("books/find"), {"name": name})
    if not found:
        return None
    [(book, horizon, as_of, options)] = found
    return StoredBook(book, name, Duration.parse(horizon, "horizon"), as_of, json.loads(options))


def look_up(store: Store, name: str) -> StoredBook | None:
    """`find`, for a caller that will write later and must not hold the warehouse until then."""
    if not store.exists():
        return None
    # A reader would refuse an empty database, which a writer sets up.
    with store.writing(create=False) as connection:
        return find(connection, name)


def positions(connection: engine.Connection, book: int, ids: pl.Series) -> pl.Series:
    """The `pos` of each of `ids` in the book numbered `book`, or null where it has no such loan."""
    loans = engine.frame(connection, engine.statement("books/positions"), {"book": book})
    return ids.to_frame("id").join(loans, on="id", how="left", maintain_order="left")["pos"]
