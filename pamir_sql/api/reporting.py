"""The report, for readers who write no code."""

import os
from collections.abc import Iterable
from pathlib import Path

from pamir_sql.api.history import History
from pamir_sql.api.selection import Day
from pamir_sql.durations import as_day


class Reporting(History):
    def report(
        self,
        path: str | os.PathLike[str],
        runs: str | Iterable[str] | None = None,
        *,
        champion: str | None = None,
        as_of: Day | None = None,
        verbose: bool = True,
    ) -> Path:
        """Write a report on `runs` (default: all), and give its path.

        Args:
            path: An .html file for one self-contained page, or an .xlsx file for its tables.
            champion: The score in production. The default is each own book's first import.
            as_of: Show the books as they stood on this day.
            verbose: Say on stderr how far a long report has come.
        """
        from pamir_sql.report import write_report

        day = None if as_of is None else as_day(as_of, "as_of")
        return write_report(self.store, path, runs, champion=champion, as_of=day, verbose=verbose)

    def verdict(
        self,
        runs: str | Iterable[str] | None = None,
        *,
        champion: str | None = None,
        as_of: Day | None = None,
    ) -> str:
        """Whether to keep or replace the champion of an own book: the report's headline."""
        from pamir_sql.report import first_verdict

        day = None if as_of is None else as_day(as_of, "as_of")
        return first_verdict(self.store, runs, champion=champion, as_of=day)
