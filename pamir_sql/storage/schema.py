"""A warehouse's format, and bringing an older or empty one up to date.

Numbered migrations change the tables. Macros and views hold no data, so they are simply installed
again whenever their text has changed.
"""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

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
    text = _text_of_definitions() + engine.statement("maintain/comments")
    digest = hashlib.sha256(text.encode()).hexdigest()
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


def upgrade(connection: engine.Connection, found: Format, path: Path) -> None:
    """In one transaction, so that a crash leaves the file as it was or wholly up to date."""
    if found == current():
        return
    with engine.transaction(connection):
        _drop_definitions(connection, found, path)
        for version, file in enumerate(engine.sql_files("migrations"), start=1):
            if version > found.version:
                engine.install(connection, [file])
                applied = {"version": version, "applied_at": utc_now()}
                engine.script(connection, "maintain/migrated", applied)
        engine.install(connection, _definitions())
        [(comments,)] = engine.rows(connection, engine.statement("maintain/comments"))
        engine.execute(connection, comments)
        defined = {"digest": current().digest, "names": _defined_names()}
        engine.script(connection, "maintain/defined", defined)


def _drop_definitions(connection: engine.Connection, found: Format, path: Path) -> None:
    """Drop the macros and views that pamir-sql installed, and make sure not to replace a user's."""
    if found.version == 0:
        return
    engine.script(connection, "maintain/format_1_names", {})
    objects = engine.rows(connection, engine.statement("maintain/named_objects"))
    needed = set(_defined_names())
    for kind, name, entry, is_ours in objects:
        if is_ours:
            engine.execute(connection, f"drop {kind} {engine.quote(name)}")
        elif entry in needed:
            raise WarehouseError(
                f"{path} has a {kind} of your own named {name}, and this pamir-sql needs that "
                "name. Give yours another in DuckDB; the file was left as it was"
            )


def _definitions() -> list[Path]:
    return [*engine.sql_files("formulas"), *engine.sql_files("views", "analyses")]


def _text_of_definitions() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in _definitions())


def _defined_names() -> list[str]:
    """Each as `view runs` or `macro auc`: a view and a macro may share a name."""
    found = re.findall(r'^create or replace (macro|view) "?(\w+)', _text_of_definitions(), re.M)
    return [f"{kind} {name}" for kind, name in found]


def utc_now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat()
