"""Rows go to stdout and messages to stderr. In each format, users' text stays text."""

import json
import re
import shutil
import sys
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING

from pamir_sql.cli.table_layout import Column, laid_out

if TYPE_CHECKING:
    import polars as pl

_COUNT = re.compile(r"n$|n_")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# What a spreadsheet would run as a formula.
_FORMULA = r"^([=+\-@\t\r])"


def say(message: str) -> None:
    print("\n".join(map(_printable, message.split("\n"))), file=sys.stderr)


def show(rows: "pl.DataFrame", format: str, columns: Sequence[str] = (), heading: str = "") -> None:
    """Print `rows`. Only a table gets the `heading`, and is narrowed to `columns`."""
    import polars as pl

    rows = rows.with_columns(pl.col(pl.Binary).bin.encode("hex"))
    if format == "csv":
        sys.stdout.write(_as_csv(rows))
    elif format == "json":
        print(rows.write_json())
    else:
        if heading:
            print(_printable(heading))
        print(_as_table(rows.select(name for name in columns if name in rows) if columns else rows))


def _as_csv(rows: "pl.DataFrame") -> str:
    import polars as pl

    flat = rows.with_columns(
        pl.Series(column.name, [_as_text(value) for value in column.to_list()], pl.String)
        for column in rows
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Categorical, pl.Enum)
    )
    guarded = flat.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'${1}"))
    return guarded.rename(lambda name: re.sub(_FORMULA, r"'\1", name)).write_csv()


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)


def _as_table(rows: "pl.DataFrame") -> str:
    columns = [
        Column.of(
            _printable(column.name),
            list(map(_cell, column.to_list())),
            is_number=column.dtype.is_numeric(),
        )
        for column in rows
    ]
    n_keys = len(list(takewhile(_names_the_row, rows)))
    return laid_out(columns, max(n_keys, 1), shutil.get_terminal_size((100, 24)).columns)


def _names_the_row(column: "pl.Series") -> bool:
    """True of the columns before the first count or figure."""
    return column.name == "approval" or not (column.dtype.is_float() or _COUNT.match(column.name))


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        if abs(value) >= 1000:
            return f"{value:,.0f}"
        if abs(value) >= 100:
            return f"{value:.1f}"
        return f"{value:.1e}" if 0 < abs(value) < 1e-4 else f"{value:.4f}"
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return _printable(str(value))


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
