"""`Warehouse`: everything that can be asked of past runs."""

import os
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

import polars as pl

from pamir_sql.api import validation
from pamir_sql.api.history import History
from pamir_sql.api.importing import import_scores
from pamir_sql.datasets import Dataset


class Warehouse(History):
    """A DuckDB file of runs: at `path`, else $PAMIR_SQL_WAREHOUSE, else warehouse/pamir.duckdb.

    A `run` is a run_id, or a model's name for its latest finished run.
    """

    def import_scores(
        self,
        source: Any,
        *,
        name: str,
        score: str,
        dataset: str | Dataset,
        target: str | None = None,
        time: str | None = None,
        id: str | None = None,
        kind: Literal["risk", "probability", "points"] = "risk",
        **options: Any,
    ) -> pl.DataFrame:
        """Store the column `score` of a file or frame as a run of the model `name`.

        `dataset` is a name, with the labels in the column `target`; or a `Dataset`, to whose rows
        the scores are matched by `id`, so that they can be compared with runs on it. `kind` says
        what they are: a "risk" ranking, a "probability", or "points" (higher is safer).
        `options` are those of `Dataset.from_file`. Returns the run's results.
        """
        options |= {"target": target, "time": time, "id": id}
        return self.results(import_scores(self.store, source, name, score, dataset, kind, options))

    def compare(
        self, a: str, b: str, *, alpha: float = 0.05, across_settings: bool = False
    ) -> pl.DataFrame:
        """Paired tests of two runs on the rows that both scored, a row per dataset.

        Runs at different settings are refused, unless `across_settings` says that is the point.
        """
        return validation.compare(self, a, b, alpha, across_settings)

    def validate(self, run: str, *, alpha: float = 0.05) -> pl.DataFrame:
        """How well the run ranks and how right its probabilities are, a row per dataset."""
        return validation.validate(self, run, alpha)

    def calibration(self, run: str, *, bins: int | Iterable[float] = 10) -> pl.DataFrame:
        """Predicted and observed default rates with the Jeffreys test, a row per dataset and bin.

        `bins` is a number of bins of about equal size, or the edges of rating grades.
        """
        return validation.calibration(self, run, bins)

    def stability(
        self, run: str, *, window: int | str | timedelta, alpha: float = 0.05
    ) -> pl.DataFrame:
        """AUC, default rate and the scores' PSI, a row per dataset and window.

        `window` is a number of positions, or a duration such as "3mo".
        """
        return validation.stability(self, run, window, alpha)

    def report(self, path: str | os.PathLike[str], runs: str | Iterable[str] | None = None) -> Path:
        """Write one self-contained HTML page on `runs` (default: all), and give its path."""
        from pamir_sql.report import write_report

        return write_report(self, path, runs)
