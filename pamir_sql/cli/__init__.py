"""The command line. It only calls the public API, which each command imports when it runs."""

import logging
import re
import signal
import sys
import warnings
from typing import Any

import typer

from pamir_sql.cli import datasets, dbt, history, running, validation
from pamir_sql.cli.options import BookOptions, as_flag
from pamir_sql.cli.output import say
from pamir_sql.errors import REFIT_NOTE, PamirError
from pamir_sql.spelling import spelled_by

_SQL_EXCERPT = "\n\nLINE "
_KEYWORDS = (*BookOptions.__annotations__, "lag", "mode", "keep", "kind")

app = typer.Typer(
    help="Evaluate credit-risk models under delayed labels, and query the history in DuckDB.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (running, datasets, history, validation, dbt):
    app.add_typer(group.app)


def main() -> None:
    warnings.showwarning = _show_warning
    logging.getLogger("pamir_sql").addHandler(_Messages())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Run one command and give its exit status. A user's mistake is one line and status 2."""
    try:
        with spelled_by(as_flag):
            status = app(arguments or ["--help"], prog_name="pamir-sql", standalone_mode=False)
        return int(status or 0)
    except typer.Abort:
        return 1
    except Exception as error:
        if not _is_a_mistake(error):
            raise
        message = getattr(error, "format_message", error.__str__)()
        say(f"error: {' '.join(_with_dashes(message).split(_SQL_EXCERPT)[0].split())}")
        return 2


def _is_a_mistake(error: Exception) -> bool:
    import duckdb

    if any(note.startswith(REFIT_NOTE) for note in getattr(error, "__notes__", ())):
        return False
    return isinstance(
        error, typer.TyperException | PamirError | ValueError | OSError | duckdb.Error
    )


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {_with_dashes(str(message))}")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(_with_dashes(record.getMessage()))


def _with_dashes(message: str) -> str:
    """Spell the API's advice, such as `pass horizon='12mo'`, as it is typed here."""
    message = message.replace("resume=True", "--resume").replace("resume='", "--resume-run '")
    message = message.replace("set across_settings", "pass --across-settings")
    return re.sub(
        rf"(?<![^ (])({'|'.join(_KEYWORDS)})=(?=([ ,.;:)]|$)|['\"\[])",
        lambda match: f"--{match[1].replace('_', '-')}{' ' * (match[2] is None)}",
        message,
    )
