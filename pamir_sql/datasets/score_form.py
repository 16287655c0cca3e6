"""An import's options. A run on a stored book remembers them for its next import."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import polars as pl

from pamir_sql.datasets.export_form import ExportForm, given_file_options
from pamir_sql.datasets.export_tables import options_for
from pamir_sql.datasets.score_files import scores_by_id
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

    @property
    def column(self) -> str:
        if self.score is None:
            raise ValueError(f"pass {option('score')}, the column of scores")
        return self.score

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


def read_offered(source: Any, form: ScoreForm, book: str) -> tuple[pl.DataFrame, ScoreForm, str]:
    """The ids and the scores as they are stored, the form with their grades, and their kind."""
    options = options_for(source, form.file_options) | {"id": form.id}
    ids, scores = scores_by_id(source, options, score=form.column, grades=form.grades)
    if form.kind is None and not scores.grades:
        raise ValueError(
            f"the first import to {book} must say what its scores are: "
            f"{option('kind', 'probability')}, {option('kind', 'risk')} (higher is riskier) or "
            f"{option('kind', 'points')} (higher is safer)"
        )
    score_kind = scores.checked_kind(form.kind)
    offered = pl.DataFrame({"id": ids, "score": scores.as_risk(form.kind)})
    return offered, replace(form, grades=scores.grades, kind=form.kind or "risk"), score_kind
