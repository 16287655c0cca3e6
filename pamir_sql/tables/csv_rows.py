"""The shape of a CSV file's rows, which Polars does not check: it pads a short row with nulls."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from pamir_sql.names import counted

Content = Path | bytes
Mask = NDArray[np.bool_]

_BLOCK_BYTES = 2**18
_QUOTE_ADVICE = 'Put a cell that holds a separator or a quote in quotes, and write a quote as "".'


@dataclass(frozen=True)
class Layout:
    separator: str
    title_lines: int
    header: Sequence[str]
    sample: Sequence[Sequence[str]]


def open_bytes(content: Content) -> BinaryIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def wrong_encoding(where: str, encoding: str = "UTF-8") -> ValueError:
    return ValueError(
        f"{where} is not {encoding} text. Save the file as UTF-8, or name its encoding: from "
        "Excel, that is encoding='cp1252' in western Europe and the Americas, or 'utf-16'."
    )


def decode(block: bytes, first_line: int, source: str) -> str:
    try:
        return block.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise wrong_encoding(f"{source}, line {line}") from None


def row_lines(content: Content, layout: Layout, source: str) -> NDArray[np.int64] | None:
    """The line on which each row starts, or None if the file has to be `requoted` first.

    A row with too few or too many cells is an error, unless it is empty.
    """
    starts, line = [], layout.title_lines + 1
    separator = layout.separator.encode()
    for block in _blocks(content, layout.title_lines):
        if not block.isascii():
            decode(block, line, source)
        octets = np.frombuffer(block, np.uint8)
        is_separator, is_break = octets == ord(separator), octets == ord("\n")
        breaks = np.flatnonzero(is_break)
        ends = np.arange(len(breaks))
        if b'"' in block:
            quoted = _quoted(octets, is_separator | is_break)
            if quoted is None:
                return None
            is_separator &= ~quoted
            ends = np.flatnonzero(~quoted[breaks])
        bounds = np.concatenate([[0], breaks[ends] + 1])
        lines = line + np.concatenate([[0], ends[:-1] + 1])
        widths = np.add.reduceat(is_separator.view(np.uint8), bounds[:-1], dtype=np.uint16) + 1
        for i in np.flatnonzero(widths != len(layout.header)):
            is_header = lines[i] == layout.title_lines + 1
            if not is_header and block[bounds[i] : bounds[i + 1]].strip(b' \t\r\n"' + separator):
                raise ValueError(
                    f"{source}, line {lines[i]}: {counted(widths[i], 'cell')} where the header has "
                    f"{len(layout.header)}. Correct or remove the row. {_QUOTE_ADVICE}"
                )
        starts.append(lines)
        line += len(breaks)
    return np.concatenate(starts)[1:]


def requoted(content: Content, layout: Layout, source: str) -> bytes:
    """The file with its quotes as Polars needs them: not in `5" disk`, nor after a space."""
    with open_bytes(content) as file:
        lines = io.StringIO(decode(file.read(), 1, source), newline="\n")
    text = io.StringIO()
    text.writelines(lines.readline() for _ in range(layout.title_lines))
    separator = layout.separator
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=True)
    writer = csv.writer(text, delimiter=separator)
    line = layout.title_lines + 1
    try:
        for cells in reader:
            writer.writerow(cells)
            line = layout.title_lines + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{source}, line {line}: a quote is not closed at the end of its cell. {_QUOTE_ADVICE}"
        ) from error
    return text.getvalue().encode()


def _quoted(octets: NDArray[np.uint8], is_boundary: Mask) -> Mask | None:
    """Which bytes are inside quotes, or None if quotes do not enclose whole cells."""
    is_quote = octets == ord('"')
    # The running parity of the quotes, eight at a time.
    parity = np.packbits(is_quote)
    for shift in (1, 2, 4):
        parity ^= parity >> shift
    parity[1:] ^= np.bitwise_xor.accumulate(parity[:-1] & 1) * np.uint8(255)
    quoted = np.unpackbits(parity, count=len(octets)).view(np.bool_)
    bare = ~(quoted | is_quote | is_boundary | (octets == ord("\r")))
    touching = (bare[:-1] & is_quote[1:]).any() or (is_quote[:-1] & bare[1:]).any()
    return None if touching or quoted[-1] else quoted


def _blocks(content: Content, title_lines: int) -> Iterator[bytes]:
    """The file from its header on, in blocks that end with a line break outside quotes."""
    with open_bytes(content) as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        for _ in range(title_lines):
            file.readline()
        while block := file.read(_BLOCK_BYTES):
            parts = [block, file.readline()]
            quotes = _count_quotes(block) + parts[-1].count(b'"')
            while quotes % 2 and parts[-1]:
                parts.append(file.readline())
                quotes += parts[-1].count(b'"')
            block = b"".join(parts)
            yield block if block.endswith(b"\n") else block + b"\n"


def _count_quotes(block: bytes) -> int:
    # Several times as fast as `bytes.count`.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"'))) if b'"' in block else 0
