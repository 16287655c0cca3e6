"""Finding the unfinished run that a call continues, and what it has already done."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any

import polars as pl

from pamir_sql import engine
from pamir_sql.spelling import option
from pamir_sql.storage import schema
from pamir_sql.storage.records import RunHeader
from pamir_sql.storage.store import Store

if TYPE_CHECKING:
    from filelock import BaseFileLock

_log = logging.getLogger("pamir_sql")
_MUST_MATCH = ("model", "protocol", "datasets", "fleet_size", "keep", "frame")


@dataclass(frozen=True)
class Done:
    """How far one dataset got."""

    is_finished: bool
    refits: list[int]
    last_good_refit: int | None


@dataclass(frozen=True)
class Unfinished:
    run_id: str
    lock: "BaseFileLock"
    done: dict[str, Done]


@dataclass(frozen=True)
class Work:
    """What a dataset of the run must still be, for its stored refits to fit in."""

    fingerprint: str
    n_refits: int
    stored_book: int | None


def stored_run(store: Store, run_id: str) -> dict[str, Any]:
    """The row of `runs` with this id. The run may still be waiting to land."""
    with store.writing(create=False) as connection:
        runs = engine.frame(connection, engine.statement("history/run"), {"run_id": run_id})
    if runs.is_empty():
        raise ValueError(f"cannot resume: no run {run_id}")
    return runs.row(0, named=True)


def claim_unfinished(
    store: Store, header: RunHeader, work: Mapping[str, Work], run_id: str | None
) -> Unfinished | None:
    """Lock the latest unfinished run that matches, or the one named, which then has to match."""
    if run_id is None and not store.exists():
        return None
    obstacles = []
    with store.writing(create=False) as connection:
        wanted = {"run_id": run_id, "model": header.model}
        runs = engine.frame(connection, engine.statement("history/unfinished"), wanted)
        for run in runs.iter_rows(named=True):
            obstacle = _obstacle(run, header, work, is_named=run_id is not None)
            if obstacle is None and (lock := store.claim(run["run_id"])):
                progress = engine.rows(
                    connection, engine.statement("history/progress"), {"run_id": run["run_id"]}
                )
                done = {dataset: Done(*facts) for dataset, *facts in progress}
                return Unfinished(run["run_id"], lock, done)
            obstacles.append(f"run {run['run_id']} {obstacle or 'is still running'}")
    if run_id is not None:
        raise ValueError(f"cannot resume: {obstacles[0] if obstacles else f'no run {run_id}'}")
    if obstacles:
        _log.warning("Starting a new run, since %s", obstacles[0])
    return None


def stored_scores(store: Store, run_id: str, dataset: str, refit: int) -> pl.DataFrame:
    """The columns `pos` and `score` of one refit, and its `train_n`."""
    with store.reading() as connection:
        key = {"run_id": run_id, "dataset": dataset, "refit": refit}
        return engine.frame(connection, engine.statement("history/refit_scores"), key)


def difference(run: Mapping[str, Any], header: RunHeader) -> str | None:
    """The first way in which a stored run is not the one that `header` describes."""
    if run["model_fingerprint"] != header.model_fingerprint:
        return "had other model code or parameters"
    wanted = {name: getattr(header, name) for name in _MUST_MATCH} | dict(header.settings)
    for name, value in wanted.items():
        if run[name] != value:
            return f"had {name} {_shown(run[name])}, not {_shown(value)}"
    return None


def _shown(value: object) -> str:
    return str(value) if isinstance(value, date) else repr(value)


def _obstacle(
    run: dict[str, Any], header: RunHeader, work: Mapping[str, Work], *, is_named: bool
) -> str | None:
    if run["status"] != "interrupted":
        return "has finished" if run["status"] == "finished" else "is still running"
    # An earlier release hashed models in another way, so there only the repeated refit can tell.
    if run["format"] < schema.current().version:
        if not is_named:
            return f"is from an earlier release: to go on, pass {option('resume', run['run_id'])}"
        header = replace(header, model_fingerprint=run["model_fingerprint"])
    if found := difference(run, header):
        return found
    for book in run["books"] or ():
        had = Work(book["fingerprint"], book["n_refits"], book["stored_book"])
        if work.get(book["dataset"]) != had:
            return f"had other data in {book['dataset']}"
    return None
