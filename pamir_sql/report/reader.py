"""Asking the warehouse for a report's figures, and saying so when that takes long."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any, TypeVar

from pamir_sql import engine
from pamir_sql.report.document import Row
from pamir_sql.storage.lookups import find_run

_SECONDS_BEFORE_PROGRESS = 3.0
_RUNS_THAT_TAKE_LONG = 50
_QUERIES_AT_ONCE = 3

Result = TypeVar("Result")


class Reader:
    """`omissions` say what the warehouse refused to give, and why."""

    def __init__(self, connection: engine.Connection, as_of: date | None, *, verbose: bool) -> None:
        self.as_of = as_of
        self.omissions: list[Row] = []
        self._connection, self._verbose = connection, verbose
        self._cursors: set[engine.Connection] = set()
        self._quiet_until = time.monotonic() + _SECONDS_BEFORE_PROGRESS

    def run_id(self, run: str) -> str:
        with engine.refusals():
            return find_run(self._connection, run, self.as_of)

    def ask(self, query: str, **params: Any) -> list[Row]:
        with self._connection.cursor() as cursor, engine.refusals():
            engine.configure(cursor)
            self._cursors.add(cursor)
            try:
                return engine.short_frame(
                    cursor, engine.statement(f"report/{query}"), params
                ).to_dicts()
            finally:
                self._cursors.remove(cursor)

    def attempt(self, what: str, query: str, **params: Any) -> list[Row]:
        """As `ask`, for figures that the rest of the report can do without."""
        try:
            return self.ask(query, **params)
        except ValueError as refusal:
            self.omissions.append({"what": what, "why": str(refusal)})
            return []

    def together(self, *works: Callable[[], Result]) -> list[Result]:
        """Planning a query and ranking its loans take one core, so several run at once."""
        with ThreadPoolExecutor(_QUERIES_AT_ONCE) as pool:
            try:
                return list(pool.map(lambda work: work(), works))
            except KeyboardInterrupt:
                for cursor in self._cursors.copy():
                    cursor.interrupt()
                raise

    def expect(self, n_runs: int) -> None:
        if n_runs >= _RUNS_THAT_TAKE_LONG:
            self._quiet_until = 0

    def say(self, step: str) -> None:
        if self._verbose and time.monotonic() >= self._quiet_until:
            sys.stderr.write(f"Report: {step}\n")


def grouped(rows: Iterable[Row], *columns: str) -> defaultdict[Any, list[Row]]:
    """The rows by their value of one column, or by the tuple of several."""
    groups = defaultdict(list)
    for row in rows:
        key = tuple(row[column] for column in columns)
        groups[key if len(key) > 1 else key[0]].append(row)
    return groups
