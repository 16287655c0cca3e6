"""A book's dates: on which clock they count, which are impossible, and the performance window."""

from datetime import date, datetime

import polars as pl

from pamir_sql.datasets.roles import Roles
from pamir_sql.durations import Duration
from pamir_sql.spelling import option
from pamir_sql.tables.dates import parse_times
from pamir_sql.tables.table import Table

# A book that is dated by the month or quarter has regular gaps, which a short horizon may not span.
_USUAL_GAPS = 5


def wall_clock(times: pl.Series) -> pl.Series:
    """`times` as the clocks of their own zone showed them."""
    return times.dt.replace_time_zone(None)


def within_horizon(default_time: pl.Series, wall_time: pl.Series, horizon: Duration) -> pl.Series:
    """Whether each loan had defaulted by the end of its performance window."""
    return (default_time <= horizon.after(wall_time)).fill_null(False)


def outcome_times(table: Table, name: str, time: pl.Series) -> pl.Series:
    """The column `name` on the wall clock of `time`."""
    ended = parse_times(table[name], table)
    # Where only one of the two has a zone, the other is taken to be on the same clock.
    if zone_of(ended) and (zone := zone_of(time)):
        ended = ended.dt.convert_time_zone(zone)
    return wall_clock(ended)


def default_times(
    table: Table, ended: pl.Series, is_default: pl.Series, time: pl.Series, as_of: date | None
) -> pl.Series:
    """`ended` for the defaults and null for the rest. A default needs a date that is possible."""
    table.refuse(
        ended,
        is_default & ended.is_null(),
        "has no date for a default",
        "Fill it in, or remove the row: it cannot be placed inside or outside the horizon.",
    )
    defaulted = ended.set(~is_default, None)
    table.refuse(
        table[ended.name],
        # A date alone stands for midnight, which may precede the loan's hour on the same day.
        defaulted.dt.date() < time.dt.date(),
        f"is before the loan's {time.name!r}",
        f"Correct it, or check that {option('time')} and {option('outcome_time')} name the right "
        "columns.",
    )
    _refuse_future(table, defaulted, as_of, _today(time))
    return defaulted


def check_originations(table: Table, time: pl.Series, roles: Roles) -> None:
    """Refuse a date that would put the book's clock too late, and so close open windows."""
    today = _today(time)
    if roles.day and roles.day > today:
        raise ValueError(
            f"{option('as_of', str(roles.day))} is after today, so loans would count as mature "
            "that are not. Give the day on which the export was made."
        )
    _refuse_future(table, time, roles.day, today)
    if roles.window and not roles.day:
        _refuse_stragglers(table, wall_clock(time), roles.window)


def zone_of(times: pl.Series) -> str | None:
    return getattr(times.dtype, "time_zone", None)


def _today(time: pl.Series) -> date:
    """Today in the book's zone, or else in this machine's."""
    now = datetime.now().astimezone()
    zone = zone_of(time)
    there: datetime = pl.Series([now]).dt.convert_time_zone(zone).item() if zone else now
    return there.date()


def _refuse_future(table: Table, times: pl.Series, as_of: date | None, today: date) -> None:
    late = times.dt.date() > (as_of or today)
    if not late.any():
        return
    if as_of:
        problem = f"is after {option('as_of', str(as_of))}"
        way_out = "Correct it, or give the day on which the export was made."
    else:
        problem = f"is read as a day after today, {today}"
        way_out = "Correct it. A year of two digits may have been put in the wrong century."
    table.refuse(table[times.name], late, problem, way_out)


def _refuse_stragglers(table: Table, time: pl.Series, horizon: Duration) -> None:
    """Refuse a few last loans that stand more than a horizon after all the rest. `time` is sorted.

    A few are five or 1% of the book, whichever is more, but never over 5% of it.
    """
    few = min(max(5, len(time) // 100), len(time) // 20)
    last = time.tail(few + 1)
    after_gap = last > horizon.after(last.shift())
    if not after_gap.any():
        return
    usual_gap = time.head(-few).dt.epoch().unique(maintain_order=True).diff().median()
    after_gap &= last.dt.epoch().diff() > _USUAL_GAPS * (usual_gap or 0)  # type: ignore[operator]
    if after_gap.any():
        end_of_rest: datetime = last.shift().filter(after_gap)[0]
        table.refuse(
            table[time.name],
            time > end_of_rest,
            f"is more than the horizon after the rest of the book, which ends on "
            f"{end_of_rest.date()}",
            "The last loan sets the book's clock, so all open windows would close. Correct the "
            f"date or, if it is right, give the day of the export in {option('as_of')}.",
        )
