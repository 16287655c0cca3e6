"""CSV and its kin: find the header in a sample, check every row's shape, then parse strictly."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql.datasets.names import counted, resolve
from pamir_sql.datasets.numerals import are_numbers, decimal_mark, plain_number
from pamir_sql.datasets.table import (
    NO_VALUE,
    TOP_ROWS,
    Request,
    Rows,
    Table,
    column_names,
    header_row,
    no_header,
)

_SEPARATORS = ",;\t|"
_SAMPLE_BYTES = 2**18
_BLOCK_BYTES = 2**18
_QUOTE_ADVICE = 'Put a cell that holds a separator or a quote in quotes, and write a quote as "".'


@dataclass(frozen=True)
class _Layout:
    separator: str
    title_lines: int
    header: list[str]
    sample: list[list[str]]


def read_delimited(path: Path, request: Request) -> Table:
    source = path.name
    content = _as_utf8(path, request.options.encoding)
    layout = _find_layout(_top(content, source), request, source)
    names = column_names(layout.header, source)
    chosen = request.choose(names, source)
    lines = _row_lines(content, layout, source)

    verbatim = {resolve(name, names, source) for name in (*request.verbatim, *request.options.text)}
    absent = [*NO_VALUE, *request.options.missing]
    samples = {
        name: [cell for cell in cells if cell not in absent]
        for name, cells in zip(names, zip(*layout.sample, strict=True), strict=False)
        if name not in verbatim and any(cells)
    }
    numeric = {name: cells for name, cells in samples.items() if are_numbers(cells[:20])}
    decimal = request.options.decimal or decimal_mark(
        cell.strip() for cells in numeric.values() for cell in cells[:20] if not cell.isdigit()
    )
    options = replace(request.options, separator=layout.separator, decimal=decimal)
    # Among semicolons, a point that the sample did not show might mark thousands.
    numbers = [name for name in chosen if name in numeric and (decimal or layout.separator != ";")]
    frame = _parse(content, layout, names, chosen, numbers, decimal or ".", absent)
    if frame is None or len(frame) != len(lines):
        spanning = np.flatnonzero(np.diff(lines) > 1)
        where = f", line {lines[spanning[0]]}" if len(spanning) else ""
        raise ValueError(f"{source}{where}: a quote stands inside a cell. {_QUOTE_ADVICE}")
    columns = frame.to_dict()
    return Table(source, names, columns, options, lambda i: f"line {lines[i]}", frozenset(names))


def _as_utf8(path: Path, encoding: str | None) -> Path | bytes:
    """The file itself, or its text anew where Polars could not read it as it is."""
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
    ends_lines_with_cr = start.count(b"\r") > 2 * start.count(b"\n")
    if codecs.lookup(encoding or "utf-8").name == "utf-8" and not ends_lines_with_cr:
        return path
    try:
        return path.read_text(encoding=encoding or "utf-8").encode()
    except UnicodeError as error:
        raise _wrong_encoding(path.name, encoding or "UTF-8") from error


def _wrong_encoding(where: str, encoding: str = "UTF-8") -> ValueError:
    return ValueError(
        f"{where} is not {encoding} text. Save the file as UTF-8, or name its encoding: from "
        "Excel, that is encoding='cp1252' in western Europe and the Americas, or 'utf-16'."
    )


def _open(content: Path | bytes) -> BinaryIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def _decode(block: bytes, first_line: int, source: str) -> str:
    try:
        return block.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise _wrong_encoding(f"{source}, line {line}") from None


def _top(content: Path | bytes, source: str) -> str:
    with _open(content) as file:
        text = _decode(file.read(_SAMPLE_BYTES) + file.readline(), 1, source)
    if "\0" in text:
        raise _wrong_encoding(source)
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


def _find_layout(text: str, request: Request, source: str) -> _Layout:
    """Of the separators under which a row names the wanted column, the one that splits it most."""
    layouts = []
    splits: list[Rows] = []
    for separator in request.options.separator or _SEPARATORS:
        if separator not in text and splits:
            continue
        records = list(_records(text, separator))
        rows = [cells for _, cells in records]
        splits.append(rows)
        if any(rows) and (found := header_row(rows, request)) is not None:
            title_lines, header = records[found]
            body = [row for row in rows[found + 1 :] if any(row)]
            if body and all(row[len(header) :] == [""] for row in body):
                header = [*header, ""]  # Each row, but not the header, ends with a separator.
            sample = [row for row in body if len(row) == len(header)]
            layouts.append(_Layout(separator, title_lines, header, sample))
    if not layouts:
        # Decimal commas split the rows but not the header, so judge by rows without digits.
        def width(rows: Rows) -> int:
            return max((sum(c[:1].isalpha() for c in row) for row in rows), default=0)

        raise no_header(max(splits, key=width), request, source)
    return max(layouts, key=lambda layout: (len(layout.sample) > 0, len(layout.header)))


def _row_lines(content: Path | bytes, layout: _Layout, source: str) -> NDArray[np.int64]:
    """The line on which each row starts. A row with too few or too many cells is an error.

    Polars cannot do this check: it fills a short row with nulls.
    """
    starts, line = [], layout.title_lines + 1
    separator = layout.separator.encode()
    for block in _blocks(content, layout.title_lines):
        if not block.isascii():
            _decode(block, line, source)
        octets = np.frombuffer(block, np.uint8)
        breaks = np.flatnonzero(octets == ord("\n"))
        is_separator, ends = octets == ord(separator), np.arange(len(breaks))
        if b'"' in block:
            quoted = np.logical_xor.accumulate(octets == ord('"'))
            is_separator &= ~quoted
            ends = np.flatnonzero(~quoted[breaks])
        bounds = np.concatenate([[0], breaks[ends] + 1])
        lines = line + np.concatenate([[0], ends + 1])
        if bounds[-1] < len(block):
            raise ValueError(f"{source}, line {lines[-1]}: a quote is left open. {_QUOTE_ADVICE}")
        widths = np.add.reduceat(is_separator.view(np.uint8), bounds[:-1], dtype=np.uint16) + 1
        for i in np.flatnonzero(widths != len(layout.header)):
            is_header = lines[i] == layout.title_lines + 1
            if not is_header and block[bounds[i] : bounds[i + 1]].strip(b' \t\r\n"' + separator):
                raise ValueError(
                    f"{source}, line {lines[i]}: {counted(widths[i], 'cell')} where the header has "
                    f"{len(layout.header)}. Correct or remove the row. {_QUOTE_ADVICE}"
                )
        starts.append(lines[:-1])
        line += len(breaks)
    return np.concatenate(starts)[1:]


def _blocks(content: Path | bytes, title_lines: int) -> Iterator[bytes]:
    """The file from its header on, in blocks that end with a line break outside quotes."""
    with _open(content) as file:
        for _ in range(title_lines):
            file.readline()
        while block := file.read(_BLOCK_BYTES):
            parts = [block, file.readline()]
            quotes = sum(_count_quotes(part) for part in parts)
            while quotes % 2 and parts[-1]:
                parts.append(file.readline())
                quotes += parts[-1].count(b'"')
            block = b"".join(parts)
            yield block if block.endswith(b"\n") else block + b"\n"


def _count_quotes(block: bytes) -> int:
    # Several times as fast as `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"'))) if b'"' in block else 0


def _parse(
    content: Path | bytes,
    layout: _Layout,
    names: Sequence[str],
    chosen: Sequence[str],
    numbers: Sequence[str],
    decimal: str,
    absent: Sequence[str],
) -> pl.DataFrame | None:
    """The `chosen` columns, with `numbers` as floats if all their cells are plain, else as text."""
    floats = set(numbers if decimal == "." else ())
    cells = pl.scan_csv(
        content,
        separator=layout.separator,
        skip_lines=layout.title_lines,
        schema={name: pl.Float64 if name in floats else pl.String for name in names},
        truncate_ragged_lines=True,
        glob=False,
    ).select(pl.selectors.by_name(chosen))
    if numbers and not floats:
        cells = cells.with_columns(plain_number(pl.selectors.by_name(numbers), ",", strict=True))
    try:
        return cells.collect(engine="streaming")
    except pl.exceptions.PolarsError:
        return _parse(content, layout, names, chosen, (), decimal, absent) if numbers else None
