"""Where `rolling_metrics` cuts a clock."""

import math
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.exceptions import ColumnNotFoundError
from polars.testing import assert_frame_equal

from pamir_sql import eval as ev


def rolled(clock, window):
    df = pl.DataFrame({"t": clock}).with_columns(y=1.0, m=pl.struct(pred_y=1.0))
    return ev.rolling_metrics(df, "m", clock="t", window=window, min_obs=1).select(
        "window_start", "n"
    )


def test_each_window_has_the_metrics_of_its_rows():
    rng = np.random.default_rng(0)
    df = pl.DataFrame({"t": range(600), "g": rng.integers(0, 2, 600), "p": rng.random(600)})
    df = ev.structs(
        df.with_columns(y=(pl.col("t") % 3 == 0) & (pl.col("t") >= 200)), target="y", m="p"
    )
    options = {"binary": True, "auc": True}
    result = ev.rolling_metrics(df, "m", clock="t", window=200, by="g", **options)
    cut = df.with_columns(window_start=pl.col("t") // 200 * 200.0)
    assert_frame_equal(result, ev.metrics(cut, "m", by=["g", "window_start"], **options))
    assert result["auc"].is_null().to_list() == [True, False, False] * 2


@pytest.mark.parametrize(
    ("clock", "window", "expected"),
    [
        ([48, 49, 97, 98], 49, [(0, 1), (49, 2), (98, 1)]),
        ([48.0, 49.0, 98.0], 49.0, [(0, 1), (49, 1), (98, 1)]),
        ([-11, -10, -1, 0, None], np.int64(10), [(-20, 1), (-10, 2), (0, 1)]),
        ([-0.5, -0.0, 0.4, math.nan, None], 2, [(-2, 1), (0, 2)]),
        ([1, 2, 3, 5], 2.5, [(0, 2), (2.5, 1), (5, 1)]),
        (pl.Series([-128, 127], dtype=pl.Int8), 1000, [(-1000, 1), (0, 1)]),
        (pl.Series([1, 255], dtype=pl.UInt64), 200, [(0, 1), (200, 1)]),
        (pl.Series([1, 12], dtype=pl.Decimal(5, 1)), 10, [(0, 1), (10, 1)]),
        (pl.Series([], dtype=pl.Int64), 10, []),
    ],
)
def test_numeric_windows(clock, window, expected):
    result = rolled(clock, window)
    assert result.rows() == expected
    assert result.schema["window_start"] == pl.Float64


@pytest.mark.parametrize("window", [7, 7.0])
@pytest.mark.parametrize(("dtype", "near"), [(pl.Int64, 17 * 10**17), (pl.UInt64, 2**64 - 99)])
def test_a_clock_beyond_2_to_the_53_keeps_its_digits(dtype, near, window):
    start = near // 7 * 7
    clock = pl.Series([start - 1, start, start + 6], dtype=dtype)
    assert rolled(clock, window).rows() == [(start - 7, 1), (start, 2)]


@pytest.mark.parametrize("window", ["1y", "1q", "1mo", "1w", "1d", timedelta(days=1)])
@pytest.mark.parametrize(
    "dtype",
    [
        pl.Date,
        pl.Datetime("ms"),
        pl.Datetime("ns"),
        pl.Datetime("us", "America/New_York"),
        pl.Datetime("ns", "Asia/Kolkata"),
    ],
)
def test_calendar_windows_are_those_of_polars(dtype, window):
    hours = pl.datetime_range(datetime(1968, 11, 1), datetime(1970, 12, 1), "7h", eager=True)
    clock = hours.append(pl.Series([None], dtype=hours.dtype)).cast(dtype).alias("window_start")
    expected = clock.drop_nulls().dt.truncate(window).value_counts(name="n").sort("window_start")
    assert_frame_equal(rolled(clock, window), expected)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("year", [1960, 2024])
def test_the_last_nanosecond_stays_in_its_month(year, zone):
    months = pl.Series([datetime(year, 1, 1), datetime(year, 2, 1)], dtype=pl.Datetime("ns"))
    months = months.dt.replace_time_zone(zone)
    assert rolled(months[1:].dt.offset_by("-1ns"), "1mo").rows() == [(months[0], 1)]


def test_the_hour_that_repeats_in_autumn_is_two_windows():
    start = datetime(2024, 10, 27, 0, 30)
    clock = pl.Series([start, start + timedelta(hours=1)]).cast(pl.Datetime("us", "Europe/Paris"))
    assert rolled(clock, "1h")["n"].to_list() == [1, 1]


@pytest.mark.parametrize(
    ("clock", "window", "error", "message"),
    [
        (1, 0, ValueError, "above 0"),
        (1, -2.5, ValueError, "above 0"),
        (1, math.nan, ValueError, "above 0"),
        (1, math.inf, ValueError, "finite"),
        (1, None, TypeError, "a number or a duration"),
        (1, "1mo", TypeError, "needs a Date or Datetime"),
        ("a", 1, TypeError, "must be numeric"),
        (date(2024, 1, 1), 30, TypeError, "must be numeric"),
        (date(2024, 1, 1), "0d", ValueError, "above 0"),
        (date(2024, 1, 1), "monthly", ValueError, "must be a duration"),
        (date(2024, 1, 1), "1mo3d", ValueError, "cannot mix"),
        (date(2024, 1, 1), "36h", ValueError, "whole days"),
    ],
)
def test_wrong_clocks_and_windows(clock, window, error, message):
    with pytest.raises(error, match=message):
        rolled([clock], window)


def test_a_missing_clock():
    df = pl.select(y=1, m=pl.struct(pred_y=1))
    with pytest.raises(ColumnNotFoundError, match="'t'"):
        ev.rolling_metrics(df, "m", clock="t", window=1)
