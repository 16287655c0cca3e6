"""Options that several commands share."""

import inspect
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Argument, Option

WarehousePath = Annotated[
    str | None,
    Option(
        "--warehouse",
        metavar="PATH",
        help="The DuckDB file. Default: $PAMIR_SQL_WAREHOUSE, else warehouse/pamir.duckdb.",
    ),
]
Format = Annotated[Literal["table", "csv", "json"], Option("--format", help="How to print rows.")]
Run = Annotated[str, Argument(help="A run_id, or a model's name for its latest finished run.")]

Alpha = Annotated[float, Option(help="The level of the tests and intervals.")]
AcrossSettings = Annotated[
    bool, Option("--across-settings", help="The runs' settings differ, and that is the point.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Tags = Annotated[
    list[str] | None, Option("--tag", metavar="NAME=VALUE", help="A note on the run; repeatable.")
]


@dataclass(frozen=True)
class SelectionOptions:
    """Which loans a figure is about."""

    by: Annotated[
        list[str] | None, Option(help="An attribute, or several: one result for each value.")
    ] = None
    period: Annotated[
        str | None, Option(metavar="FIRST,LAST", help="Only the loans made on these days.")
    ] = None
    as_of: Annotated[str | None, Option(metavar="DAY", help="Only what was known then.")] = None
    horizon: Annotated[str | None, Option(help="Another performance window, such as 3mo.")] = None
    weighted: Annotated[bool, Option("--weighted", help="Weigh each loan by its exposure.")] = False
    mode: Annotated[
        Literal["refresh", "arrival"] | None,
        Option(help="arrival judges a refresh run's arrival scores."),
    ] = None

    def segments_among(self, columns: list[str]) -> list[str]:
        """The columns that hold the attributes of `by`. One named like a figure has a suffix."""
        return [f"{name}_1" if f"{name}_1" in columns else name for name in listed(self.by) or ()]

    def keywords(self) -> dict[str, Any]:
        return asdict(self) | {"by": listed(self.by), "period": as_days(self.period)}


def listed(values: list[str] | None) -> list[str] | None:
    """The values of an option that may be repeated, or have commas between them."""
    return [part.strip() for value in values for part in value.split(",")] if values else None


def as_days(period: str | None) -> tuple[str | None, ...] | None:
    """FIRST,LAST, of which either may be left out."""
    return None if period is None else tuple(day.strip() or None for day in period.split(","))


def as_tags(tags: list[str] | None) -> dict[str, str] | None:
    if bad := [tag for tag in tags or () if "=" not in tag]:
        raise ValueError(f"--tag takes NAME=VALUE; got {bad[0]}")
    return dict(tag.split("=", 1) for tag in tags) if tags else None


def number_or_text(value: str) -> float | str:
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return value


def as_flag(name: str, value: object) -> str:
    """An option of the API as it is typed here."""
    if name == "resume" and isinstance(value, str):
        name = "resume_run"
    flag = f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return flag
    if isinstance(value, tuple):
        value = ",".join(map(str, value))
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of the command itself."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def grouped(**values: Any) -> None:
        built = {
            name: group(**{field: values.pop(field) for field in fields[name]})
            for name, group in groups.items()
        }
        command(**values, **built)

    flat = [
        each.replace(kind=each.KEYWORD_ONLY)
        for parameter in parameters
        for each in (fields[parameter.name].values() if parameter.name in groups else [parameter])
    ]
    grouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    grouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return grouped
