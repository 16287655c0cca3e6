"""The options that say what a book's columns and values mean."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import date, timedelta
from typing import Any

from pamir_sql.durations import Duration, as_day
from pamir_sql.names import as_names
from pamir_sql.spelling import option

Names = str | Iterable[str]

# An option, the one that it needs, and what that one is.
_NEEDS = (
    ("negative", "positive", "the values that mean default"),
    ("outcome_time", "horizon", "the performance window, such as '12mo'"),
    ("horizon", "time", "the column that says when each loan began"),
    ("as_of", "time", "the column that says when each loan began"),
)


@dataclass(frozen=True)
class Roles:
    """See `Dataset.from_frame`. None stands for an option that was not given.

    An option that takes several names holds a tuple. `window` and `day` are `horizon` and `as_of`
    once read.
    """

    target: str
    positive: Any = None
    negative: Any = None
    time: str | None = None
    id: str | None = None
    horizon: str | timedelta | Duration | None = None
    outcome_time: str | None = None
    as_of: str | date | None = None
    features: Names | None = None
    drop: Names | None = ()
    trust: Names | None = ()
    attributes: Names | None = ()
    exposure: str | None = None
    loss: str | None = None

    def __post_init__(self) -> None:
        for name in ("positive", "negative", "drop", "trust", "attributes"):
            object.__setattr__(self, name, as_names(getattr(self, name)))
        if self.features is not None:
            object.__setattr__(self, "features", as_names(self.features))
        object.__setattr__(self, "as_of", self.day)

        if self.target is None:
            raise ValueError(f"{option('target')} must name the column that holds the labels.")
        given = {each.name for each in fields(self) if getattr(self, each.name) not in (None, ())}
        for name, needed, meaning in _NEEDS:
            if name in given and needed not in given:
                raise ValueError(f"{option(name)} needs {option(needed)}, {meaning}.")
        if self.window == Duration():
            raise ValueError("horizon must be longer than zero, such as '12mo'.")

    @property
    def window(self) -> Duration | None:
        return None if self.horizon is None else Duration.of_book(self.horizon, "horizon")

    @property
    def day(self) -> date | None:
        return None if self.as_of is None else as_day(self.as_of, "as_of")

    @property
    def columns(self) -> list[str]:
        """The columns that label, date and name a loan. The target comes first."""
        return _named(self.target, self.time, self.id, self.outcome_time)

    @property
    def stored(self) -> list[str]:
        """The columns that are stored with each loan."""
        return _named(*as_names(self.attributes), self.exposure, self.loss)

    @property
    def never_features(self) -> list[str]:
        return [*self.columns, *_named(self.loss)]


def _named(*names: object) -> list[str]:
    return [str(name) for name in names if name is not None]
