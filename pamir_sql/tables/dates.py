"""Dates as people write them. The order of day and month is proved or asked for, never guessed."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import product

import polars as pl

from pamir_sql.spelling import option
from pamir_sql.tables.table import DAY_ZERO, Table

_YEARS = ("%Y", "%y")
_NAMED = ("%d-M-Y", "%d M Y", "%d/M/Y", "%dMY", "M %d, Y", "M %d Y", "M-Y", "M Y")
_CLEAR = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m", "%Y/%m", "%m/%Y"),
    *(
        shape.replace("Y", year).replace("M", month)
        for shape, month, year in product(_NAMED, ("%b", "%B"), _YEARS)
    ),
)
# Each is one reading of 01-02-03. A column must keep to one of them.
_ORDERS = (
    [f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in _YEARS],
    [f"%m{mark}%d{mark}{year}" for mark in "/.-" for year in _YEARS],
    ["%y-%m-%d"],
)
_ORDERED = tuple(day for order in _ORDERS for day in order)
_MONTH = r"^(19|20)\d\d(0[1-9]|1[0-2])$"
_DAY_SHAPE = re.compile(r"(?:[A-Za-z]{3,9}[ -])?\d[\w ,./-]{1,18}")
_CLOCK = re.compile(
    r"(?P<day>.*?)(?:(?P<gap>T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?"
    r"(?:(?P<before_half> ?)(?P<half>[AaPp][Mm]))?"
    r"(?:(?P<before_zone> ?)(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?))?)?",
    re.DOTALL,
)

# A column as times, and the formats that read it.
Reading = tuple[pl.Series, list[str]]


def are_dates(values: Sequence[str]) -> bool:
    """Whether most of the first few `values` are dates."""
    few = list(dict.fromkeys(values))[:9]
    return 2 * sum(_format_of(value, _CLEAR + _ORDERED) is not None for value in few) > len(few)


def parse_times(cells: pl.Series, table: Table) -> pl.Series:
    """A column as datetimes. Text with offsets becomes UTC; an unreadable cell is an error."""
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dt.cast_time_unit("us")
    if cells.dtype == pl.Date or cells.null_count() == len(cells):
        return cells.cast(pl.Datetime("us"))
    if cells.dtype.is_float():
        cells = cells.cast(pl.String).str.strip_suffix(".0")
    cells = table.tidy(cells)
    readings = _readings(cells, table)
    fewest = min(times.null_count() for times, _ in readings)
    (times, formats), *rivals = (each for each in readings if each[0].null_count() == fewest)
    unread = times.is_null() & cells.is_not_null()
    like = f"like the others ({formats[0]})" if formats else "in a known form"
    table.refuse(cells, unread, f"is not a date {like}", _advice(cells.filter(unread)))
    for other, other_formats in rivals:
        _refuse_two_ways(cells, times != other, formats[-1:] + other_formats[-1:], table)
    if formats and not rivals:
        table.date_formats[cells.name] = max(formats, key=lambda form: form.startswith(_ORDERED))
    return times


def _advice(unread: pl.Series) -> str:
    if re.fullmatch(r"\d{4,5}([.,]\d+)?", str(unread.first())):
        sas, excel = (option("date_format", program) for program in DAY_ZERO)
        return f"If it counts days, give {sas} (from 1960) or {excel} (from 1900)."
    return f"Correct it, or give the column's form, such as {option('date_format', '%d/%m/%Y')}."


def _refuse_two_ways(cells: pl.Series, bad: pl.Series, formats: list[str], table: Table) -> None:
    choices = " or ".join(option("date_format", form) for form in formats)
    problem = "can be read in two ways, and no other date settles it"
    table.refuse(cells, bad, problem, f"Give {choices}.")


def _readings(cells: pl.Series, table: Table) -> list[Reading]:
    """The column as read in each order of day and month that it might have."""
    if stated := table.options.date_format:
        reading = _read_as(cells, stated)
        # It may have been meant for the book's other date column.
        return [reading if reading[1] else _read(cells, _CLEAR)]
    earlier = table.date_formats.get(cells.name, "")
    certain = [_read(cells, _CLEAR)]
    if earlier:
        certain.append(_read_as(cells, earlier))
    for reading in certain:
        if reading[0].count() == cells.count():
            return [reading]
    if cells.str.contains(_MONTH).all():
        # 201203 may also be 2020-12-03, but 201303 may not.
        if _parse(cells, "%y%m%d").count() == cells.count():
            _refuse_two_ways(cells, cells.is_not_null(), ["%Y%m", "%y%m%d"], table)
        return [_read_as(cells, "%Y%m")]
    orders = [order for order in _ORDERS if earlier.startswith(tuple(order))] or _ORDERS
    return [_read(cells, [*_CLEAR, *order]) for order in orders]


def _read_as(cells: pl.Series, form: str) -> Reading:
    if form not in DAY_ZERO:
        return _read(cells, [form.replace(".%f", "%.f")], stated=True)
    days = pl.first().str.replace(",", ".").cast(pl.Float64, strict=False)
    # Larger numbers are something else, such as 20200131, and Excel has no day 0.
    days = pl.when(days.is_between(1 if form == "excel" else -21_914, 99_999)).then(days)
    time = DAY_ZERO[form] + pl.duration(seconds=(days * 86_400).round().cast(pl.Int64))
    times = cells.to_frame().select(time.alias(cells.name)).to_series()
    return times, [form] if times.count() else []


def _read(cells: pl.Series, days: Sequence[str], *, stated: bool = False) -> Reading:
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
    return times.set((times.dt.year() < 1000).fill_null(False), None)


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
