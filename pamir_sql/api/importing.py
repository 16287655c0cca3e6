"""Scores made elsewhere, stored as a run."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History
from pamir_sql.api.selection import Day
from pamir_sql.datasets import Dataset
from pamir_sql.datasets.score_checks import refuse_backwards, refuse_unripe
from pamir_sql.datasets.score_files import ROLES, ScoreColumn, scored_book, scores_by_id
from pamir_sql.durations import as_day
from pamir_sql.names import as_names
from pamir_sql.protocols.delay import matured
from pamir_sql.protocols.refits import Plan
from pamir_sql.spelling import option
from pamir_sql.storage import records
from pamir_sql.storage.batches import Batch

_KINDS = ("risk", "probability", "points")


class Importing(History):
    def import_scores(
        self,
        source: Any,
        *,
        name: str,
        score: str,
        dataset: str | Dataset,
        kind: Literal["risk", "probability", "points"] | None = None,
        grades: Iterable[str] | None = None,
        trained_until: Day | None = None,
        partial: bool = False,
        tags: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Store the column `score` of a file or frame as a run of the model `name`.

        Args:
            dataset: A name, with the labels in the column `target`; or a `Dataset`, to whose
                rows the scores are matched by `id`, so that they can be compared with runs on it.
            kind: A "risk" ranking, a "probability", or "points" (higher is safer). If it is not
                given, the scores are a risk ranking, and are refused if they rank backwards.
            grades: The rating scale, safest first, if the scores are letter grades.
            trained_until: The last day of the model's development sample. The loans made up to
                then are judged only if a `period` asks for them.
            partial: Let loans go unscored. Every figure then shows its coverage.
            tags: Your own notes on the run.
            options: Those of `Dataset.from_file`, such as `target`, `time` and `id`.
        """
        checks.text("name", name)
        if kind is not None:
            checks.one_of("kind", kind, _KINDS)
        options = {name: value for name, value in options.items() if value is not None}
        scale = _checked_scale(grades)
        if isinstance(dataset, Dataset):
            scores = _matched(source, options, dataset, score, scale, partial=partial)
        elif "target" in options:
            dataset, scores = scored_book(
                source, options, name=dataset, score=score, grades=scale, partial=partial
            )
        else:
            raise ValueError(
                f"pass {option('target')}, the column of labels, or a book to match the scores to"
            )
        if trained_until is not None and dataset.time is None:
            raise ValueError(f"{option('trained_until')} needs a book with {option('time')}")
        refuse_unripe(dataset)
        if kind is None:
            n_final = matured(dataset)
            refuse_backwards(scores.values.head(n_final), pl.Series(dataset.y[:n_final]))
        header = records.RunHeader(
            model=name,
            protocol="import",
            datasets=[dataset.name],
            fleet_size=1,
            score_kind=_checked_kind(scores, kind),
            grades=scores.grades,
            trained_until=None if trained_until is None else as_day(trained_until, "trained_until"),
            is_partial=scores.values.has_nulls(),
            tags=checks.tags(tags),
        )
        batch = Batch(
            records.new_run_id(),
            [
                *records.run(header),
                *records.evaluation(dataset, None, Plan([])),
                records.imported(
                    dataset.name, -scores.values if kind == "points" else scores.values
                ),
                records.result(dataset.name),
                records.status("finished"),
            ],
        )
        with self.store.writing() as connection:
            batch.land(connection)
        return self.results(batch.run_id)


def _checked_scale(grades: Iterable[str] | None) -> list[str] | None:
    if grades is None:
        return None
    scale = [grade.strip() for grade in as_names(grades)]
    if len(scale) < 2 or len(set(scale)) < len(scale):
        raise ValueError(f"grades must list two or more grades, each once; got {scale!r}")
    return scale


def _checked_kind(scores: ScoreColumn, kind: str | None) -> str:
    """What is stored as the run's `score_kind`."""
    values = scores.values
    if not values.count():
        raise ValueError(f"{values.name} holds no score for any loan")
    if scores.grades:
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


def _matched(
    source: Any,
    options: dict[str, Any],
    dataset: Dataset,
    score: str,
    scale: list[str] | None,
    *,
    partial: bool,
) -> ScoreColumn:
    """The score of each of the dataset's rows."""
    if given := [role for role in ROLES if role in options and role != "id"]:
        raise ValueError(f"{dataset.name} is a whole book already: leave out {option(given[0])}")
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
        _refuse(twice, dataset, "more than one score", "keep one for each loan")
    if matched["score"].has_nulls() and not partial:
        way_out = f"score them, or pass {option('partial', True)} to leave them unscored"
        _refuse(matched.filter(pl.col("score").is_null()), dataset, "no score", way_out)
    if n_others := offered.height - matched["is_offered"].count():
        warnings.warn(
            f"Left out {n_others:,} of the scores, whose ids are not in {dataset.name}.",
            stacklevel=3,
        )
    return replace(scores, values=matched["score"].alias(scores.values.name))


def _refuse(rows: pl.DataFrame, dataset: Dataset, problem: str, way_out: str) -> None:
    ids = rows["id"].unique(maintain_order=True)
    raise ValueError(
        f"there is {problem} for {len(ids):,} of the loans of {dataset.name}, such as "
        f"{', '.join(map(repr, ids.head(3)))}: {way_out}"
    )
