"""Reading, replaying and removing past runs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from pamir_sql import checks, engine
from pamir_sql.errors import WarehouseError
from pamir_sql.storage import user_sql
from pamir_sql.storage.store import Store
from pamir_sql.storage.stored_scores import StoredScores

DEFAULT_PATH = "warehouse/pamir.duckdb"

_NOT_IN_RESULTS = {
    "stream": ("train_frac", "n_seeds", "auc_mean", "auc_std"),
    "import": ("train_frac", "n_seeds", "auc_mean", "auc_std"),
    "iid": (
        *("mode", "lag", "calendar_lag", "lag_effective", "max_lag_frac", "k_refit"),
        *("min_defaults", "n_refits", "n_scored", "row_independent", "auc_se", "auc_arrival"),
        "auc_final",
    ),
}


class History:
    """Queries over past runs. A `run` is a run_id, or a model's name for its latest finished run.

    The file is open only during a call, so this object never keeps others out.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.store = Store(path or os.environ.get("PAMIR_SQL_WAREHOUSE") or DEFAULT_PATH)

    @property
    def path(self) -> Path:
        return self.store.path

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def sql(
        self, query: str, params: Mapping[str, Any] | Sequence[Any] | None = None
    ) -> pl.DataFrame:
        """The result of a read-only query, with `params` bound to its `?` or `$name`."""
        return user_sql.query(self.store, query, params)

    def runs(self) -> pl.DataFrame:
        return self.query("history/runs")

    def leaderboard(self) -> pl.DataFrame:
        return self.query("history/leaderboard")

    def results(self, run: str) -> pl.DataFrame:
        """One row per finished dataset, as `evaluate` or `evaluate_iid` returned them."""
        results = self.query("history/results", run=run)
        return results.drop(_NOT_IN_RESULTS[results["protocol"][0]] if len(results) else ())

    def run(self, run: str) -> dict[str, Any]:
        """The run's row of `runs`."""
        return self.query("history/run", run=run).row(0, named=True)

    def failures(self, run: str) -> pl.DataFrame:
        """Each distinct error of each dataset, with how often it came."""
        return self.query("history/failures", run=run)

    def scores(self, *runs: str) -> StoredScores:
        """A lazy source for `pamir_sql.eval`, with one prediction struct for each run.

        It holds the datasets that all of the runs finished with no failed call.
        """
        if not runs:
            raise ValueError("scores() needs at least one run")
        rows = {run: self.run(run) for run in runs}
        run_ids = {run: row["run_id"] for run, row in rows.items()}
        if len({row["train_frac"] for row in rows.values()}) > 1:
            raise ValueError("i.i.d. runs go only with other i.i.d. runs of the same train_frac")
        if clashes := self.query("history/clashes", run_ids=list(run_ids.values())).rows():
            raise ValueError(f"the runs had different data under the name {clashes[0][0]}")
        return StoredScores(self.store, run_ids, by_split=rows[runs[0]]["protocol"] == "iid")

    def replay(
        self,
        run: str,
        *,
        lag: int | Iterable[int] | None = None,
        k_refit: int | Iterable[int] | None = None,
        mode: str | Iterable[str] | None = None,
    ) -> pl.DataFrame:
        """The results that `run` would have had at other settings, from its stored scores.

        Each option takes a list too, for a grid. No model is called.
        """
        return self.query(
            "history/replay",
            run=run,
            lags=_each("lag", lag, lambda value: checks.whole("lag", value, least=0)),
            k_refits=_each("k_refit", k_refit, lambda value: checks.whole("k_refit", value)),
            modes=_each("mode", mode, lambda value: checks.one_of("mode", value, checks.MODES)),
        )

    def prune(self, run: str) -> None:
        """Keep only the scores that `keep="committed"` would have. The run can't be replayed."""
        self._remove(run, "maintain/prune")

    def delete(self, run: str) -> None:
        self._remove(run, "maintain/prune", "maintain/delete")

    def query(self, name: str, **params: Any) -> pl.DataFrame:
        """The result of `sql/queries/<name>.sql`. A `run` among `params` becomes `$run_id`."""
        with self.store.reading() as connection, engine.refusals():
            if "run" in params:
                params["run_id"] = _find(connection, params.pop("run"))
            return engine.frame(connection, engine.statement(name), params)

    def _remove(self, run: str, *scripts: str) -> None:
        run_id = self.run(run)["run_id"]
        with self.store.writing() as connection:
            lock = self.store.claim(run_id)
            if lock is None:
                raise WarehouseError(f"run {run_id} is still running: stop it first")
            try:
                with engine.transaction(connection):
                    for script in scripts:
                        engine.script(connection, script, {"run_id": run_id})
            finally:
                self.store.let_go(lock)


def _find(connection: engine.Connection, run: object) -> str:
    params = {"run": checks.text("run", run)}
    [(run_id,)] = engine.rows(connection, engine.statement("history/find_run"), params)
    return str(run_id)


def _each(option: str, values: Any, check: Any) -> list[Any] | None:
    if values is None:
        return None
    listed = [values] if isinstance(values, str) or not isinstance(values, Iterable) else [*values]
    if not listed:
        raise ValueError(f"{option} must not be an empty list")
    return [check(value) for value in listed]
