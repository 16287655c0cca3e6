"""A dataset as a part of the stored book of its name: where its loans stand, and what was known."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql import engine
from pamir_sql.datasets import Dataset
from pamir_sql.errors import WarehouseBusyError, WarehouseError
from pamir_sql.names import counted, listing
from pamir_sql.protocols.fits import UNKNOWN, LabelHistory
from pamir_sql.protocols.refits import Labels
from pamir_sql.spelling import option
from pamir_sql.storage import stored_books
from pamir_sql.storage.store import Store

Places = NDArray[np.int32]


@dataclass(frozen=True)
class Membership:
    """`pos` is the place in `book` of each of the dataset's rows. Both are None if it has none."""

    history: LabelHistory
    book: int | None = None
    pos: Places | None = None


@contextmanager
def membership(store: Store, dataset: Dataset) -> Iterator[Membership]:
    """The `history` reads from the warehouse, and works only inside the block."""
    with ExitStack() as stack:
        may_belong = dataset.kind == "own" and dataset.id is not None
        connection = _reader(store, stack) if may_belong else None
        if connection and (book := stored_books.find(connection, dataset.name)):
            pos = _checked_positions(connection, book, dataset)
            yield Membership(_history(connection, book.book, dataset.y, pos), book.book, pos)
            return
    yield Membership(LabelHistory(dataset.y))


def _reader(store: Store, stack: ExitStack) -> engine.Connection | None:
    try:
        return stack.enter_context(store.reading())
    except WarehouseBusyError:
        raise
    except WarehouseError:
        # There is no warehouse yet. The run's first write will make one, or say why it cannot.
        return None


def _checked_positions(
    connection: engine.Connection, book: stored_books.StoredBook, dataset: Dataset
) -> Places:
    assert dataset.id is not None
    apart = "or give the dataset another name to keep it apart"
    if dataset.wall_time is None or dataset.horizon != book.horizon:
        raise ValueError(
            f"the stored book {book.name} has dates and a horizon of {book.horizon}, and this "
            f"dataset does not: read it with {option('time')} and "
            f"{option('horizon', str(book.horizon))}, {apart}"
        )
    pos = stored_books.positions(connection, book.book, dataset.id)
    if pos.has_nulls():
        raise ValueError(
            f"the stored book {book.name} lacks {_some(dataset.id.filter(pos.is_null()))}: "
            f"load the export first, {apart}"
        )
    times = engine.frame(connection, engine.statement("runs/loan_times"), {"book": book.book})
    is_moved = times["time"].gather(pos) != dataset.wall_time
    if is_moved.any():
        raise ValueError(
            f"the stored book {book.name} has another origination date for "
            f"{_some(dataset.id.filter(is_moved))}: correct the export or, if it is right, load it "
            f"with {option('restate', True)}"
        )
    return pos.to_numpy()


def _some(ids: pl.Series) -> str:
    return f"{counted(len(ids), 'loan')} of this dataset, such as {listing(map(repr, ids[:3]))}"


def _history(connection: engine.Connection, book: int, y: Labels, pos: Places) -> LabelHistory:
    loads = engine.frame(connection, engine.statement("runs/loads"), {"book": book})

    # Refits are planned in the order of their days.
    @lru_cache(maxsize=1)
    def read(day: date) -> Labels:
        known = engine.frame(
            connection, engine.statement("runs/labels"), {"book": book, "day": day}
        )
        labels = np.full(loads["n_loans"][-1], UNKNOWN, dtype=np.int8)
        labels[known["pos"].to_numpy()] = known["y"].to_numpy()
        return labels[pos]

    return LabelHistory(y, loads["as_of"].to_list(), read)
