"""Asking the warehouse for a report's figures, and saying so when that takes long."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any

from pamir_sql.api.replaying import Replaying
from pamir_sql.report.document import Row

_SECONDS_BEFORE_PROGRESS = 3.0
_RUNS_THAT_TAKE_LONG = 50


class Reader:
    """`omissions` say what the warehouse refused to give, and why."""

    def __init__(self, history: Replaying, as_of: date | None, *, verbose: bool) -> None:
        self.history, self.as_of = history, as_of
        self.omissions: list[Row] = []
        self._verbose = verbose
        self._quiet_until = time.monotonic() + _SECONDS_BEFORE_PROGRESS

    def ask(self, query: str, **params: Any) -> list[Row]:
        return self.history.query(f"report/{query}", **params).to_dicts()

    def attempt(self, what: str, query: str, **params: Any) -> list[Row]:
        """As `ask`, for figures that the rest of the report can do without."""
        try:
            return self.ask(query, **params)
        except ValueError as refusal:
            self.omissions.append({"what": what, "why": str(refusal)})
            return []

    def expect(self, n_runs: int) -> None:
        if n_runs >= _RUNS_THAT_TAKE_LONG:
            self._quiet_until = 0

    def say(self, step: str) -> None:
        if self._verbose and time.monotonic() >= self._quiet_until:
            print(f"Report: {step}", file=sys.stderr, flush=True)


def grouped(rows: Iterable[Row], *columns: str) -> defaultdict[Any, list[Row]]:
    """The rows by their value of one column, or by the tuple of several."""
    groups = defaultdict(list)
    for row in rows:
        key = tuple(row[column] for column in columns)
        groups[key if len(key) > 1 else key[0]].append(row)
    return groups
