"""Reading scores that were made elsewhere."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import polars as pl

from pamir_sql import checks
from pamir_sql.datasets.attributes import read_numbers
from pamir_sql.datasets.book import read_book
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.ids import normalise_ids
from pamir_sql.datasets.roles import Roles
from pamir_sql.datasets.score_checks import refuse_loans
from pamir_sql.names import listing
from pamir_sql.spelling import option
from pamir_sql.tables.cells import as_text
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request, Table

ROLES = [role.name for role in fields(Roles)]
OPTIONS = [*ROLES, *(each.name for each in fields(FileOptions))]


@dataclass(frozen=True)
class ScoreColumn:
    """A column as Float64, with null for no score. Letter `grades` count from 1, the safest."""

    values: pl.Series
    grades: list[str] | None

    def as_risk(self, kind: str | None) -> pl.Series:
        """The values as they are stored, with the higher one the riskier."""
        return -self.values if kind == "points" else self.values

    def checked_kind(self, kind: str | None) -> str:
        """What is stored as the run's `score_kind`."""
        values = self.values
        if not values.count():
            raise ValueError(f"{values.name} holds no score for any loan")
        if self.grades:
            if kind not in (None, "risk"):
                raise ValueError(f"grades go safest first: leave out {option('kind', kind)}")
            return "grade"
        if kind == "probability" and not values.is_between(0, 1).all():
            raise ValueError(
                f"{values.name} runs from {values.min()!r} to {values.max()!r}, so it is no "
                f"probability: pass {option('kind', 'risk')} (higher is riskier) or "
                f"{option('kind', 'points')} (higher is safer)"
            )
        return kind or "risk"


def scored_book(
    source: Any,
    options: Mapping[str, Any],
    *,
    name: str,
    score: str,
    grades: Sequence[str] | None = None,
    partial: bool = False,
) -> tuple[Dataset, ScoreColumn]:
    """A book with no features, and the score of each of its rows.

    `options` are those of `Dataset.from_file`, so rows are labelled, left out and sorted in the
    same way. A row with no score is an error, unless the import is `partial`.
    """
    checks.text("a dataset's name", name)
    roles = Roles(**{role: value for role, value in options.items() if role in ROLES})
    book = read_book(source, roles, _file_options(options), only=[score])
    scores = _score_column(book.table, score, grades)
    if not partial:
        way_out = f"Score it, or pass {option('partial', True)} to leave such loans unscored."
        book.table.refuse(scores.values, scores.values.is_null(), "has no score", way_out)
    return Dataset(name, **book.parts), scores


def scores_by_id(
    source: Any, options: Mapping[str, Any], *, score: str, grades: Sequence[str] | None = None
) -> tuple[pl.Series, ScoreColumn]:
    """Each row's `id`, spelt like `Dataset.id`, and its score, in the source's order.

    Nulls and repeats are left in: they matter only for the loans that the scores are matched to.
    """
    id = options["id"]
    request = Request([score, id], others=False, verbatim=[id], options=_file_options(options))
    table = open_table(source, request)
    return normalise_ids(table[id]), _score_column(table, score, grades)


def matched_scores(
    source: Any,
    options: dict[str, Any],
    dataset: Dataset,
    score: str,
    scale: list[str] | None,
    *,
    partial: bool,
) -> ScoreColumn:
    """The score of each of the dataset's rows."""
    if dataset.id is None or "id" not in options:
        raise ValueError(
            f"scores are matched to a book by id: pass {option('id')} both for the scores and "
            "for the book"
        )
    ids, scores = scores_by_id(source, options, score=score, grades=scale)
    offered = pl.DataFrame({"id": ids, "score": scores.values, "is_offered": True})
    matched = dataset.id.to_frame("id").join(offered, on="id", how="left", maintain_order="left")
    if matched.height > len(dataset):
        twice = matched.filter(pl.col("id").is_duplicated())
        refuse_loans(twice, dataset.name, "more than one score", "keep one for each loan")
    if matched["score"].has_nulls() and not partial:
        way_out = f"score them, or pass {option('partial', True)} to leave them unscored"
        refuse_loans(matched.filter(pl.col("score").is_null()), dataset.name, "no score", way_out)
    if n_others := offered.height - matched["is_offered"].count():
        warnings.warn(
            f"Left out {n_others:,} of the scores, whose ids are not in {dataset.name}.",
            stacklevel=4,
        )
    return replace(scores, values=matched["score"].alias(scores.values.name))


def _file_options(options: Mapping[str, Any]) -> FileOptions:
    return FileOptions(**{name: value for name, value in options.items() if name not in ROLES})


def _score_column(table: Table, name: str, grades: Sequence[str] | None) -> ScoreColumn:
    cells = table[name]
    if scale := grades or table.categories.get(cells.name):
        return ScoreColumn(_places_on_scale(cells, table, scale), list(scale))
    return ScoreColumn(read_numbers(table, name), None)


def _places_on_scale(cells: pl.Series, table: Table, scale: Sequence[str]) -> pl.Series:
    # A grade may be spelt like a missing value, such as "NA".
    text = as_text(cells).str.strip_chars()
    text = text.zip_with(text.is_in(scale).fill_null(False), table.tidy(text))
    places = {grade: float(place) for place, grade in enumerate(scale, start=1)}
    values = text.replace_strict(places, default=None, return_dtype=pl.Float64)
    table.refuse(
        text,
        values.is_null() & text.is_not_null(),
        "is not one of the grades",
        f"They are {listing(map(repr, scale))}: add it to {option('grades')}, safest first.",
    )
    return values
