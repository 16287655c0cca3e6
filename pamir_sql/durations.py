"""Days and calendar durations, for lags, performance windows and rolling windows."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

import polars as pl

from pamir_sql import spelling

_MONTHS = {"y": 12, "q": 3, "mo": 1}
_DAYS = {"w": 7, "d": 1}
_MICROSECONDS = {"h": 3_600_000_000, "m": 60_000_000, "s": 1_000_000, "ms": 1_000, "us": 1}
_DAY = 24 * _MICROSECONDS["h"]
_TERM = r"(\d+)(y|q|mo|w|d|h|ms|m|s|us)"
# Beside hours or seconds, an "m" is plainly minutes.
_BARE_M = r"(\d+[yqwd])*\d+[mM](\d+[yqwd])*"
_MOST_YEARS = 100


@dataclass(frozen=True)
class Duration:
    """Months, days and clock time, kept apart because none is a fixed number of the next."""

    months: int = 0
    days: int = 0
    microseconds: int = 0

    @classmethod
    def parse(cls, value: object, option: str) -> Self:
        """Read a `timedelta` or a string such as "12mo"; `option` names it in the error."""
        if isinstance(value, timedelta) and value >= timedelta(0):
            return cls(0, value.days, value.seconds * 1_000_000 + value.microseconds)
        if not (isinstance(value, str) and re.fullmatch(f"(?:{_TERM})+", value)):
            raise ValueError(
                f"{option} must be a duration such as '365d', '12mo' or '1y', "
                f"or a timedelta that is not negative; got {value!r}"
            )
        terms = re.findall(_TERM, value)
        months, days, microseconds = (
            sum(int(count) * units.get(unit, 0) for count, unit in terms)
            for units in (_MONTHS, _DAYS, _MICROSECONDS)
        )
        return cls(months, days, microseconds)

    @classmethod
    def of_book(cls, value: object, option: str) -> Self:
        """`parse` for a duration of a book or run, where "12m" is likelier months than minutes."""
        if isinstance(value, str) and re.fullmatch(_BARE_M, value):
            months = spelling.option(option, re.sub("[mM]", "mo", value))
            raise ValueError(
                f"{spelling.option(option, value)} is ambiguous, as 'm' could be months or "
                f"minutes. For months, write {months}; give minutes in seconds."
            )
        duration = value if isinstance(value, cls) else cls.parse(value, option)
        days = 31 * duration.months + duration.days + duration.microseconds // _DAY
        if days > 31 * 12 * _MOST_YEARS:
            raise ValueError(f"{option} must be at most {_MOST_YEARS} years; got {value!r}")
        return duration

    def after(self, times: pl.Series) -> pl.Series:
        """Each of `times` plus this duration, on the calendar of its own time zone."""
        # Calendar arithmetic is slow, and a book has long runs of loans of one date.
        dates = times.rle().struct.field("value").alias(times.name)
        return dates.dt.offset_by(str(self)).gather(times.rle_id())

    def __str__(self) -> str:
        parts = ((self.months, "mo"), (self.days, "d"), (self.microseconds, "us"))
        return "".join(f"{count}{unit}" for count, unit in parts if count) or "0d"


def as_day(value: object, option: str) -> date:
    """The day of a date, a datetime or text such as "2023-12-31"; `option` names it in errors."""
    try:
        return datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise ValueError(f"{option} must be a day such as '2023-12-31'; got {value!r}") from None
