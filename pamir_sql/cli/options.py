"""Options that several commands share."""

import inspect
import shlex
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import pamir_sql

if TYPE_CHECKING:
    from pamir_sql import Dataset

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

_Text = str | None
_Texts = list[str] | None


@dataclass(frozen=True)
class BookOptions:
    """How to read a user's own file: the arguments of `Dataset.from_file`."""

    file: Annotated[Path | None, Option(help="Your loan book: CSV, TSV, Parquet or xlsx.")] = None
    dataset: Annotated[_Text, Option(help="The book's name. Default: the file's.")] = None
    target: Annotated[_Text, Option(help="The column of labels.")] = None
    positive: Annotated[_Texts, Option(help="A label that means default; repeatable.")] = None
    negative: Annotated[_Texts, Option(help="A label that means repaid; repeatable.")] = None
    time: Annotated[_Text, Option(help="The column that dates each loan.")] = None
    id: Annotated[_Text, Option(help="The column of loan ids.")] = None
    drop: Annotated[_Texts, Option(help="A column that is no feature; repeatable.")] = None
    horizon: Annotated[_Text, Option(help="The performance window, such as 12mo.")] = None
    outcome_time: Annotated[_Text, Option(help="The column that dates each default.")] = None
    encoding: Annotated[_Text, Option(help="The file's encoding, if not UTF-8.")] = None
    separator: Annotated[_Text, Option(help="The separator, if the file leaves it open.")] = None
    decimal: Annotated[_Text, Option(help="The decimal mark, if the file leaves it open.")] = None
    date_format: Annotated[_Text, Option(help="How dates are written, such as %d/%m/%Y.")] = None
    sheet: Annotated[_Text, Option(help="The sheet of a workbook.")] = None
    text: Annotated[_Texts, Option(help="A column to keep as text; repeatable.")] = None
    missing: Annotated[_Texts, Option(help="A value that means missing; repeatable.")] = None

    def given(self) -> dict[str, Any]:
        """The options that were given, besides the file and its name."""
        options = {name: value for name, value in asdict(self).items() if value is not None}
        return {name: value for name, value in options.items() if name not in {"file", "dataset"}}

    def read(self) -> "Dataset | None":
        if self.file is None:
            if stray := [*self.given(), *(["dataset"] if self.dataset else [])]:
                raise ValueError(f"--{stray[0].replace('_', '-')} describes a --file; pass one")
            return None
        if self.target is None:
            raise ValueError("--file needs --target, the column of labels")
        return pamir_sql.Dataset.from_file(self.file, name=self.dataset, **self.given())


def as_flag(name: str, value: object) -> str:
    """An option of the API as it is typed here."""
    if name == "resume" and isinstance(value, str):
        name = "resume_run"
    flag = f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return flag
    values = value if isinstance(value, list | tuple) else [value]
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
