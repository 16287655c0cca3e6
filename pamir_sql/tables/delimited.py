"""CSV and its kin: find the header and the number columns in a sample, then parse strictly."""

import codecs
import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql.names import resolve
from pamir_sql.tables import csv_rows
from pamir_sql.tables.csv_rows import Content, Layout
from pamir_sql.tables.numerals import are_numbers, are_plain, decimal_mark, plain_number
from pamir_sql.tables.table import (
    NO_VALUE,
    TOP_ROWS,
    FileOptions,
    Request,
    Table,
    TopRows,
    column_names,
    header_row,
    no_header,
)

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 2**18


def read_delimited(path: Path, request: Request) -> Table:
    source = path.name
    content = _as_utf8(path, request.options.encoding)
    layout = _find_layout(_top(content, source), request, source)
    names = column_names(layout.header, source)
    chosen = request.choose(names, source)

    verbatim = {resolve(name, names, source) for name in (*request.verbatim, *request.options.text)}
    absent = {*NO_VALUE, *request.options.missing}
    samples = dict(zip(names, zip(*layout.sample, strict=True), strict=False))
    values = {
        name: [cell.strip() for cell in cells if cell not in absent][:20]
        for name, cells in samples.items()
        if name not in verbatim
    }
    numeric = {name for name in values if are_numbers(values[name])}
    decimal = request.options.decimal or decimal_mark(
        value for name in numeric for value in values[name] if not value.isdigit()
    )
    options = replace(request.options, separator=layout.separator, decimal=decimal)
    numbers = {
        name: next((cell for cell in samples[name] if cell and cell in absent), "")
        for name in chosen
        if name in numeric and are_plain(values[name], decimal or ".")
    }

    def read(content: Content) -> tuple[pl.DataFrame | None, NDArray[np.int64] | None]:
        with ThreadPoolExecutor(1) as pool:
            parsing = pool.submit(_parse, content, layout, names, chosen, numbers, options)
            lines = csv_rows.row_lines(content, layout, source)
            return parsing.result(), lines

    frame, lines = read(content)
    if lines is None:
        frame, lines = read(csv_rows.requoted(content, layout, source))
    if frame is None or lines is None or len(frame) != len(lines):
        raise ValueError(f"{source} cannot be split into rows. Check its quotes and line ends.")
    return Table(
        source, names, frame.to_dict(), options, lambda i: f"line {lines[i]}", frozenset(names)
    )


def _as_utf8(path: Path, encoding: str | None) -> Content:
    """The file itself, or its text anew where Polars could not read it as it is."""
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    ends_lines_with_cr = start.count(b"\r") > 2 * start.count(b"\n")
    if codecs.lookup(encoding or "utf-8").name == "utf-8" and not ends_lines_with_cr:
        return path
    try:
        return path.read_text(encoding=encoding or "utf-8").encode()
    except UnicodeError as error:
        raise csv_rows.wrong_encoding(path.name, encoding or "UTF-8") from error


def _top(content: Content, source: str) -> str:
    with csv_rows.open_bytes(content) as file:
        text = csv_rows.decode(file.read(_SAMPLE_BYTES) + file.readline(), 1, source)
    if "\0" in text.partition("\n")[0]:
        raise csv_rows.wrong_encoding(source)
    return text


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record of the sample, and the number of lines before it."""
    lines = (line.replace("\r", "") for line in io.StringIO(text, newline="\n"))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    before = 0
    try:
        for cells in islice(reader, TOP_ROWS):
            yield before, cells
            before = reader.line_num
    except csv.Error:
        return  # A quote left open; the check of the whole file names its line.


def _find_layout(text: str, request: Request, source: str) -> Layout:
    """Of the separators under which a row names the wanted column, the one that splits it most."""
    layouts = []
    splits: list[TopRows] = []
    for separator in request.options.separator or _SEPARATORS:
        if separator not in text and splits:
            continue
        records = list(_records(text, separator))
        rows = [cells for _, cells in records]
        splits.append(rows)
        if any(rows) and (found := header_row(rows, request)) is not None:
            title_lines, header = records[found]
            body = [row for row in rows[found + 1 :] if any(row)]
            if len(body) > 1 and all(row[len(header) :] == [""] for row in body):
                header = [*header, ""]  # Each row, but not the header, ends with a separator.
            sample = [row for row in body if len(row) == len(header)]
            layouts.append(Layout(separator, title_lines, header, sample))
    if not layouts:
        raise no_header(max(splits, key=_most_words), request, source)
    return max(layouts, key=lambda layout: _most_words([layout.header]))


def _most_words(rows: TopRows) -> int:
    """A wrong separator may split numbers, as a comma does, but seldom names."""
    return max((sum(any(map(str.isalpha, cell)) for cell in row) for row in rows), default=0)


def _parse(
    content: Content,
    layout: Layout,
    names: Sequence[str],
    chosen: Sequence[str],
    numbers: Mapping[str, str],
    options: FileOptions,
) -> pl.DataFrame | None:
    """The `chosen` columns, or None if the file is malformed.

    `numbers` gives each number column's word for a missing value. Unless all their cells are
    plain numbers, they come as text like the rest, to be looked at more closely.
    """
    decimal = options.decimal or options.assumed_decimal
    number_type = {".": pl.Float64, ",": pl.String, None: pl.Int64}[decimal]
    cells = pl.scan_csv(
        content,
        separator=layout.separator,
        skip_lines=layout.title_lines,
        new_columns=names,
        schema={name: number_type if name in numbers else pl.String for name in names},
        null_values={name: word for name, word in numbers.items() if word} or None,
        missing_columns="insert",
        truncate_ragged_lines=True,
        glob=False,
    ).select(pl.selectors.by_name(chosen))
    if decimal == ",":
        cells = cells.with_columns(plain_number(pl.selectors.by_name(*numbers), ",", strict=True))
    try:
        return cells.collect(engine="streaming")
    except pl.exceptions.PolarsError:
        return _parse(content, layout, names, chosen, {}, options) if numbers else None
