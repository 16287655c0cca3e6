"""Which loans a figure is about, and how they are labelled: the arguments of `judged`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal, Self, TypedDict

from pamir_sql import checks
from pamir_sql.durations import Duration, as_day
from pamir_sql.names import as_names
from pamir_sql.spelling import option

Day = str | date
Period = tuple[Day | None, Day | None]


class Selecting(TypedDict, total=False):
    """The keywords that every figure takes.

    Attributes:
        by: An attribute, or several: one result for each value, in a column of that name.
        period: The first and last day of origination, both included. None leaves an end open.
        as_of: Use only what was known on this day.
        horizon: Another performance window, such as "3mo", relabelled from the default dates.
        weighted: Weigh each loan by its exposure.
        mode: "arrival" judges the arrival scores of a refresh run.
    """

    by: str | Iterable[str] | None
    period: Period | None
    as_of: Day | None
    horizon: str | timedelta | None
    weighted: bool
    mode: Literal["refresh", "arrival"] | None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Those keywords once checked, as the values that a query binds."""

    by: list[str] | None = None
    period: list[date | None] | None = None
    as_of: date | None = None
    horizon: str | None = None
    weighted: bool = False
    mode: str | None = None

    @classmethod
    def checked(cls, function: str, keywords: Mapping[str, Any]) -> Self:
        checks.known_options(function, keywords, list(Selecting.__annotations__))
        as_of, horizon, mode = (keywords.get(name) for name in ("as_of", "horizon", "mode"))
        return cls(
            by=list(dict.fromkeys(as_names(keywords.get("by")))) or None,
            period=as_period(keywords.get("period"), "period"),
            as_of=None if as_of is None else as_day(as_of, "as_of"),
            horizon=None if horizon is None else str(Duration.of_book(horizon, "horizon")),
            weighted=checks.flag("weighted", keywords.get("weighted", False)),
            mode=None if mode is None else checks.one_of("mode", mode, checks.MODES),
        )


def as_period(value: object, name: str) -> list[date | None] | None:
    """The first and the last day, of which either may be open."""
    if value is None:
        return None
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(
            f"{name} must be a first and a last day, as in "
            f"{option(name, ('2023-01-01', '2023-12-31'))}; got {value!r}"
        )
    first, last = (None if day is None else as_day(day, name) for day in value)
    if first and last and first > last:
        raise ValueError(f"{name} starts on {first}, after its last day, {last}")
    return [first, last]
