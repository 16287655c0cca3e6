"""`Warehouse`: everything that can be asked of past runs."""

from typing import Any, Literal

import polars as pl

from pamir_sql.api.importing import import_scores
from pamir_sql.datasets import Dataset
from pamir_sql.warehouse import History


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
