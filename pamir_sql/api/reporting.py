"""The report, for readers who write no code."""

import os
from collections.abc import Iterable
from pathlib import Path

from pamir_sql.api.replaying import Replaying


class Reporting(Replaying):
    def report(self, path: str | os.PathLike[str], runs: str | Iterable[str] | None = None) -> Path:
        """Write one self-contained HTML page on `runs` (default: all), and give its path."""
        from pamir_sql.report import write_report

        return write_report(self, path, runs)
