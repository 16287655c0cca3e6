"""Checking a clock and a window length, and choosing how the one is cut into the other."""

import math
from dataclasses import asdict, dataclass
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import polars as pl

from pamir_sql.durations import Duration
from pamir_sql.eval.columns import Column, number

WINDOW_KEY = "key_window"

_EXACT_IN_A_DOUBLE = 2**53


@dataclass(frozen=True)
class Window:
    """`statement`, given `params`, adds the column `WINDOW_KEY` to the exposed rows."""

    clock: Column
    statement: str
    params: dict[str, Any]

    @classmethod
    def of(cls, clock: Column, length: float | str | timedelta) -> Self:
        if isinstance(length, str | timedelta):
            return cls._on_the_calendar(clock, length)
        if not isinstance(length, Real | Decimal):
            raise TypeError(f"window must be a number or a duration, got {length!r}")
        if not 0 < length < math.inf:
            raise ValueError(f"window must be above 0 and finite, got {length!r}")
        if not clock.dtype.is_numeric():
            raise TypeError(
                f"clock {clock.name!r} must be numeric, but is {clock.dtype}; "
                "a Date or Datetime clock takes a window such as '1mo'"
            )
        if clock.dtype.is_integer() and length == int(length):
            return cls(clock, "windows", {"size": int(length)})
        return cls(number(clock), "windows", {"size": float(length)})

    @classmethod
    def _on_the_calendar(cls, clock: Column, length: str | timedelta) -> Self:
        if not isinstance(clock.dtype, pl.Date | pl.Datetime):
            raise TypeError(
                f"the window {length!r} needs a Date or Datetime clock, "
                f"but {clock.name!r} is {clock.dtype}"
            )
        duration = Duration.parse(length, "window")
        if duration == Duration():
            raise ValueError(f"window must be above 0, got {length!r}")
        if duration.months and (duration.days or duration.microseconds):
            raise ValueError(f"window cannot mix months with shorter units, got {length!r}")
        if clock.dtype == pl.Date and timedelta(microseconds=duration.microseconds) % timedelta(1):
            raise ValueError(f"the Date clock {clock.name!r} needs whole days, got {length!r}")
        if isinstance(clock.dtype, pl.Datetime) and clock.dtype.time_zone:
            return cls(clock, "zoned_windows", {**asdict(duration), "zone": clock.dtype.time_zone})
        return cls(clock, "calendar_windows", asdict(duration))

    def start_column(self, starts: pl.Series) -> Column:
        """The window starts as the user gets them: Float64, unless that would lose digits."""
        dtype = self.clock.dtype
        if dtype.is_numeric():
            exact = self.clock.as_double or (starts.abs() <= _EXACT_IN_A_DOUBLE).all()
            dtype = pl.Float64() if exact else dtype
        return Column("window_start", dtype)
