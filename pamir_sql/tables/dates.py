"""Dates as people write them. The order of day and month is proved or asked for, never guessed."""

import re
from collections.abc import Sequence
from datetime import datetime

import polars as pl

from pamir_sql.tables.table import Table

_YEARS = ("%Y", "%y")
_CLEAR = (
    *(f"%Y{mark}%m{mark}%d" for mark in ("-", "/", ".", "")),
    *(f"%Y{mark}%m" for mark in "-/"),
    "%m/%Y",
    *(
        shape.format(month=month, year=year)
        for shape in (
            "%d-{month}-{year}",
            "%d {month} {year}",
            "%d/{month}/{year}",
            "%d{month}{year}",
            "{month} %d, {year}",
            "{month} %d {year}",
            "{month}-{year}",
            "{month} {year}",
        )
        for month in ("%b", "%B")
        for year in _YEARS
    ),
)
# Each is one reading of 01-02-03. A column must keep to one of them.
_ORDERS = (
    [f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in _YEARS],
    [f"%m{mark}%d{mark}{year}" for mark in "/.-" for year in _YEARS],
    ["%y-%m-%d"],
)
_ALL = (*_CLEAR, *(day for order in _ORDERS for day in order))
_DAY_SHAPE = re.compile(r"(?:[A-Za-z]{3,9}[ -])?\d[\w ,./-]{1,18}")
_CLOCK = re.compile(
    r"(?P<day>.*?)(?:(?P<gap>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?"
    r"(?:(?P<before_half> ?)(?P<half>[AaPp][Mm]))?"
    r"(?:(?P<before_zone> ?)(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?))?)?",
    re.DOTALL,
)


def are_dates(values: Sequence[str]) -> bool:
    """Whether most of the first few `values` are dates."""
    few = list(dict.fromkeys(values))[:9]
    return 2 * sum(_format_of(value, _ALL) is not None for value in few) > len(few)


def parse_times(cells: pl.Series, table: Table) -> pl.Series:
    """A column as datetimes. Text with offsets becomes UTC; an unreadable cell is an error."""
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dt.cast_time_unit("us")
    if cells.dtype == pl.Date or cells.null_count() == len(cells):
        return cells.cast(pl.Datetime("us"))
    if cells.dtype.is_float():
        cells = cells.cast(pl.String).str.strip_suffix(".0")
    cells = table.tidy(cells)
    readings = _readings(cells, table.options.date_format)
    if earlier := table.date_formats.get(cells.name):
        same_order = [each for each in readings if earlier[:2] in {f[:2] for f in each[1]}]
        readings = same_order or readings
    fewest = min(times.null_count() for times, _ in readings)
    (times, formats), *rivals = (each for each in readings if each[0].null_count() == fewest)
    table.refuse(
        cells,
        times.is_null() & cells.is_not_null(),
        "is not a date" + (f" like the others ({formats[0]})" if formats else " in a known form"),
        "Correct it, or give the column's form, such as date_format='%d/%m/%Y'.",
    )
    for other, other_formats in rivals:
        table.refuse(
            cells,
            times != other,
            "can be read in two ways, and no other date settles it",
            f"Give date_format={formats[-1]!r} or date_format={other_formats[-1]!r}.",
        )
    if formats and not rivals:
        table.date_formats[cells.name] = formats[-1]
    return times


def _readings(cells: pl.Series, date_format: str | None) -> list[tuple[pl.Series, list[str]]]:
    """The column as read in each order of day and month that it might have."""
    if date_format:
        stated = _read(cells, [date_format.replace(".%f", "%.f")], stated=True)
        # It may have been meant for the book's other date column.
        return [stated if stated[1] else _read(cells, _CLEAR)]
    clear = _read(cells, _CLEAR)
    if clear[0].null_count() == cells.null_count():
        return [clear]
    return [_read(cells, [*_CLEAR, *order]) for order in _ORDERS]


def _read(
    cells: pl.Series, days: Sequence[str], *, stated: bool = False
) -> tuple[pl.Series, list[str]]:
    """Parse with one format after another, each taken from the first cells still unread."""
    times = pl.repeat(None, len(cells), dtype=pl.Datetime("us"), eager=True).alias(cells.name)
    used: list[str] = []
    tried: set[str | None] = {None}
    unread = cells
    while unread.null_count() < len(unread):
        candidates = (_format_of(value, days) for value in unread.drop_nulls().head(20))
        form = days[0] if stated and days[0] not in tried else None
        form = form or next((each for each in candidates if each not in tried), None)
        if form is None:
            break
        tried.add(form)
        parsed = _parse(unread, form)
        if parsed.null_count() == len(parsed):
            continue
        if used and parsed.dtype != times.dtype:
            break  # Some cells state their zone and some do not.
        times = times.fill_null(parsed) if used else parsed
        used.append(form)
        unread = cells.set(times.is_not_null(), None)
    return times, used


def _parse(cells: pl.Series, form: str) -> pl.Series:
    zone = "UTC" if form.endswith("UTC") else None
    try:
        times = cells.str.to_datetime(form, time_unit="us", time_zone=zone, strict=False)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"date_format {form!r} cannot be used: {reason}") from None
    # Polars lets %Y take the year 20 of 01/02/20.
    earliest = times.slice(times.arg_min() or 0, 1)
    return times.set(times.dt.year() < 1000, None) if (earliest.dt.year() < 1000).any() else times


def _format_of(value: str, days: Sequence[str]) -> str | None:
    """The format of `value`: the first of `days` that fits, and its time of day, if any."""
    parts = _CLOCK.fullmatch(value)
    if parts is None or not _DAY_SHAPE.fullmatch(parts["day"]):
        return None
    form = next((day for day in days if _fits(parts["day"], day)), None)
    if form is None or not parts["gap"]:
        return form
    form += parts["gap"] + ("%I:%M" if parts["half"] else "%H:%M")
    if parts["seconds"]:
        form += ":%S%.f"
    if parts["half"]:
        form += parts["before_half"] + "%p"
    if parts["zone"]:
        form += parts["before_zone"] + ("UTC" if parts["zone"] == "UTC" else "%#z")
    return form


def _fits(day: str, form: str) -> bool:
    # `strptime` keeps only five formats compiled, so rule out most by their punctuation first.
    if re.sub(r"\w", "", day) != re.sub(r"%.|\w", "", form):
        return False
    if form == "%Y%m%d" and not re.fullmatch(r"(19|20)\d{6}", day):
        return False
    try:
        datetime.strptime(day, form)
    except ValueError:
        return False
    return True
