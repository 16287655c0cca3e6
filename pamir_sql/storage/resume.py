"""Finding the unfinished run that a call continues, and what it has already done."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from pamir_sql import engine
from pamir_sql.storage.records import RunHeader
from pamir_sql.storage.store import Store

if TYPE_CHECKING:
    from filelock import BaseFileLock

_log = logging.getLogger("pamir_sql")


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


def claim_unfinished(
    store: Store, header: RunHeader, fingerprints: Mapping[str, str], run_id: str | None
) -> Unfinished | None:
    """Lock the latest unfinished run that matches, or the one named, which then has to match."""
    if run_id is None and not store.exists():
        return None
    obstacles = []
    with store.writing() as connection:
        wanted = {"run_id": run_id, "model": header.model}
        runs = engine.frame(connection, engine.statement("history/unfinished"), wanted)
        for run in runs.iter_rows(named=True):
            obstacle = _obstacle(run, header, fingerprints)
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
    with store.reading() as connection:
        key = {"run_id": run_id, "dataset": dataset, "refit": refit}
        return engine.frame(connection, engine.statement("history/refit_scores"), key)


def _obstacle(
    run: dict[str, Any], header: RunHeader, fingerprints: Mapping[str, str]
) -> str | None:
    if run["status"] != "interrupted":
        return "has finished" if run["status"] == "finished" else "is still running"
    if run["model_fingerprint"] != header.model_fingerprint:
        return "had other model code or parameters"
    for name, value in asdict(header).items():
        if name != "on_error" and run[name] != value:
            return f"had {name} {run[name]!r}, not {value!r}"
    for book in run["books"] or ():
        if fingerprints.get(book["dataset"]) != book["fingerprint"]:
            return f"had other data in {book['dataset']}"
    return None
