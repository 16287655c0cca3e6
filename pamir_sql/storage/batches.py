"""A batch of facts lands in one transaction, at once or after waiting on disk."""

import io
import json
import logging
import os
import re
import time
import uuid
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from pamir_sql import engine
from pamir_sql.errors import WarehouseError
from pamir_sql.storage import old_batches, schema
from pamir_sql.storage.record import Record

DRAFT, REJECTED = ".draft", ".rejected"

_log = logging.getLogger("pamir_sql")


class StrayBatchError(WarehouseError):
    """The warehouse lacks the run that a batch belongs to."""

    def __init__(self, run_id: str) -> None:
        super().__init__(f"the warehouse does not hold the start of run {run_id}")


# What no later try would mend, unlike a full disk. A zip file checks each part's checksum.
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, ValueError, zlib.error)
_MISFITS = (StrayBatchError, duckdb.DataError, duckdb.IntegrityError, duckdb.ProgrammingError)


@dataclass(frozen=True)
class Batch:
    run_id: str
    records: list[Record]
    batch_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def land(self, connection: engine.Connection, *, is_late: bool = False) -> None:
        """A batch that `is_late` may find another file at the path than its run started in."""
        ids = {"run_id": self.run_id, "batch_id": self.batch_id}
        with engine.transaction(connection):
            for record in self.records:
                _append(connection, record, {**ids, **record.params})
            if is_late and not _has_run(connection, self.run_id):
                raise StrayBatchError(self.run_id)
            engine.script(connection, "append/landed", ids)

    def set_aside(self, folder: Path) -> None:
        """Save the batch whole or not at all, under a name that sorts after its run's others."""
        folder.mkdir(exist_ok=True)
        latest = max((int(path.name.split("-")[0]) for path in _waiting(folder)), default=0)
        path = folder / f"{max(time.time_ns(), latest + 1):020}-{self.batch_id}.batch"
        draft = folder / f"{self.run_id}{DRAFT}"
        manifest = {
            "format": schema.current().version,
            "parts": sum(record.rows is not None for record in self.records),
            "run_id": self.run_id,
            "records": [[record.kind, record.params] for record in self.records],
        }
        try:
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w") as archive:
                    archive.writestr("manifest.json", json.dumps(manifest))
                    for place, record in enumerate(self.records):
                        if record.rows is not None:
                            arrow = record.rows.write_ipc(None, compression="lz4")
                            archive.writestr(str(place), arrow.getvalue())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def take_in(connection: engine.Connection, folder: Path) -> None:
    """Land the batches that wait in `folder`, each once even if an earlier try was cut short."""
    for path in _waiting(folder):
        batch_id = path.stem.split("-")[1]
        try:
            if not has_landed(connection, batch_id):
                batch = _read(path, batch_id)
                if batch is None:
                    _warn_once(f"{path} is from a newer pamir-sql, and waits for one to take it in")
                    continue
                batch.land(connection, is_late=True)
        except FileNotFoundError:  # deleted since it was listed, which its run will notice
            continue
        except (*_DAMAGE, *_MISFITS) as error:
            _reject(path, error)
        else:
            path.unlink(missing_ok=True)


def has_landed(connection: engine.Connection, batch_id: str) -> bool:
    key = {"batch_id": batch_id}
    return bool(engine.rows(connection, engine.statement("append/has_landed"), key))


def _has_run(connection: engine.Connection, run_id: str) -> bool:
    return bool(engine.rows(connection, engine.statement("maintain/has_run"), {"run_id": run_id}))


def _reject(path: Path, error: Exception) -> None:
    rejected = path.replace(path.with_suffix(REJECTED))
    _log.warning(
        "A waiting batch %s (%s), and is set aside as %s. Resuming its run fits what it held again",
        "does not fit this warehouse" if isinstance(error, _MISFITS) else "is damaged",
        str(error).partition("\n")[0],
        rejected,
    )


@cache
def _warn_once(message: str) -> None:
    _log.warning("%s", message)


def _waiting(folder: Path) -> list[Path]:
    # A listing that runs while files appear may show a later batch without an earlier one.
    pattern = f"{'[0-9]' * 20}-*.batch"
    listed = sorted(folder.glob(pattern))
    if not listed:
        return []
    return [path for path in sorted(folder.glob(pattern)) if path <= listed[-1]]


def _read(path: Path, batch_id: str) -> Batch | None:
    """The batch in today's format, or None if it has a newer one."""
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        version = manifest.get("format", 1)
        if version > schema.current().version:
            return None
        tables = {name: pl.read_ipc(archive.read(name)) for name in archive.namelist()[1:]}
    # No checksum covers the zip file's own list of its parts.
    if len(tables) != manifest.get("parts", len(tables)):
        raise zipfile.BadZipFile("a part is missing")
    records = [
        Record(kind, params, tables.get(str(place)))
        for place, (kind, params) in enumerate(manifest["records"])
    ]
    if version < schema.current().version:
        records = old_batches.upgraded(records, version)
    return Batch(manifest["run_id"], records, batch_id)


def _append(connection: engine.Connection, record: Record, params: dict[str, Any]) -> None:
    script = f"append/{record.kind}"
    if "evaluation" not in params and re.search(r"\$evaluation\b", engine.statement(script)):
        key = {name: params[name] for name in ("run_id", "dataset")}
        found = engine.rows(connection, engine.statement("append/find_evaluation"), key)
        if not found:
            raise StrayBatchError(params["run_id"])
        [(params["evaluation"],)] = found
    if record.rows is not None:
        connection.register("incoming", record.rows.to_arrow())
    engine.script(connection, script, params)
