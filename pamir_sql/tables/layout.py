"""Where the table stands in a CSV file or sheet: its header, and the lines that are not rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from pamir_sql.names import counted, listing, no_such_column, plain_name
from pamir_sql.spelling import option
from pamir_sql.tables.numerals import is_number
from pamir_sql.tables.table import NO_VALUE, Request, Table

# The header is looked for in this many rows.
TOP_ROWS = 200

TopRows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    cells: Sequence[str]
    end: int  # how many rows stand above the data


def find_header(rows: TopRows, request: Request) -> Header | None:
    """The names that the user gave, else the first row that names the first wanted column."""
    if not any(map(_filled, rows)):
        return None
    likeliest = _likeliest(rows)
    if request.options.columns:
        return _given_header(rows, likeliest, tuple(request.options.columns))
    if not request.wanted:
        return Header(rows[likeliest], likeliest + 1)
    key = plain_name(request.wanted[0])
    naming = (i for i, row in enumerate(rows) if key in map(plain_name, row))
    found = next(naming, None)
    # A word that recurs below a full row is a value, such as the status "default", not a name.
    if found is None or (likeliest < found and next(naming, None) is not None):
        return None
    return Header(rows[found], found + 1)


def _given_header(rows: TopRows, likeliest: int, names: Sequence[str]) -> Header | None:
    row = rows[likeliest]
    if len(row) < len(names) or any(row[len(names) :]):
        return None
    same = [plain_name(cell) == plain_name(name) for cell, name in zip(row, names, strict=False)]
    if all(same):
        return Header(names, likeliest + 1)
    is_header = {*map(plain_name, names)} & {*map(plain_name, row)}
    return None if is_header and not _is_data(rows, likeliest) else Header(names, 0)


def no_header(rows: TopRows, request: Request, source: str) -> ValueError:
    """Why `find_header` found none."""
    if not any(map(_filled, rows)):
        return ValueError(f"{source} is empty. It needs a header and a row for each loan.")
    cells = [cell.strip() for cell in rows[_likeliest(rows)]]
    if given := tuple(request.options.columns):
        return ValueError(
            f"{option('columns')} is for a file with no header, and names all its columns. It has "
            f"{counted(len(given), 'name')}, but {source} starts with "
            f"{counted(len(cells), 'cell')}: {listing(map(repr, cells), limit=5)}."
        )
    refuse_data_as_header(rows, request, source)
    return no_such_column(request.wanted[0], cells, source)


def refuse_data_as_header(rows: TopRows, request: Request, source: str) -> None:
    if request.options.columns or not any(map(_filled, rows)):
        return
    if _is_data(rows, likeliest := _likeliest(rows)):
        cells = rows[likeliest]
        raise ValueError(
            f"{source} seems to have no header: row {likeliest + 1} "
            f"({listing(map(repr, cells), limit=5)}) looks like the rows below it. "
            f"Name its {counted(len(cells), 'column')}, in order, with {option('columns')}. "
            "If that row is the header, give its own names there."
        )


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _likeliest(rows: TopRows) -> int:
    """The first of the fullest rows, or a header above it that leaves some columns unnamed."""
    filled = [_filled(row) for row in rows]
    fullest = filled.index(max(filled))
    first = next(i for i, count in enumerate(filled) if 2 * count > filled[fullest])
    return first if first < fullest and _is_data(rows, fullest) else fullest


def _is_data(rows: TopRows, position: int) -> bool:
    """Whether each cell of a row is like one below it, and some are numbers or all recur."""
    row = rows[position]
    below = [other for other in rows[position + 1 :] if len(other) == len(row) and other != row]
    pairs = [
        (cell.strip(), values)
        for cell, *column in zip(row, *below, strict=True)
        if cell.strip() not in (*NO_VALUE, "?")
        and (values := {value.strip() for value in column} - {*NO_VALUE})
    ]
    if not all(_kind(cell) in map(_kind, values) for cell, values in pairs):
        return False
    recur = len(pairs) > 1 and all(cell in values for cell, values in pairs)
    return recur or any(is_number(cell) for cell, _ in pairs)


def _kind(cell: str) -> str:
    if is_number(cell):
        return "number"
    return "code" if any(map(str.isdigit, cell)) else "words"


def word_count(cell: str) -> int:
    """Zero for a cell with no letters, such as a number or most dates."""
    return len(cell.split()) if cell not in NO_VALUE and any(map(str.isalpha, cell)) else 0


def is_note(cell: str, most_words: int) -> bool:
    """Whether a row of this one cell is a title or footer, and cannot be a row that was cut off.

    `most_words` is the `word_count` of the longest value in the table's first column.
    """
    return word_count(cell) >= max(1, 2 * most_words) and not is_number(cell)


def with_first(names: Sequence[str], chosen: Sequence[str]) -> list[str]:
    """The columns that `filled_rows` needs: notes stand in the first, wanted or not."""
    return list(dict.fromkeys([names[0], *chosen]))


def filled_rows(table: Table, chosen: Sequence[str], notes: Sequence[str] = ()) -> Table:
    """The `chosen` columns without empty rows and notes. The reader has left out other `notes`."""
    first, *others = table.columns.values()
    bare = pl.int_range(len(first), dtype=pl.UInt32, eager=True)
    for column in others:
        if len(bare):
            bare = bare.filter(_is_blank(column.gather(bare)))
    # Of the rows with nothing after their first cell, which to leave out.
    unwanted = _is_blank(first.gather(bare)) | (first.name not in chosen)
    if others and first.dtype == pl.String and not _is_blank(first.gather(bare)).all():
        are_notes = _are_notes(first, bare)
        notes, unwanted = [*notes, *first.gather(bare).filter(are_notes)], unwanted | are_notes
    left_out = bare.filter(unwanted)
    if notes:
        warnings.warn(
            f"{table.source}: left out {counted(len(notes), 'title or footer line')}: "
            f"{listing((repr(note[:60]) for note in notes), limit=3)}.",
            stacklevel=2,
        )
    table = replace(table, columns={name: table.columns[name] for name in chosen})
    if left_out.is_empty():
        return table
    return table.at(pl.repeat(True, len(first), eager=True).scatter(left_out, False).arg_true())


def _are_notes(first: pl.Series, bare: pl.Series) -> pl.Series:
    """A spreadsheet pads a note with empty cells, so that it is as wide as any row."""
    values = first.clone().scatter(bare, None).drop_nulls().unique()
    most_words = max(map(word_count, values), default=None)
    cells = first.gather(bare).fill_null("")
    return pl.Series([most_words is not None and is_note(cell, most_words) for cell in cells])


def _is_blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return (cells.str.strip_chars() == "").fill_null(True)
