"""The command line. It only calls the public API, which each command imports when it runs."""

import logging
import signal
import sys
import warnings
from typing import Annotated, Any

import typer

import pamir_sql
from pamir_sql.cli import (
    books,
    datasets,
    dbt,
    deciding,
    demo,
    history,
    importing,
    replaying,
    reporting,
    running,
    validation,
    watching,
)
from pamir_sql.cli.help import by_topic
from pamir_sql.cli.options import as_flag
from pamir_sql.cli.output import say
from pamir_sql.errors import REFIT_NOTE, PamirError
from pamir_sql.spelling import spelled_by

_SQL_EXCERPT = "\n\nLINE "
_TOPICS = {
    "Start here": [demo],
    "Add runs and books": [running, importing, books, datasets],
    "Judge": [validation, deciding, replaying],
    "Watch": [watching],
    "Report": [reporting, dbt],
    "Look after the warehouse": [history],
}

app = typer.Typer(
    help="Evaluate credit-risk models under delayed labels, and query the history in DuckDB.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    cls=by_topic(_TOPICS),
)
for modules in _TOPICS.values():
    for module in modules:
        app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pamir-sql {pamir_sql.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    warnings.showwarning = _show_warning
    logging.getLogger("pamir_sql").addHandler(_Messages())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Run one command and give its exit status. A user's mistake is a message and status 2."""
    try:
        with spelled_by(as_flag):
            status = app(arguments or ["--help"], prog_name="pamir-sql", standalone_mode=False)
        return int(status or 0)
    except typer.Abort:
        return 1
    except Exception as error:
        if not _is_a_mistake(error):
            raise
        say(f"error: {_message(error)}")
        return 2


def _message(error: Exception) -> str:
    """Our own messages keep their lines. DuckDB's and Typer's are put on one."""
    message = str(getattr(error, "format_message", error.__str__)())
    if isinstance(error, ValueError | PamirError):
        return message
    return " ".join(message.split(_SQL_EXCERPT)[0].split())


def _is_a_mistake(error: Exception) -> bool:
    import duckdb

    if any(note.startswith(REFIT_NOTE) for note in getattr(error, "__notes__", ())):
        return False
    return isinstance(
        error, typer.TyperException | PamirError | ValueError | OSError | duckdb.Error
    )


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
