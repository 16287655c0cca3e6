"""Columns of text as a table that fits the terminal, with nothing cut off."""

import textwrap
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

_GAP = "  "
_NARROWEST_TEXT = 28


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    is_number: bool
    width: int

    @classmethod
    def of(cls, name: str, cells: list[str], *, is_number: bool) -> Self:
        return cls(name, cells, is_number, width=max(map(len, [name, *cells])))

    def limited(self, limit: int) -> Self:
        """A number, or a column's name, is never broken."""
        if self.is_number:
            return self
        return replace(self, width=max(min(self.width, limit), len(self.name)))

    def aligned(self, text: str) -> str:
        return text.rjust(self.width) if self.is_number else text.ljust(self.width)


def laid_out(columns: list[Column], n_keys: int, width: int) -> str:
    """Long text is wrapped. If that is not enough, the table goes on in further blocks, each of
    which repeats as many of the first `n_keys` columns as take up to half of the width.
    """
    columns = _with_wrapped_text(columns, width)
    keys = columns[:n_keys]
    while _width(keys) > width // 2:
        keys.pop()
    blocks = [list(keys)]
    for column in columns[len(keys) :]:
        if len(blocks[-1]) > len(keys) and _width([*blocks[-1], column]) > width:
            blocks.append(list(keys))
        blocks[-1].append(column)
    return "\n\n".join(map(_block, blocks))


def _with_wrapped_text(columns: list[Column], width: int) -> list[Column]:
    """The widest limit on text at which the table fits, or else half of the width."""
    for limit in range(width, _NARROWEST_TEXT - 1, -1):
        if _width(narrowed := _limited(columns, limit)) <= width:
            return narrowed
    return _limited(columns, max(width // 2 - len(_GAP), _NARROWEST_TEXT))


def _limited(columns: list[Column], limit: int) -> list[Column]:
    return [column.limited(limit) for column in columns]


def _width(columns: list[Column]) -> int:
    return sum(column.width + len(_GAP) for column in columns) - len(_GAP)


def _block(columns: list[Column]) -> str:
    lines = [[column.name for column in columns], ["-" * column.width for column in columns]]
    for row in zip(*(column.cells for column in columns), strict=True):
        wrapped = [
            [cell] if len(cell) <= column.width else textwrap.wrap(cell, column.width)
            for cell, column in zip(row, columns, strict=True)
        ]
        lines += map(list, zip_longest(*wrapped, fillvalue=""))
    return "\n".join(_GAP.join(map(Column.aligned, columns, line)).rstrip() for line in lines)
