"""Periods and durations in a lender's words."""

from datetime import date

from pamir_sql.durations import Duration
from pamir_sql.names import counted

PERIOD_NAMES = {1: "month", 3: "quarter", 12: "year"}


def period_name(start: date, months: int) -> str:
    if months == 12:
        return str(start.year)
    return f"Q{(start.month + 2) // 3} {start.year}" if months == 3 else f"{start:%b %Y}"


def in_words(duration: str) -> str:
    """ "12mo" is "12 months"."""
    parsed = Duration.of_book(duration, "duration")
    parts = [counted(n, unit) for n, unit in ((parsed.months, "month"), (parsed.days, "day")) if n]
    return duration if parsed.microseconds or not parts else " and ".join(parts)


def cadence_in_words(refit_every: str) -> str:
    """ "1mo" is "every month"."""
    return (
        "never" if refit_every == "never" else f"every {in_words(refit_every).removeprefix('1 ')}"
    )
