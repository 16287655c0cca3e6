"""The books that a warehouse keeps from month to month."""

import os
from contextlib import ExitStack
from datetime import date
from typing import Any

import polars as pl

from pamir_sql import checks, engine
from pamir_sql.api.history import History
from pamir_sql.api.selection import Day
from pamir_sql.datasets import Dataset
from pamir_sql.datasets.export_form import ExportForm
from pamir_sql.datasets.exports import read_export
from pamir_sql.datasets.score_files import OPTIONS
from pamir_sql.durations import as_day
from pamir_sql.errors import WarehouseError, warn
from pamir_sql.names import listing, suggestion
from pamir_sql.spelling import option
from pamir_sql.storage import loads, stored_books
from pamir_sql.storage.stored_books import StoredBook


class Books(History):
    def load(
        self,
        source: Any,
        *,
        book: str | None = None,
        as_of: Day | None = None,
        restate: bool = False,
        outcomes_complete: bool | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Take an export, which is a file, a frame or a `Dataset`, into the stored `book`.

        Gives one row, with the counts of the export's new, changed and unchanged loans.

        Args:
            book: The first load under a name creates the book. A `Dataset` has a name of its own.
            as_of: The day of the export. It may not be before that of the latest load.
            restate: Let the export overrule what was first recorded, from `as_of` on.
            outcomes_complete: Whether all defaults up to `as_of` are now known, so that loans
                mature. By default they are if the export gives the status of any earlier loan.
            options: Those of `Dataset.from_file`. The first load needs `id`, `time`, `target`,
                `outcome_time` and `horizon`. The book remembers them all.
        """
        checks.known_options("load", options, OPTIONS)
        options = {name: value for name, value in options.items() if value is not None}
        if isinstance(source, Dataset):
            book, as_of = book or source.name, as_of or source.as_of
        if book is None:
            raise ValueError(f"pass {option('book')}, the name of the stored book")
        name = checks.text("book", book)
        if as_of is None:
            raise ValueError(f"pass {option('as_of')}, the day on which the export was made")
        day = as_day(as_of, "as_of")
        checks.flag("restate", restate)
        if outcomes_complete is not None:
            outcomes_complete = checks.flag("outcomes_complete", outcomes_complete)

        # The file is read while the warehouse is free, and anew if another load comes first.
        while True:
            stored = stored_books.look_up(self.store, name)
            _refuse_untimely(stored, day, outcomes_complete)
            earlier = ExportForm(**stored.options) if stored else ExportForm()
            export = read_export(source, earlier, options, day)
            with self.store.writing() as connection:
                if stored_books.find(connection, name) == stored:
                    counts, notes = loads.take_in(
                        connection,
                        name,
                        export,
                        restate=bool(restate),
                        outcomes_complete=outcomes_complete,
                    )
                    break
        for note in notes:
            warn(note)
        return counts

    def dataset(self, source: Any, *, book: str, **options: Any) -> Dataset:
        """A whole export as a `Dataset` to fit on, read with the options of the stored `book`.

        Give `features`, which a book does not keep. Any other option overrides the book's.
        """
        with self.store.reading() as connection:
            stored = _existing(connection, book)
        options = {
            "as_of": stored.as_of,
            **ExportForm(**stored.options).dataset_options(),
            **options,
        }
        if isinstance(source, str | os.PathLike):
            return Dataset.from_file(source, name=book, **options)
        of_files = ("encoding", "separator", "decimal", "sheet", "columns")
        kept = {name: value for name, value in options.items() if name not in of_files}
        return Dataset.from_frame(source, name=book, **kept)

    def books(self) -> pl.DataFrame:
        """The stored books, a row each."""
        return self.query("books/stored")

    def book_runs(self, book: str) -> pl.DataFrame:
        """The `run_id` and `model` of each run that belongs to a stored book."""
        with self.store.reading() as connection:
            return _runs(connection, _existing(connection, book))

    def delete_book(self, book: str) -> None:
        """Remove a stored book, and every run that belongs to it."""
        with self.store.reading() as connection:
            _existing(connection, book)
        with self.store.writing(create=False) as connection, ExitStack() as locks:
            stored = _existing(connection, book)
            run_ids = _runs(connection, stored)["run_id"]
            for run_id in run_ids:
                lock = self.store.claim(run_id)
                if lock is None:
                    raise WarehouseError(f"run {run_id} is still running: stop it first")
                locks.callback(self.store.let_go, lock)
            with engine.transaction(connection):
                for run_id in run_ids:
                    engine.script(connection, "maintain/prune", {"run_id": run_id})
                    engine.script(connection, "maintain/delete", {"run_id": run_id})
                engine.script(connection, "books/delete", {"book": stored.book})
                engine.script(connection, "maintain/forget_loans", {})


def _refuse_untimely(stored: StoredBook | None, day: date, outcomes_complete: bool | None) -> None:
    if stored and day < stored.as_of:
        raise ValueError(
            f"{stored.name} has been loaded as of {stored.as_of}, and {day} is before that. "
            "Load exports in the order of their days."
        )
    if not stored and outcomes_complete is False:
        raise ValueError("a book's first export must hold all of its defaults up to its day")


def _existing(connection: engine.Connection, name: str) -> StoredBook:
    if stored := stored_books.find(connection, checks.text("book", name)):
        return stored
    names = engine.frame(connection, engine.statement("books/stored"))["book"].to_list()
    others = f" There is {listing(map(repr, names))}." if names else ""
    raise ValueError(f"there is no stored book {name!r}.{suggestion(name, names) or others}")


def _runs(connection: engine.Connection, stored: StoredBook) -> pl.DataFrame:
    return engine.frame(connection, engine.statement("books/runs"), {"book": stored.book})
