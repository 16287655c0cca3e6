"""CSV and its kin: find the separator, the header and the number columns in the top rows."""

import csv
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import cast

import polars as pl

from pamir_sql.names import plain_name
from pamir_sql.tables import layout
from pamir_sql.tables.csv_rows import Body, as_utf8, records
from pamir_sql.tables.layout import TOP_ROWS, TopRows
from pamir_sql.tables.numerals import are_numbers, are_plain, decimal_mark
from pamir_sql.tables.table import NO_VALUE, Request, Table, column_names

_SEPARATORS = ",;\t|"
# With no names to go by, those that also stand inside values come last.
_HEADERLESS_SEPARATORS = "\t;|, "


def read_delimited(path: Path, request: Request, source: str) -> Table:
    encoding = request.options.encoding
    body, sample = _find_body(as_utf8(path.read_bytes(), encoding, source), request, source)
    names, missing = body.names, [*NO_VALUE, *request.options.missing]
    chosen = request.choose(names, source)

    verbatim = {plain_name(name) for name in (*request.verbatim, *request.options.text)}
    values = {
        name: [cell.strip() for cell in cells if cell not in missing][:20]
        for name, cells in zip(names, zip(*sample, strict=True), strict=False)
        if plain_name(name) not in verbatim
    }
    decimal = request.options.decimal or decimal_mark(
        value for column in values.values() if are_numbers(column) for value in column
    )
    options = replace(request.options, separator=body.separator, decimal=decimal)
    mark = decimal or options.assumed_decimal
    numbers = {name for name in values if mark and are_plain(values[name], mark)}

    cells, lines, notes = body.read(layout.with_first(names, chosen), numbers, mark or ".", missing)
    del body  # The file's bytes, before Polars needs room of its own.
    frame = cast(pl.DataFrame, pl.from_arrow(cells, rechunk=False))
    table = Table(
        source, names, frame.to_dict(), options, lambda i: f"line {lines[i]}", frozenset(names)
    )
    return layout.filled_rows(table, chosen, notes)


def _find_body(content: bytes, request: Request, source: str) -> tuple[Body, TopRows]:
    """The rows under the header, and the first few of them."""
    options = request.options
    candidates = options.separator or (_HEADERLESS_SEPARATORS if options.columns else _SEPARATORS)
    tops = {separator: _top(content, separator) for separator in candidates}
    splits = {separator: list(top.values()) for separator, top in tops.items()}
    splitting = {each: rows for each, rows in splits.items() if any(row[1:] for row in rows)}
    if not splitting and not options.separator:
        layout.refuse_data_as_header(list(_top(content, " ").values()), request, source)
    if splitting and not request.wanted and not options.columns:
        splits = splitting  # Under any other, a title would pass for the header of one column.
    found = {
        separator: header
        for separator, rows in splits.items()
        if (header := layout.find_header(rows, request))
    }
    if not found:
        raise layout.no_header(max(splits.values(), key=_most_words), request, source)
    if width := len(tuple(options.columns)):
        separator = max(found, key=lambda each: sum(len(row) >= width for row in splits[each]))
    else:
        separator = max(found, key=lambda each: _most_words([found[each].cells]))
    header, rows = found[separator], splits[separator]
    if not request.wanted:
        layout.refuse_data_as_header(rows, request, source)

    cells, below = list(header.cells), [row for row in rows[header.end :] if any(row)]
    full = [row for row in below if len(row) > 1]
    if len(full) > (0 if options.columns else 1) and all(row[len(cells) :] == [""] for row in full):
        cells.append("")  # Each row, but not the header, ends with a separator.
    elif not cells[-1] and full and all(len(row) == len(cells) - 1 for row in full):
        cells.pop()  # Only the header does.
    last_lines = list(tops[separator])
    skip = last_lines[header.end - 1] if header.end else 0
    body = Body(source, content, skip, separator, column_names(cells, source))
    return body, [row for row in below if len(row) == len(cells)]


def _top(content: bytes, separator: str) -> dict[int, list[str]]:
    """The top rows, by the line on which each ends."""
    rows = {}
    with suppress(csv.Error):  # A quote left open; the check of the whole file names its line.
        for last_line, cells in islice(records(content, separator), TOP_ROWS):
            rows[last_line] = cells
    return rows


def _most_words(rows: TopRows) -> tuple[int, int]:
    """A wrong separator may split numbers, as a comma does, but seldom names."""
    counts = ((sum(any(map(str.isalpha, cell)) for cell in row), len(row)) for row in rows)
    return max(counts, default=(0, 0))
