"""Numbers as people write them: 1234.5, 1.234,5, $1,200, 12.5% and (300)."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

from pamir_sql.spelling import option
from pamir_sql.tables.table import Table, probe

_CURRENCY = "[$€£¥₹]"
_LONG_INTEGER = re.compile("-?[0-9]{16,}")
_SPACES = "[ \u00a0\u202f'\u2019]"


def _pattern(decimal: str) -> str:
    """Valid for both Python and Polars. Groups of two are India's: 12,34,567."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    gap = f"(?:{group}|{_SPACES})"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{2,3}})*{gap}[0-9]{{3}})"
    digits = f"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    amount = rf"(?:{_CURRENCY}\s?{digits}|{digits}(?:\s?(?:{_CURRENCY}|%))?)"
    sign = "[-+\u2212]"
    return rf"^(?:{sign}?{amount}|{_CURRENCY}\s?{sign}{digits}|\({amount}\)|{amount}-)$"


_NUMBER = {decimal: re.compile(_pattern(decimal)) for decimal in ".,"}


def is_number(value: str) -> bool:
    return any(pattern.match(value) for pattern in _NUMBER.values())


def are_plain(values: Sequence[str], decimal: str) -> bool:
    """Whether these are undressed numbers, and none a whole one too long for a float."""
    is_plain = not "".join(values).strip(f"0123456789eE+-{decimal}")
    return is_plain and are_numbers(values) and not any(map(_LONG_INTEGER.fullmatch, values))


def are_numbers(values: Sequence[str]) -> bool:
    """Whether these come from a number column, perhaps one with some text in it."""
    counts = Counter(values)
    numbers = [count for value, count in counts.items() if is_number(value)]
    return bool(numbers) and (2 * sum(numbers) >= len(values) or 2 * len(numbers) >= len(counts))


def decimal_mark(values: Iterable[str]) -> str | None:
    """The mark that most `values` demand. 12 and 1,234 demand neither."""
    votes: Counter[str] = Counter()
    for value in set(values):
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.match(value)]
        if len(marks) == 1:
            votes.update(marks)
    return max(sorted(votes), key=votes.__getitem__, default=None)


def parse_numbers(cells: pl.Series, table: Table) -> pl.Series:
    """Text as floats. A cell that is no number is an error."""
    cells = table.tidy(cells)
    decimal = table.options.decimal or _column_mark(cells, table)
    numbers = cells.to_frame().select(_plain(pl.first(), decimal)).to_series()
    dressed = numbers.is_null() & cells.is_not_null()
    if dressed.any():
        _refuse_mixed_currencies(cells, table)
        numbers = numbers.scatter(dressed.arg_true(), _undress(cells.filter(dressed), decimal))
    table.refuse(
        cells,
        numbers.is_null() & cells.is_not_null(),
        f"is not a number with {decimal!r} as its decimal mark",
        f"Correct it, name it in {option('missing')} if it means no value, or name the column in "
        f"{option('text')}.",
    )
    return numbers


def _plain(text: pl.Expr, decimal: str) -> pl.Expr:
    if decimal == ",":
        text = text.str.replace_many({".": "_", ",": "."})  # 1.500 is not one and a half.
    return text.cast(pl.Float64, strict=False)


def _undress(cells: pl.Series, decimal: str) -> pl.Series:
    cell = pl.first()
    digits = cell.str.replace_all(f"^[^0-9{decimal}]+|[^0-9]+$|[^0-9eE+{decimal}-]", "")
    # Shifting the exponent is exact, where dividing by 100 is not.
    digits += (
        pl.when(cell.str.contains("%", literal=True)).then(pl.lit("e-2")).otherwise(pl.lit(""))
    )
    sign = pl.when(cell.str.contains("^[^0-9]*[-(\u2212]|-$")).then(-1).otherwise(1)
    number = sign * _plain(digits, decimal)
    is_valid = cell.str.contains(_NUMBER[decimal].pattern)
    return cells.to_frame().select(pl.when(is_valid).then(number)).to_series()


def _column_mark(cells: pl.Series, table: Table) -> str:
    """The decimal mark of one column, where the file as a whole did not show it."""
    point, comma = (cells.str.contains(_NUMBER[mark].pattern) for mark in ".,")
    if mark := decimal_mark(probe(cells.filter(point != comma))):
        return mark
    doubtful = "," if table.options.assumed_decimal else "[.,]"
    table.refuse(
        cells,
        point & cells.str.contains(doubtful),
        "could have decimals or be in the thousands",
        f"Say which is the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}.",
    )
    return "."


def _refuse_mixed_currencies(cells: pl.Series, table: Table) -> None:
    symbols = cells.str.extract(_CURRENCY, 0)
    if first := symbols.drop_nulls().first():
        problem = f"is not in {first!s} like the amounts before it"
        table.refuse(cells, symbols != first, problem, "Convert the column to one currency.")
