"""A report as plain data, from which both the page and the workbook are made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pamir_sql.report.numbers import TEXT, Style

Row = dict[str, Any]
Tone = Literal["green", "amber", "red", "plain"]


@dataclass(frozen=True)
class Model:
    """A name with its colour, as a cell of a table or an entry of a legend."""

    label: str
    colour: str


@dataclass(frozen=True)
class Light:
    words: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Styled:
    """A value whose style is not its column's. `shade`, from 0 to 1, tints its cell."""

    value: Any
    style: Style
    shade: float | None = None


@dataclass(frozen=True)
class Whisker:
    """A point and its interval, with places from 0 to 1 across the cell."""

    point: float
    start: float
    end: float
    zero: float | None
    colour: str


@dataclass(frozen=True)
class Column:
    """`key` names a value of each row, `upper` the other end of its interval, `remark` an aside."""

    heading: str
    key: str
    style: Style = TEXT
    upper: str | None = None
    remark: str | None = None
    is_main: bool = False


WHISKER = Column("", "whisker")


@dataclass(frozen=True)
class Table:
    """A column that is empty in every row is not shown.

    Attributes:
        sheet: Its name in the workbook, where tables of one name and shape share a sheet.
        about: What tells its rows from the others of that sheet.
        group: A column that the page shows as headings between the rows.
        fold_after: The page folds away the rows after this many.
        is_matrix: It keeps its shape on a phone, where others become lists.
    """

    sheet: str
    columns: Sequence[Column]
    rows: list[Row]
    title: str = ""
    note: str = ""
    about: Row = field(default_factory=dict)
    group: Column | None = None
    fold_after: int | None = None
    is_matrix: bool = False

    @property
    def filled_columns(self) -> list[Column]:
        return [c for c in self.columns if any(row.get(c.key) is not None for row in self.rows)]


@dataclass(frozen=True)
class Chart:
    """Plotly's traces and layout. The workbook takes `table` in its place."""

    title: str
    note: str
    legend: list[Model]
    traces: list[Row]
    layout: Row
    table: Table | None = None
    is_wide: bool = False


@dataclass(frozen=True)
class Charts:
    charts: list[Chart]


@dataclass(frozen=True)
class LightsGrid:
    """A row of lights for each name, with one for each of `periods`, and their table."""

    title: str
    note: str
    periods: list[str]
    rows: dict[str, list[Light]]
    table: Table


@dataclass(frozen=True)
class Fold:
    """Blocks behind a summary line."""

    title: str
    summary: str
    blocks: "list[Block]"
    is_open: bool = False


@dataclass(frozen=True)
class Note:
    text: str


Block = Table | Charts | LightsGrid | Fold | Note


@dataclass(frozen=True)
class Part:
    title: str
    answer: str = ""
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Tile:
    title: str
    figure: str
    remark: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Chapter:
    """One own book, or one cohort of a benchmark. `blocks` stand right under the headline."""

    name: str
    scope: str
    headline: str
    lede: str
    tiles: list[Tile]
    blocks: list[Block]
    parts: list[Part]
    tags: list[Light] = field(default_factory=list)
    # A chapter that opens with a question is a list of numbered answers.
    question: str = ""


@dataclass(frozen=True)
class Document:
    warehouse: str
    n_runs: int
    written: datetime
    chapters: list[Chapter]
    appendix: list[Part]


def whiskers(
    rows: list[Row], keys: tuple[str, str, str], colours: Iterable[str], *, around_zero: bool
) -> list[Row]:
    """`rows` with a whisker each, on one scale. `keys` name a value and its interval's two ends."""
    ends = [row[key] for row in rows for key in keys if row.get(key) is not None]
    if around_zero:
        reach = max([0.001, *map(abs, ends)])
        ends = [-reach, reach]
    low, high = min(ends, default=0), max(ends, default=0)

    def place(value: float) -> float:
        return float((value - low) / (high - low)) if high > low else 0.5

    def whisker(row: Row, colour: str) -> Whisker | None:
        value, start, end = (row.get(key) for key in keys)
        if value is None:
            return None
        if start is None or end is None:
            start = end = value
        zero = 0.5 if around_zero else None
        return Whisker(place(value), place(start), place(end), zero, colour)

    return [
        row | {WHISKER.key: whisker(row, colour)} for row, colour in zip(rows, colours, strict=True)
    ]


def sentences(*parts: object) -> str:
    """Those of `parts` that are text, as one paragraph."""
    return " ".join(part for part in parts if part and isinstance(part, str))


def in_a_row(items: Iterable[str], limit: int = 5) -> str:
    """As "a, b and c", or "a, b and 7 more"."""
    names = list(items)
    if len(names) > limit:
        names[limit - 1 :] = [f"{len(names) - limit + 1:,} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
