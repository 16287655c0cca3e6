"""What a run on a stored book remembers of its imports, so that the next one needs no options."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from pamir_sql.datasets.export_form import ExportForm, given_file_options
from pamir_sql.spelling import option

# These describe one file. The other file options say how a lender writes any.
OF_ONE_FILE = ("sheet", "columns", "text")
# Another value of one of these would change what the earlier scores mean.
_FINAL = ("kind", "grades", "trained_until")


@dataclass(frozen=True, kw_only=True)
class ScoreForm:
    """Plain data, stored as JSON. None stands for an option that was not given."""

    score: str | None = None
    id: str | None = None
    kind: str | None = None
    grades: list[str] | None = None
    trained_until: str | None = None
    partial: bool | None = None
    file_options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def like(cls, exports: ExportForm) -> Self:
        """Until an import says otherwise, scores are written like the book's exports."""
        shared = {name: it for name, it in exports.file_options.items() if name not in OF_ONE_FILE}
        return cls(id=exports.columns["id"], file_options=shared)

    @classmethod
    def of(cls, options: Mapping[str, Any], **facts: Any) -> Self:
        return cls(id=options.get("id"), file_options=given_file_options(options), **facts)

    def updated(self, given: Self) -> Self:
        stated = {name: value for name, value in asdict(given).items() if value is not None}
        return replace(self, **stated | {"file_options": self.file_options | given.file_options})

    def refuse_change(self, later: Self, run: str) -> None:
        for name in _FINAL:
            first, now = getattr(self, name), getattr(later, name)
            if first != now:
                began = (
                    f"without {option(name)}" if first is None else f"with {option(name, first)}"
                )
                raise ValueError(
                    f"{run} was first imported {began}, and cannot go on with "
                    f"{option(name, now)}. Import under another name, or delete that run."
                )
