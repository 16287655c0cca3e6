"""Creating a warehouse, and bringing an older one up to date.

Numbered migrations change the tables. Macros and views hold no data, so they are simply installed
again whenever their text has changed.
"""

import hashlib
import os
import uuid
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import duckdb

from pamir_sql import engine
from pamir_sql.errors import WarehouseError
from pamir_sql.storage.connections import not_a_warehouse


@dataclass(frozen=True)
class Format:
    """Version 0 is an empty database."""

    version: int
    digest: str | None


@cache
def current() -> Format:
    text = "".join(path.read_text(encoding="utf-8") for path in _definitions())
    digest = hashlib.sha256((text + engine.statement("maintain/comments")).encode()).hexdigest()
    return Format(len(engine.sql_files("migrations")), digest)


def format_of(connection: engine.Connection, path: Path) -> Format:
    """The file's format, unless it is one that we must leave alone."""
    [(n_tables, is_ours)] = engine.rows(connection, engine.statement("maintain/contents"))
    if not n_tables:
        return Format(0, None)
    if not is_ours:
        raise not_a_warehouse(path)
    found = Format(*engine.rows(connection, engine.statement("maintain/version"))[0])
    if found.version > current().version:
        raise WarehouseError(
            f"{path} has format {found.version}, from a newer pamir-sql; this one reads up to "
            f"{current().version}. Upgrade pamir-sql; the file was left untouched"
        )
    return found


def upgrade(connection: engine.Connection, found: Format) -> None:
    for version, path in enumerate(engine.sql_files("migrations"), start=1):
        if version > found.version:
            with engine.transaction(connection):
                engine.execute(connection, path.read_text(encoding="utf-8"))
                applied = {"version": version, "applied_at": utc_now()}
                engine.script(connection, "maintain/migrated", applied)
    if found != current():
        with engine.transaction(connection):
            engine.install(connection, _definitions())
            [(comments,)] = engine.rows(connection, engine.statement("maintain/comments"))
            engine.execute(connection, comments)
            engine.script(connection, "maintain/defined", {"digest": current().digest})


def create(path: Path) -> None:
    """Build the file aside and link it in: it is never seen half made, nor put over another."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.duckdb")
    try:
        with closing(
            duckdb.connect(draft, config={"storage_compatibility_version": "v1.4.0"})
        ) as connection:
            upgrade(connection, Format(0, None))
            engine.execute(connection, "checkpoint")
        try:
            os.link(draft, path)
        except OSError:
            if not path.exists():  # a file system without hard links
                draft.rename(path)
    finally:
        for leftover in path.parent.glob(f"{draft.name}*"):
            leftover.unlink()


def _definitions() -> list[Path]:
    return [*engine.sql_files("formulas"), *engine.sql_files("views", "analyses")]


def utc_now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat()
