"""Excel workbooks."""

import logging
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import fastexcel
import polars as pl

from pamir_sql.names import listing, plain_name
from pamir_sql.spelling import option
from pamir_sql.tables import layout
from pamir_sql.tables.layout import TOP_ROWS, Header
from pamir_sql.tables.numerals import are_numbers, decimal_mark
from pamir_sql.tables.table import Request, Table, column_names, probe

MAX_EMPTY_CELLS = 50_000_000
# A cell that only has a format closes its own tag.
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>\s*<(?!/)')

# It would print a line for each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_spreadsheet(path: Path, request: Request, source: str) -> Table:
    try:
        if zipfile.is_zipfile(path):
            _refuse_stray_cells(path, source)
        return _read(fastexcel.read_excel(path), request, source)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"{source} cannot be read as a workbook ({reason}). Save it again as xlsx or CSV."
        ) from error


def _refuse_stray_cells(path: Path, source: str) -> None:
    """fastexcel makes room for the rectangle around a sheet's cells, and aborts if it cannot."""
    with zipfile.ZipFile(path) as book:
        for sheet in (name for name in book.namelist() if name.startswith("xl/worksheets/")):
            letters, last_row, filled, tail = set(), 0, 0, b""
            with book.open(sheet) as xml:
                while block := xml.read(2**22):
                    if cells := _FILLED_CELL.findall(tail + block):
                        letters |= {column for column, _ in cells}
                        last_row, filled = max(last_row, int(cells[-1][1])), filled + len(cells)
                    tail = block[-100:]  # A tag may straddle two blocks.
            last_column = max(letters, key=_column_number, default=b"")
            if last_row * _column_number(last_column) - filled > MAX_EMPTY_CELLS:
                raise ValueError(
                    f"{source} has a sheet that reaches column {last_column.decode()} and row "
                    f"{last_row:,}, with more than the limit of {MAX_EMPTY_CELLS:,} empty cells. "
                    "Delete the stray cells (Ctrl+End leads to them), or save the table as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))


def _read(book: fastexcel.ExcelReader, request: Request, source: str) -> Table:
    sheet, header = _find_sheet(book, request, source)
    names = column_names(header.cells, source)
    chosen = request.choose(names, source)
    needed = layout.with_first(names, chosen)

    def load(dtype: fastexcel.DType | None) -> dict[str, pl.Series]:
        cells = book.load_sheet(
            sheet, header_row=None, skip_rows=header.end, schema_sample_rows=None, dtypes=dtype
        ).to_polars()
        if cells.width > len(names):
            raise ValueError(
                f"{source} has {cells.width} columns, but {option('columns')} names {len(names)}."
            )
        return {name: cells.to_series(names.index(name)).alias(name) for name in needed}

    columns = load(None)
    mixed = [name for name, cells in columns.items() if _holds_numbers_as_text(cells)]
    if mixed:
        exact = load("float")
        columns |= {name: _with_all_digits(columns[name], exact[name]) for name in mixed}
    texts = (
        probe(cells)
        for name, cells in columns.items()
        if name in chosen and cells.dtype == pl.String
    )
    numerals = (value for values in texts if are_numbers(values) for value in values)
    options = replace(request.options, decimal=request.options.decimal or decimal_mark(numerals))
    first = header.end + 1
    table = Table(source, names, columns, options, lambda i: f"row {first + i}", frozenset(names))
    return layout.filled_rows(table, chosen)


def _find_sheet(book: fastexcel.ExcelReader, request: Request, source: str) -> tuple[str, Header]:
    """The one sheet that names the wanted column, and its header."""
    sheets, asked = book.sheet_names, request.options.sheet
    if asked is not None:
        by_name = [name for name in sheets if plain_name(name) == plain_name(str(asked))]
        by_number = [name for i, name in enumerate(sheets, start=1) if str(i) == str(asked)]
        if not (by_name or by_number):
            raise ValueError(
                f"{source} has no sheet {asked!r}. Its sheets are {listing(map(repr, sheets))}."
            )
        sheets = (by_name or by_number)[:1]
    tops = {sheet: _top(book, sheet) for sheet in sheets}
    headers = {
        sheet: header
        for sheet, rows in tops.items()
        if (header := layout.find_header(rows, request))
    }
    # A sheet of notes may mention the column, but not all that are wanted.
    complete = [
        sheet
        for sheet, header in headers.items()
        if {*map(plain_name, request.wanted)} <= {*map(plain_name, header.cells)}
    ]
    if len(complete) > 1:
        raise ValueError(
            f"{source} has the columns on more than one sheet: {listing(map(repr, complete))}. "
            f"Choose one with {option('sheet')}."
        )
    if not headers:
        raise layout.no_header(max(tops.values(), key=len), request, source)
    sheet = next(iter(complete or headers))
    if not request.wanted:
        layout.refuse_data_as_header(tops[sheet], request, source)
    return sheet, headers[sheet]


def _top(book: fastexcel.ExcelReader, sheet: str) -> list[list[str]]:
    # With `skip_rows` given, empty rows at the top are counted, so row numbers are Excel's.
    cells = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=TOP_ROWS, dtypes="string")
    return [[cell or "" for cell in row] for row in cells.to_polars().iter_rows()]


def _holds_numbers_as_text(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and cells.cast(pl.Float64, strict=False).is_not_null().any()


def _with_all_digits(cells: pl.Series, exact: pl.Series) -> pl.Series:
    """In a column that also holds text, fastexcel rounds the numbers to nine decimals."""
    was_rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return exact.cast(pl.String).zip_with(was_rounded, cells)
