"""A report's tables as a workbook, a sheet for each kind."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from pamir_sql.report.document import (
    WHISKER,
    Block,
    Charts,
    Column,
    Document,
    Fold,
    Light,
    LightsGrid,
    Model,
    Styled,
    Table,
)
from pamir_sql.report.numbers import Style

_LIGHTS = {
    "green": {"bg_color": "#d5efe0", "font_color": "#12603f"},
    "amber": {"bg_color": "#fdebc3", "font_color": "#7d4c00"},
    "red": {"bg_color": "#fad6d3", "font_color": "#a1201a"},
}
_HEADING = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "bottom"}
_NARROWEST, _WIDEST = 12, 70


def as_workbook(document: Document) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        for name, table in _sheets(document):
            _Sheet(workbook, name).fill(table)
    return content.getvalue()


def _sheets(document: Document) -> Iterator[tuple[str, Table]]:
    """Tables of one name and shape become one, with columns that say whose each row is."""
    alike = defaultdict(list)
    for table in _all_tables(document):
        if table.rows:
            columns = tuple(_plain_columns(table))
            alike[table.sheet, columns].append(table)
    n_named: Counter[str] = Counter()
    for (name, columns), tables in alike.items():
        n_named[name] += 1
        rows = [table.about | row for table in tables for row in table.rows]
        merged = Table(name, columns, rows, note=" ".join(dict.fromkeys(t.note for t in tables)))
        yield name if n_named[name] == 1 else f"{name} {n_named[name]}", merged


def _all_tables(document: Document) -> Iterator[Table]:
    yield _summary(document)
    for chapter in document.chapters:
        blocks = [*chapter.blocks, *(block for part in chapter.parts for block in part.blocks)]
        whose = {"Report on": chapter.name} if len(document.chapters) > 1 else {}
        yield from (replace(table, about=whose | table.about) for table in _tables(blocks))
    yield from _tables(block for part in document.appendix for block in part.blocks)


def _tables(blocks: Iterable[Block]) -> Iterator[Table]:
    for block in blocks:
        match block:
            case Table():
                yield block
            case LightsGrid():
                yield block.table
            case Charts():
                yield from (chart.table for chart in block.charts if chart.table)
            case Fold():
                yield from _tables(block.blocks)


def _summary(document: Document) -> Table:
    lines = [("Written", f"{document.written:%Y-%m-%d %H:%M} UTC, from {document.warehouse}")]
    for chapter in document.chapters:
        lines += [
            ("Report on", " · ".join([chapter.scope, *(tag.words for tag in chapter.tags)])),
            (chapter.question or "Verdict", f"{chapter.headline}. {chapter.lede}"),
            *((tile.title, f"{tile.figure}: {tile.remark}") for tile in chapter.tiles),
            *((part.title, part.answer) for part in chapter.parts if part.answer),
        ]
    rows = [{"topic": topic, "finding": finding} for topic, finding in lines]
    return Table("Summary", [Column("Topic", "topic"), Column("Finding", "finding")], rows)


def _plain_columns(table: Table) -> Iterator[Column]:
    """One value to a cell."""
    yield from (Column(name, name) for name in table.about)
    for column in [*filter(None, [table.group]), *table.columns]:
        if column.upper:
            yield Column(f"{column.heading}, from", column.key, column.style)
            yield Column(f"{column.heading}, to", column.upper, column.style)
        elif column is not WHISKER:
            yield column
        if column.remark:
            yield Column(f"{column.heading}, remark", column.remark)


class _Sheet:
    def __init__(self, workbook: Any, name: str) -> None:
        self._workbook, self._sheet = workbook, workbook.add_worksheet(name)
        self._formats: dict[str, Any] = {}

    def fill(self, table: Table) -> None:
        for place, column in enumerate(table.filled_columns):
            align = "right" if column.style.is_number else "left"
            heading = column.heading.replace("\N{SOFT HYPHEN}", "").replace("\n", ": ")
            self._sheet.write_string(0, place, heading, self._format(**_HEADING, align=align))
            widths = [
                self._write(line, place, row[column.key], column.style)
                for line, row in enumerate(table.rows, start=1)
                if row.get(column.key) is not None
            ]
            self._sheet.set_column(place, place, min(max(_NARROWEST, *widths) + 2, _WIDEST))
        self._sheet.write_string(len(table.rows) + 2, 0, table.note, self._format(italic=True))
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)

    def _write(self, line: int, place: int, value: Any, style: Style) -> int:
        """Gives the value's length. Text is written as text, so that it is never a formula."""
        look = {}
        match value:
            case Styled():
                value, style = value.value, value.style
            case Model():
                value = value.label
            case Light():
                value, look = value.words, _LIGHTS.get(value.tone, {})
        if isinstance(value, str):
            self._sheet.write_string(line, place, value, self._format(text_wrap=True, **look))
            return len(value)
        write = self._sheet.write_datetime if isinstance(value, date) else self._sheet.write_number
        write(line, place, value, self._format(num_format=style.number_format))
        return len(style.text(value))

    def _format(self, **properties: Any) -> Any:
        key = repr(properties)
        if key not in self._formats:
            self._formats[key] = self._workbook.add_format({"valign": "top"} | properties)
        return self._formats[key]
