"""Excel workbooks."""

from dataclasses import replace
from pathlib import Path

import fastexcel
import polars as pl

from pamir_sql.names import listing, plain_name
from pamir_sql.tables.numerals import are_numbers, decimal_mark
from pamir_sql.tables.table import (
    TOP_ROWS,
    Request,
    Table,
    column_names,
    header_row,
    no_header,
    probe,
)


def read_spreadsheet(path: Path, request: Request) -> Table:
    try:
        return _read(fastexcel.read_excel(path), request, path.name)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"{path.name} cannot be read as a workbook ({reason}). Save it again as xlsx or CSV."
        ) from error


def _read(book: fastexcel.ExcelReader, request: Request, source: str) -> Table:
    sheet, found, header = _find_sheet(book, request, source)
    names = column_names(header, source)
    chosen = request.choose(names, source)

    def load(dtype: fastexcel.DType | None) -> dict[str, pl.Series]:
        cells = book.load_sheet(
            sheet, header_row=None, skip_rows=found + 1, schema_sample_rows=None, dtypes=dtype
        )
        return {n: c.alias(n) for n, c in zip(names, cells.to_polars(), strict=True) if n in chosen}

    columns = load(None)
    mixed = [name for name, cells in columns.items() if _holds_numbers_as_text(cells)]
    if mixed:
        exact = load("float")
        columns |= {name: _with_all_digits(columns[name], exact[name]) for name in mixed}
    texts = (probe(cells) for cells in columns.values() if cells.dtype == pl.String)
    numerals = (value for values in texts if are_numbers(values) for value in values)
    options = replace(request.options, decimal=request.options.decimal or decimal_mark(numerals))
    first = found + 2
    return Table(source, names, columns, options, lambda i: f"row {first + i}", frozenset(names))


def _find_sheet(
    book: fastexcel.ExcelReader, request: Request, source: str
) -> tuple[str, int, list[str]]:
    """The one sheet that names the wanted column, and its header's row and cells."""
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
        sheet: found
        for sheet, rows in tops.items()
        if rows and (found := header_row(rows, request)) is not None
    }
    # A sheet of notes may mention the column, but not all that are wanted.
    complete = [
        sheet
        for sheet, found in headers.items()
        if {*map(plain_name, request.wanted)} <= {*map(plain_name, tops[sheet][found])}
    ]
    if len(complete) > 1:
        raise ValueError(
            f"{source} has the columns on more than one sheet: {listing(map(repr, complete))}. "
            "Choose one with sheet=."
        )
    if not headers:
        raise no_header(max(tops.values(), key=len), request, source)
    sheet = next(iter(complete or headers))
    return sheet, headers[sheet], tops[sheet][headers[sheet]]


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
