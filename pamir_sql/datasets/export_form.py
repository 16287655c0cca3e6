"""What a stored book remembers of its exports, so that the next one needs no options."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

from pamir_sql.datasets.labels import status_key
from pamir_sql.durations import Duration
from pamir_sql.names import as_names, plain_name
from pamir_sql.spelling import option
from pamir_sql.tables.table import FileOptions

LABELLING_ROLES = ("id", "time", "target", "outcome_time")
_COLUMN_ROLES = (*LABELLING_ROLES, "exposure", "loss")

# An attribute has no kind until some loan has a value.
Kind = Literal["number", "flag", "text"]


@dataclass(frozen=True)
class ExportForm:
    """Plain data, stored as JSON. A book that has had no load has the empty form."""

    horizon: str | None = None
    columns: dict[str, str] = field(default_factory=dict)  # by role
    attributes: dict[str, Kind | None] = field(default_factory=dict)
    statuses: dict[str, bool] = field(default_factory=dict)  # whether each means default
    file_options: dict[str, Any] = field(default_factory=dict)
    zone: str | None = None
    date_formats: dict[str, str] = field(default_factory=dict)  # by role

    @property
    def is_empty(self) -> bool:
        return self.horizon is None

    @property
    def meanings(self) -> dict[str | float, bool]:
        """`statuses` by their `status_key`."""
        return {status_key(status): is_default for status, is_default in self.statuses.items()}

    def dataset_options(self) -> dict[str, Any]:
        """The options that read a whole export as a `Dataset` of this book."""
        return {
            **self.columns,
            "horizon": self.horizon,
            "positive": [status for status, is_default in self.statuses.items() if is_default],
            "negative": [status for status, is_default in self.statuses.items() if not is_default],
            **self.file_options,
        }

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """The form once a load has given `options`. Statuses and attributes add to the earlier."""
        columns = {role: str(options[role]) for role in _COLUMN_ROLES if role in options}
        named = as_names(options.get("attributes"))
        added = [name for name in named if not among([name], self.attributes)]
        numbers = [name for name, kind in self.attributes.items() if kind == "number"]
        if retyped := among(numbers, as_names(options.get("text"))):
            raise ValueError(
                f"the book holds {retyped[0]!r} as numbers, and a load cannot turn it into text. "
                f"Name the other values in {option('missing')}, or add it under another name."
            )
        return replace(
            self,
            horizon=self._same_horizon(options.get("horizon")),
            columns=self.columns | columns,
            attributes=self.attributes | dict.fromkeys(added),
            file_options=self.file_options | given_file_options(options),
        ).with_statuses(_placed(options))

    def with_statuses(self, statuses: Mapping[str, bool]) -> Self:
        placed = set(map(status_key, statuses))
        others = {it: means for it, means in self.statuses.items() if status_key(it) not in placed}
        return replace(self, statuses=others | dict(statuses))

    def _same_horizon(self, given: object) -> str | None:
        horizon = self.horizon if given is None else str(Duration.of_book(given, "horizon"))
        if not self.is_empty and horizon != self.horizon:
            raise ValueError(
                f"the book's horizon is {self.horizon}, and a load cannot change it to {horizon}. "
                f"To judge its loans on another window, pass {option('horizon')} with a figure."
            )
        return horizon


def among(wanted: Iterable[str], names: Iterable[str]) -> list[str]:
    """Those of `wanted` that are in `names`, whatever their letter case and spaces."""
    plain = set(map(plain_name, names))
    return [name for name in wanted if plain_name(name) in plain]


def given_file_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `options` that say how a file is written, checked and fit for JSON."""
    given = {each.name: options[each.name] for each in fields(FileOptions) if each.name in options}
    checked = FileOptions(**given)
    return {name: getattr(checked, name) for name in given}


def _placed(options: Mapping[str, Any]) -> dict[str, bool]:
    positive, negative = (as_names(options.get(name)) for name in ("positive", "negative"))
    if both := [it for it in positive if status_key(it) in map(status_key, negative)]:
        raise ValueError(
            f"{both[0]!r} is in both {option('positive')} and {option('negative')}. Keep it in one."
        )
    return dict.fromkeys(positive, True) | dict.fromkeys(negative, False)
