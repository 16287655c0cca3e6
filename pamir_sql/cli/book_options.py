"""The options that describe a user's own file: the arguments of `Dataset.from_file`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import pamir_sql
from pamir_sql.cli.options import as_flag, listed

_Text = str | None
_Texts = list[str] | None


@dataclass(frozen=True)
class RoleOptions:
    """What the columns mean."""

    target: Annotated[_Text, Option(help="The column of labels.")] = None
    positive: Annotated[_Texts, Option(help="A label that means default; repeatable.")] = None
    negative: Annotated[_Texts, Option(help="A label that means repaid; repeatable.")] = None
    time: Annotated[_Text, Option(help="The column that dates each loan.")] = None
    id: Annotated[_Text, Option(help="The column of loan ids.")] = None
    horizon: Annotated[_Text, Option(help="The performance window, such as 12mo.")] = None
    outcome_time: Annotated[_Text, Option(help="The column that dates each default.")] = None
    as_of: Annotated[_Text, Option(metavar="DAY", help="The day of the export.")] = None
    features: Annotated[_Texts, Option(help="The only columns that a model sees: a,b,c.")] = None
    drop: Annotated[_Texts, Option(help="A column that is no feature; repeatable.")] = None
    trust: Annotated[_Texts, Option(help="Suspect features that were known in time.")] = None
    attributes: Annotated[_Texts, Option(help="Columns to store with each loan: a,b,c.")] = None
    exposure: Annotated[_Text, Option(help="The column of amounts lent.")] = None
    loss: Annotated[_Text, Option(help="The column of amounts lost.")] = None

    def given(self) -> dict[str, Any]:
        return _given(self, lists=("features", "trust", "attributes"))


@dataclass(frozen=True)
class FormOptions:
    """How the file is written."""

    encoding: Annotated[_Text, Option(help="The file's encoding, if not UTF-8.")] = None
    separator: Annotated[_Text, Option(help="The separator, if the file leaves it open.")] = None
    decimal: Annotated[_Text, Option(help="The decimal mark, if the file leaves it open.")] = None
    date_format: Annotated[_Text, Option(help="How dates are written, such as %d/%m/%Y.")] = None
    sheet: Annotated[_Text, Option(help="The sheet of a workbook.")] = None
    columns: Annotated[_Texts, Option(help="The columns' names, if there is no header.")] = None
    text: Annotated[_Texts, Option(help="A column to keep as text; repeatable.")] = None
    missing: Annotated[_Texts, Option(help="A value that means missing; repeatable.")] = None

    def given(self) -> dict[str, Any]:
        return _given(self, lists=("columns",))


def _given(options: RoleOptions | FormOptions, lists: tuple[str, ...]) -> dict[str, Any]:
    return {
        name: listed(value) if name in lists else value
        for name, value in asdict(options).items()
        if value is not None
    }


@dataclass(frozen=True)
class OwnFile:
    file: Annotated[Path | None, Option(help="Your loan book: a file, folder or glob.")] = None
    dataset: Annotated[
        _Text,
        Option(
            "--dataset",
            "--book",
            help="The book's name, or a stored book to take the options from.",
        ),
    ] = None

    def read(
        self, roles: RoleOptions, form: FormOptions, warehouse: str | None
    ) -> "pamir_sql.Dataset | None":
        options = roles.given() | form.given()
        if self.file is None:
            if self.dataset:
                raise ValueError(
                    f"pass --file with an export of {self.dataset!r}: a model needs features, "
                    "which the warehouse does not keep"
                )
            if options:
                raise ValueError(
                    f"{as_flag(next(iter(options)), None)} describes a --file; pass one"
                )
            return None
        if roles.target is None and self.dataset:
            return pamir_sql.Warehouse(warehouse).dataset(self.file, book=self.dataset, **options)
        if roles.target is None:
            raise ValueError("--file needs --target, the column of labels, or a stored --book")
        return pamir_sql.Dataset.from_file(self.file, name=self.dataset, **options)
