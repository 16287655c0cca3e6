"""The one place that reads the SQL files, quotes names and executes statements."""

import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

Connection = duckdb.DuckDBPyConnection
Params = Mapping[str, Any]

SQL_ROOT = Path(str(files("pamir_sql.sql")))

_scratch_lock = threading.Lock()

# Importing Polars makes waits restart after Ctrl-C, so that a run would not stop for it while it
# waits for a worker. This puts Python's own behaviour back.
if sys.platform != "win32":
    signal.siginterrupt(signal.SIGINT, True)


def quote(name: str) -> str:
    """A user's name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """`text` as an SQL string, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def sql_files(*folders: str) -> list[Path]:
    """The files of these folders of `sql/`. Their numbers give the order in which they must run."""
    files = [path for folder in folders for path in (SQL_ROOT / folder).glob("*.sql")]
    return sorted(files, key=lambda path: path.name)


@cache
def statement(name: str) -> str:
    """The text of `sql/queries/<name>.sql`: `$values` are bound, `{names}` are formatted in."""
    return (SQL_ROOT / "queries" / f"{name}.sql").read_text(encoding="utf-8")


@contextmanager
def running(connection: Connection, sql: str) -> Iterator[None]:
    """Attach the statement to its error, and let Ctrl-C be Ctrl-C."""
    try:
        yield
    except duckdb.Error as error:
        error.add_note(f"While running:\n{sql.strip()}")
        raise
    except (KeyboardInterrupt, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "Query interrupted" not in str(error):
            raise
        connection.interrupt()
        raise KeyboardInterrupt from None


@contextmanager
def refusals() -> Iterator[None]:
    """A macro refuses bad input with `error(...)`, which Python users know as ValueError."""
    try:
        yield
    except duckdb.InvalidInputException as error:
        raise ValueError(str(error).removeprefix("Invalid Input Error: ")) from None


def execute(connection: Connection, sql: str, params: Params | None = None) -> None:
    """Run `sql` for its effect."""
    with running(connection, sql):
        connection.execute(sql, params).fetchall()


def script(connection: Connection, name: str, params: Params) -> None:
    """Run each statement of `sql/queries/<name>.sql` with those of `params` that it names."""
    for part in connection.extract_statements(statement(name)):
        execute(connection, part.query, {key: params[key] for key in part.named_parameters})


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            connection.rollback()
        raise
    connection.commit()


def rows(connection: Connection, sql: str, params: Params | None = None) -> list[tuple[Any, ...]]:
    """The result of `sql` as tuples."""
    with running(connection, sql):
        return connection.execute(sql, params).fetchall()


def frame(connection: Connection, sql: str, params: Params | None = None) -> pl.DataFrame:
    """The result of `sql` as a polars frame."""
    with running(connection, sql):
        result: pl.DataFrame = connection.sql(sql, params=params).pl()
        return result


def short_frame(connection: Connection, sql: str, params: Params | None = None) -> pl.DataFrame:
    """As `frame`, for a long query with a short result.

    A relation is bound twice, which is a third of a small analysis. This copies the rows instead.
    """
    execute(connection, f"create or replace temp table _result as\n{sql}", params)
    return frame(connection, "from temp._result")


def configure(connection: Connection) -> None:
    """Make windows and timestamps the same on every machine, and keep DuckDB's bar off stdout."""
    execute(connection, "set timezone = 'UTC'")
    # In a notebook without ipywidgets the bar is off, and DuckDB refuses even to set it so.
    with suppress(duckdb.InvalidInputException):
        execute(connection, "set enable_progress_bar = false")


def install(connection: Connection, files: list[Path]) -> None:
    for path in files:
        execute(connection, path.read_text(encoding="utf-8"))


@cache
def _scratch_database() -> Connection:
    connection = duckdb.connect()
    install(connection, sql_files("formulas"))
    return connection


def scratch() -> Connection:
    """A private cursor on this process's in-memory database, which holds the macros."""
    with _scratch_lock:
        cursor = _scratch_database().cursor()
    configure(cursor)
    return cursor
