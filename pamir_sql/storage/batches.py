"""A batch of facts lands in one transaction, at once or after waiting on disk."""

import json
import logging
import os
import re
import time
import uuid
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.storage import schema

_log = logging.getLogger("pamir_sql")


@dataclass(frozen=True)
class Record:
    """One run of `sql/queries/append/<kind>.sql`, which sees `rows` as `incoming`.

    Besides `params`, it may name `$run_id`, and `$evaluation` for that of the run's `dataset`.
    """

    kind: str
    params: dict[str, Any]
    rows: pl.DataFrame | None = None


@dataclass(frozen=True)
class Batch:
    run_id: str
    records: list[Record]
    batch_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def land(self, connection: engine.Connection) -> None:
        ids = {"run_id": self.run_id, "batch_id": self.batch_id}
        with engine.transaction(connection):
            for record in self.records:
                _append(connection, record, {**ids, **record.params})
            engine.script(connection, "append/landed", ids)

    def set_aside(self, folder: Path) -> None:
        """Save the batch whole or not at all, under a name that sorts after its run's others."""
        folder.mkdir(exist_ok=True)
        latest = max((int(path.name.split("-")[0]) for path in _waiting(folder)), default=0)
        path = folder / f"{max(time.time_ns(), latest + 1):020}-{self.batch_id}.batch"
        draft = path.with_suffix(".draft")
        manifest = {
            "format": schema.current().version,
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
        if not engine.rows(
            connection, engine.statement("append/has_landed"), {"batch_id": batch_id}
        ):
            batch = _read(path, batch_id)
            if batch is None:
                _log.warning("%s is from a newer pamir-sql, and waits for one to take it in", path)
                continue
            batch.land(connection)
        path.unlink()


def _waiting(folder: Path) -> list[Path]:
    # A listing that runs while files appear may show a later batch without an earlier one.
    listed = sorted(folder.glob("*.batch"))
    return listed and [path for path in sorted(folder.glob("*.batch")) if path <= listed[-1]]


def _read(path: Path, batch_id: str) -> Batch | None:
    """The batch in today's format, or None if it has a newer one."""
    from pamir_sql.storage import old_batches  # which builds on `Record`

    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        version = manifest.get("format", 1)
        if version > schema.current().version:
            return None
        tables = {name: pl.read_ipc(archive.read(name)) for name in archive.namelist()[1:]}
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
        [(params["evaluation"],)] = engine.rows(
            connection, engine.statement("append/find_evaluation"), key
        )
    if record.rows is not None:
        connection.register("incoming", record.rows.to_arrow())
    engine.script(connection, script, params)
