"""Reading and removing past runs, and the two ways in which the other topics ask for figures."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.api.selection import Selection
from pamir_sql.errors import WarehouseError
from pamir_sql.protocols.splits import Splits
from pamir_sql.protocols.stream import Stream
from pamir_sql.storage import user_sql
from pamir_sql.storage.compaction import Sizes
from pamir_sql.storage.lookups import find_run, numeric_attributes, selecting
from pamir_sql.storage.store import Store

DEFAULT_PATH = "warehouse/pamir.duckdb"

_SPLITS_ONLY = [*(setting.name for setting in fields(Splits)), "auc_mean", "auc_std"]
_STREAMS_ONLY = [
    *(setting.name for setting in fields(Stream)),
    *("lag_effective", "n_refits", "n_scored", "row_independent"),
    *("auc_se", "auc_arrival", "auc_final"),
]
_HEADINGS = ("book", "dataset", "split", "mode")
# Only i.i.d. runs have splits, only some imports a coverage, and so on.
_SHOWN_IF_FILLED = (
    *("split", "coverage", "backtest", "effective_defaults", "p_initial", "p_correlated"),
    *("grade", "cutoff_grade", "cutoff_grade_a", "cutoff_grade_b"),
)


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
        if results.is_empty():
            return results
        return results.drop(_STREAMS_ONLY if results["protocol"][0] == "iid" else _SPLITS_ONLY)

    def run(self, run: str) -> dict[str, Any]:
        """The run's row of `runs`."""
        return self.query("history/run", run=run).row(0, named=True)

    def failures(self, run: str) -> pl.DataFrame:
        """Each distinct error of each dataset, with how often it came."""
        return self.query("history/failures", run=run)

    def prune(self, run: str) -> None:
        """Keep only the scores that `keep="committed"` would have. The run can't be replayed."""
        self._remove(run, "maintain/prune")

    def delete(self, run: str) -> None:
        self._remove(run, "maintain/prune", "maintain/delete", "maintain/forget_loans")

    def compact(self) -> Sizes:
        """Write the file anew, so that it shrinks and keeps no trace of what was deleted."""
        return self.store.compact()

    def query(self, name: str, **params: Any) -> pl.DataFrame:
        """The result of `sql/queries/<name>.sql`. A `run` among `params` becomes `$run_id`."""
        with self.store.reading() as connection, engine.refusals():
            if "run" in params:
                params["run_id"] = find_run(connection, params.pop("run"))
            return engine.short_frame(connection, engine.statement(name), params)

    def figures(self, name: str, selection: Selection, **params: Any) -> pl.DataFrame:
        """The result of a query that passes `{selection}` to a macro over a `run` or a `book`.

        The `run` becomes `$run_id`. The columns of `by`, which SQL gives last and as text, come
        before the figures here, and as numbers where the attribute is one.
        """
        with self.store.reading() as connection, engine.refusals():
            if "run" in params:
                params["run_id"] = find_run(connection, params.pop("run"), selection.as_of)
            figures = engine.short_frame(connection, selecting(name), asdict(selection) | params)
            if not selection.by:
                return _without_idle(figures)
            are_numbers = numeric_attributes(
                connection, selection.by, params.get("run_id"), params.get("book")
            )
        return _with_segments_first(figures, selection.by, are_numbers)

    def _remove(self, run: str, *scripts: str) -> None:
        run_id = self.run(run)["run_id"]
        with self.store.writing(create=False) as connection:
            lock = self.store.claim(run_id)
            if lock is None:
                raise WarehouseError(f"run {run_id} is still running: stop it first")
            try:
                with engine.transaction(connection):
                    for script in scripts:
                        engine.script(connection, script, {"run_id": run_id})
            finally:
                self.store.let_go(lock)


def _without_idle(figures: pl.DataFrame) -> pl.DataFrame:
    return figures.drop(
        name for name in _SHOWN_IF_FILLED if name in figures and not figures[name].count()
    )


def _with_segments_first(
    result: pl.DataFrame, by: list[str], are_numbers: list[bool]
) -> pl.DataFrame:
    figures = _without_idle(result[:, : -len(by)])
    segments = []
    for texts, name, is_number in zip(result[:, -len(by) :], by, are_numbers, strict=True):
        values = _as_numbers(texts) if is_number else texts
        # DuckDB numbers a name that is taken, even by a column that is not shown.
        segments.append(values if name in figures else values.alias(name))
    names = figures.columns
    n_headings = 1 + max(names.index(name) for name in _HEADINGS if name in names)
    return figures.select(*names[:n_headings], *segments, *names[n_headings:])


def _as_numbers(texts: pl.Series) -> pl.Series:
    whole = texts.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == texts.null_count() else texts.cast(pl.Float64)
