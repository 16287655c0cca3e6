"""Runs, datasets and model calls as the records that the warehouse appends."""

import json
import platform
import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from pamir_sql.datasets import Dataset
from pamir_sql.protocols.refits import Call, Labels, Plan
from pamir_sql.storage.batches import Record
from pamir_sql.storage.schema import utc_now

_LIBRARIES = ("pamir-sql", "duckdb", "numpy", "pandas", "polars", "scikit-learn", "scipy")


@dataclass(frozen=True)
class RunHeader:
    """What a row of `runs` says when the run starts."""

    model: str
    protocol: str
    datasets: list[str]
    fleet_size: int
    keep: str = "all"
    mode: str | None = None
    lag: int | None = None
    calendar_lag: str | None = None
    k_refit: int | None = None
    min_defaults: int | None = None
    max_lag_frac: float | None = None
    train_frac: float | None = None
    n_seeds: int | None = None
    max_n: int | None = None
    on_error: str | None = None
    frame: str | None = None
    score_kind: str | None = None
    model_fingerprint: str | None = None


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}{secrets.token_hex(2)}"


def run(header: RunHeader) -> Record:
    return Record("run", {**asdict(header), "started_at": utc_now(), "versions": _versions()})


def status(value: str) -> Record:
    return Record("status", {"status": value, "ended_at": utc_now()})


def result(dataset: str) -> Record:
    return Record("result", {"dataset": dataset})


def evaluation(dataset: Dataset, max_n: int | None, plan: Plan) -> list[Record]:
    outcomes = pl.DataFrame({"pos": np.arange(len(dataset), dtype=np.int32), "y": dataset.y})
    outcomes = outcomes.with_columns(
        time=None if dataset.time is None else dataset.time.dt.replace_time_zone(None),
        id=dataset.id,
    )
    book = {
        "fingerprint": dataset.fingerprint,
        "n_rows": len(dataset),
        "n_defaults": int(np.count_nonzero(dataset.y)),
        "horizon": dataset.horizon and str(dataset.horizon),
    }
    facts = {
        "fingerprint": dataset.fingerprint,
        "max_n": max_n,
        "lag_effective": plan.lag_effective,
        "n_resolved": plan.n_resolved,
        "n_refits": len(plan.refits),
    }
    return [Record("book", book, outcomes), _evaluation(dataset.name, dataset.kind, **facts)]


def unavailable(name: str, max_n: int | None, error: str) -> list[Record]:
    return [_evaluation(name, "benchmark", max_n=max_n, n_refits=0, error=error), result(name)]


def imported(dataset: Dataset, scores: pl.Series) -> Record:
    rows = pl.DataFrame({"score": scores, "y": dataset.y}).with_row_index("pos")
    rows = rows.with_columns(counts=True, on_arrival=True)
    return Record("committed", {"dataset": dataset.name}, rows)


def calls(dataset: str, y: Labels, made: list[Call], keep: str) -> list[Record]:
    """The refits, their committed scores and, if they are kept, the superseded ones."""
    made = sorted(made, key=lambda call: call.refit.index)
    runs = [run for call in made for run in _runs_of_scores(call)]
    committed = [run for run in runs if run.counts or run.on_arrival]
    superseded = [run for run in runs if not (run.counts or run.on_arrival) and keep == "all"]
    tables = {"refits": _refits(made, y)}
    if committed:
        rows = _stacked(committed, "refit", "train_n", "counts", "on_arrival")
        tables["committed"] = rows.with_columns(y=y[rows["pos"].to_numpy()])
    if superseded:
        tables["superseded"] = _stacked(superseded, "refit")
    return [Record(kind, {"dataset": dataset}, rows) for kind, rows in tables.items()]


@dataclass(frozen=True)
class _RunOfScores:
    """Neighbouring scores of one refit that play the same part."""

    refit: np.int32
    train_n: np.int32
    counts: bool
    on_arrival: bool
    pos: Any
    score: Any


def _runs_of_scores(call: Call) -> Iterator[_RunOfScores]:
    if call.scores is None:
        return
    refit = call.refit
    test = refit.positions()[1]
    pos = np.arange(test.start, test.stop, dtype=np.int32) if isinstance(test, slice) else test
    spans = [span for span in (refit.scored, refit.judged, refit.arrivals) if span]
    for start, stop in pairwise(sorted({edge for s in spans for edge in (s.start, s.stop)})):
        part = slice(start - refit.scored.start, stop - refit.scored.start)
        yield _RunOfScores(
            np.int32(refit.index),
            np.int32(len(refit.train)),
            start in refit.judged,
            start in refit.arrivals,
            pos[part],
            call.scores[part],
        )


def _stacked(runs: list[_RunOfScores], *shared: str) -> pl.DataFrame:
    lengths = [len(run.pos) for run in runs]
    return pl.DataFrame(
        {name: np.repeat([getattr(run, name) for run in runs], lengths) for name in shared}
        | {name: np.concatenate([getattr(run, name) for run in runs]) for name in ("pos", "score")}
    )


def _refits(made: list[Call], y: Labels) -> pl.DataFrame:
    rows = [
        (
            call.refit.index,
            len(call.refit.train),
            int(np.count_nonzero(call.refit.labels(y))),
            call.refit.arrivals.start if call.refit.arrivals else None,
            call.error,
            call.seconds,
            call.row_independent,
        )
        for call in made
    ]
    columns = {
        "refit": int,
        "train_n": int,
        "train_defaults": int,
        "first_arrival": int,
        "error": str,
        "seconds": float,
        "row_independent": bool,
    }
    return pl.DataFrame(rows, schema=columns, orient="row")


def _evaluation(dataset: str, kind: str, **facts: Any) -> Record:
    unknown = dict.fromkeys(("fingerprint", "lag_effective", "n_resolved", "error"))
    return Record("evaluation", {"dataset": dataset, "kind": kind, **unknown, **facts})


@cache
def _versions() -> str:
    return json.dumps({"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES})
