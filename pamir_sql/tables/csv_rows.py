"""A delimited file's bytes as rows. PyArrow parses them; `csv` looks into those that are odd."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pamir_sql.names import counted
from pamir_sql.spelling import option
from pamir_sql.tables.layout import is_note, word_count

if TYPE_CHECKING:
    import pyarrow as pa

MAX_LINE_BYTES = 1_000_000
_QUOTE_ADVICE = 'Put a cell that holds a separator or a quote in quotes, and write a quote as "".'


@dataclass(frozen=True)
class Body:
    """The rows under a header: UTF-8 `content`, less the lines to `skip`."""

    source: str
    content: bytes
    skip: int
    separator: str
    names: Sequence[str]

    def read(
        self, chosen: Sequence[str], numbers: Collection[str], decimal: str, missing: Sequence[str]
    ) -> tuple["pa.Table", Sequence[int], list[str]]:
        """The `chosen` columns, the line on which each row starts, and the notes between them.

        The columns in `numbers` come as floats if all their cells are plain, and else as text.
        """
        import pyarrow as pa
        from pyarrow import csv as arrow_csv

        content, ragged = self._requoted(), []

        def skip_row(row: arrow_csv.InvalidRow) -> str:
            ragged.append(row.actual_columns)
            return "skip"

        def parse(numbers: Collection[str]) -> "pa.Table":
            types = {name: "float64" if name in numbers else "string" for name in chosen}
            return arrow_csv.read_csv(
                pa.BufferReader(content),
                arrow_csv.ReadOptions(
                    skip_rows=self.skip, column_names=self.names, block_size=4 * MAX_LINE_BYTES
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=b'"' in content,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip_row,
                ),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=chosen,
                    null_values=missing,
                    decimal_point=decimal,
                    check_utf8=False,
                ),
            )

        frame = None
        for attempt in (numbers, ()):
            with suppress(pa.ArrowInvalid):
                frame = parse(attempt)
                break
        lines: Sequence[int] = range(self.skip + 1, content.count(b"\n") + 1)
        notes: list[str] = []
        # PyArrow does not count lines, and lets a quote that is left open swallow the next rows.
        if frame is None or ragged or len(frame) != len(lines):
            lines, notes = self._checked_lines()
        if frame is None or len(frame) != len(lines):
            raise ValueError(f"{self.source} cannot be split into rows. {_QUOTE_ADVICE}")
        return frame, lines, notes

    def _checked_lines(self) -> tuple[list[int], list[str]]:
        """A row with too few or too many cells is an error, unless it is empty or a note."""
        lines, ragged, most_words = [], [], 0
        for line, cells in self._rows():
            if len(cells) in (0, len(self.names)):
                lines.append(line)
                if any(cells[1:]):
                    most_words = max(most_words, word_count(cells[0]))
            elif any(map(str.strip, cells)):
                ragged.append((line, cells))
                if any(cells[1:]):
                    break
        for line, cells in ragged:
            if any(cells[1:]) or not is_note(cells[0], most_words):
                raise ValueError(
                    f"{self.source}, line {line}: {counted(len(cells), 'cell')} where the header "
                    f"has {len(self.names)}. Correct or remove the row. {_QUOTE_ADVICE}"
                )
        return lines, [cells[0] for _, cells in ragged]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line and cells."""
        line = self.skip + 1
        try:
            for last_line, cells in records(self.content, self.separator, self.skip, strict=True):
                yield line, cells
                line = last_line + 1
        except csv.Error as error:
            raise ValueError(
                f"{self.source}, line {line}: a quote is not closed at the end of its cell, or "
                f"within {csv.field_size_limit():,} characters. {_QUOTE_ADVICE}"
            ) from error

    def _requoted(self) -> bytes:
        """PyArrow sees no quoted cell in `1, "a, b"`, because of the space."""
        spaced_quote = re.escape(self.separator.encode()) + b'  *"'
        if b'"' not in self.content or not re.search(spaced_quote, self.content):
            return self.content
        text = io.StringIO()
        text.write("\n" * self.skip)
        csv.writer(text, delimiter=self.separator).writerows(cells for _, cells in self._rows())
        return text.getvalue().encode()


def records(
    content: bytes, separator: str, skip: int = 0, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line and cells."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    for _ in range(skip):
        text.readline()
    reader = csv.reader(text, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    return ((skip + reader.line_num, cells) for cells in reader)


def as_utf8(content: bytes, encoding: str | None, source: str) -> bytes:
    """The text in UTF-8 with no BOM. An empty last line shows up a quote left open before it."""
    try:
        if encoding or not content.isascii():
            content = content.decode(encoding or "utf-8").encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeDecodeError as error:
        raise _wrong_encoding(source, content.count(b"\n", 0, error.start) + 1, encoding) from None
    top = content[:MAX_LINE_BYTES]
    if b"\0" in top.partition(b"\n")[0]:
        raise _wrong_encoding(source, 1, encoding)
    if top.count(b"\r") > 2 * top.count(b"\n"):
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    elif b"\r" in content and re.search(rb"\r(?!\n)", content):
        # Outside quotes, PyArrow would end the row at such a leftover of a Windows line end.
        content = re.sub(rb'("[^"]*")|\r(?!\n)', rb"\1", content)
    _refuse_long_lines(content, source)
    return content + b"\n\n" if b'"' in content or not content.endswith(b"\n") else content


def _wrong_encoding(source: str, line: int, encoding: str | None) -> ValueError:
    return ValueError(
        f"{source}, line {line} is not {encoding or 'UTF-8'} text. Save the file as UTF-8, or name "
        f"its encoding: from Excel, that is {option('encoding', 'cp1252')} in western Europe and "
        "the Americas, or 'utf-16'."
    )


def _refuse_long_lines(content: bytes, source: str) -> None:
    start = 0
    while len(content) - start > MAX_LINE_BYTES:
        last_break = content.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
        if last_break < 0:
            line = content.count(b"\n", 0, start) + 1
            raise ValueError(
                f"{source}, line {line} is longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                "A table has a line for each loan: export it again."
            )
        start = last_break + 1
