"""Scores made elsewhere, stored as a run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History
from pamir_sql.api.selection import Day
from pamir_sql.datasets import Dataset
from pamir_sql.datasets.export_form import ExportForm
from pamir_sql.datasets.score_checks import refuse_backwards, refuse_unripe
from pamir_sql.datasets.score_files import (
    OPTIONS,
    ROLES,
    matched_scores,
    scored_book,
)
from pamir_sql.datasets.score_form import ScoreForm, read_offered
from pamir_sql.durations import as_day
from pamir_sql.errors import warn
from pamir_sql.names import as_names
from pamir_sql.protocols.delay import matured
from pamir_sql.protocols.refits import Plan
from pamir_sql.spelling import option
from pamir_sql.storage import book_imports, records, stored_books
from pamir_sql.storage.batches import Batch
from pamir_sql.storage.stored_books import StoredBook

_KINDS = ("risk", "probability", "points")


class Importing(History):
    def import_scores(
        self,
        source: Any,
        *,
        name: str,
        score: str | None = None,
        dataset: str | Dataset,
        kind: Literal["risk", "probability", "points"] | None = None,
        grades: Iterable[str] | None = None,
        trained_until: Day | None = None,
        partial: bool | None = None,
        tags: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Store the column `score` of a file or frame as a run of the model `name`.

        On a stored book, a later import of the same `name` adds to that run, and needs no option
        but `dataset`.

        Args:
            dataset: The name of a stored book, or a `Dataset`: the scores are matched to its loans
                by `id`, and can be compared with its runs. Or any other name, with the labels in
                the column `target`.
            kind: A "risk" ranking, a "probability", or "points" (higher is safer). If it is not
                given, the scores are a risk ranking, and are refused if they rank backwards. The
                first import to a stored book must give it.
            grades: The rating scale, safest first, if the scores are letter grades.
            trained_until: The last day of the model's development sample. The loans made up to
                then are judged only if a `period` asks for them.
            partial: Let loans go unscored. Every figure then shows its coverage.
            tags: Your own notes on the run.
            options: Those of `Dataset.from_file`, such as `target`, `time` and `id`.
        """
        checks.text("name", name)
        checks.known_options("import_scores", options, OPTIONS)
        options = {name: value for name, value in options.items() if value is not None}
        last_day = None if trained_until is None else as_day(trained_until, "trained_until")
        form = ScoreForm.of(
            options,
            score=score,
            kind=None if kind is None else checks.one_of("kind", kind, _KINDS),
            grades=_checked_scale(grades),
            trained_until=last_day and last_day.isoformat(),
            partial=None if partial is None else checks.flag("partial", partial),
        )
        tags = checks.tags(tags)
        if isinstance(dataset, Dataset):
            _refuse_roles(options, dataset.name)
            book = None if dataset.id is None else stored_books.look_up(self.store, dataset.name)
        else:
            book = stored_books.look_up(self.store, checks.text("a dataset's name", dataset))
        if book:
            _refuse_roles(options, book.name)
            return self.results(self._import_to_book(source, name, book, form, tags))
        batch = _whole_import(source, name, dataset, form, options, tags)
        with self.store.writing() as connection:
            batch.land(connection)
        return self.results(batch.run_id)

    def _import_to_book(
        self,
        source: Any,
        name: str,
        book: StoredBook,
        given: ScoreForm,
        tags: Mapping[str, Any] | None,
    ) -> str:
        with self.store.reading() as connection:
            earlier = book_imports.earlier_import(connection, book, name)
        remembered = earlier.form if earlier else ScoreForm.like(ExportForm(**book.options))
        form = remembered.updated(given)
        if earlier:  # before the scores are read as what they are not
            earlier.form.refuse_change(form, name)
        offered, form, score_kind = read_offered(source, form, book.name)

        with self.store.writing(create=False) as connection:
            # Both may have changed while the file was read.
            latest = stored_books.find(connection, book.name)
            if latest is None:
                raise ValueError(f"{book.name} was deleted while its scores were read")
            if earlier := book_imports.earlier_import(connection, latest, name):
                earlier.form.refuse_change(form, name)
            scores, warning = book_imports.new_scores(
                connection, latest, earlier, offered, partial=bool(form.partial)
            )
            if earlier:
                batch = book_imports.later_batch(earlier, latest, scores, form, tags)
            else:
                header = _header(name, book.name, form, score_kind, tags)
                batch = book_imports.first_batch(header, latest, scores, form)
            batch.land(connection)
        if warning:
            warn(warning)
        return batch.run_id


def _whole_import(
    source: Any,
    name: str,
    dataset: str | Dataset,
    form: ScoreForm,
    options: dict[str, Any],
    tags: Mapping[str, Any] | None,
) -> Batch:
    """A run that is complete in one import, on a book that is not stored by name."""
    partial = bool(form.partial)
    if isinstance(dataset, Dataset):
        scores = matched_scores(source, options, dataset, form.column, form.grades, partial=partial)
    elif "target" in options:
        dataset, scores = scored_book(
            source,
            options,
            name=dataset,
            score=form.column,
            grades=form.grades,
            partial=partial,
        )
    else:
        raise ValueError(
            f"there is no stored book {dataset!r}: pass {option('target')}, the column of labels, "
            f"or {option('dataset')}, the book to match the scores to"
        )
    if form.trained_until is not None and dataset.time is None:
        raise ValueError(f"{option('trained_until')} needs a book with {option('time')}")
    refuse_unripe(dataset)
    if form.kind is None:
        n_final = matured(dataset)
        refuse_backwards(scores.values.head(n_final), pl.Series(dataset.y[:n_final]))
    form = replace(form, grades=scores.grades, partial=scores.values.has_nulls())
    header = _header(name, dataset.name, form, scores.checked_kind(form.kind), tags)
    return Batch(
        records.new_run_id(),
        [
            *records.run(header),
            *records.evaluation(dataset, None, Plan([])),
            records.imported(dataset.name, scores.as_risk(form.kind)),
            records.results(dataset.name),
            records.status("finished"),
        ],
    )


def _header(
    name: str, dataset: str, form: ScoreForm, score_kind: str, tags: Mapping[str, Any] | None
) -> records.RunHeader:
    return records.RunHeader(
        model=name,
        protocol="import",
        datasets=[dataset],
        fleet_size=1,
        score_kind=score_kind,
        grades=form.grades,
        trained_until=as_day(form.trained_until, "trained_until") if form.trained_until else None,
        is_partial=bool(form.partial),
        tags=tags,
    )


def _refuse_roles(options: Mapping[str, Any], book: str) -> None:
    if given := [role for role in ROLES if role in options and role != "id"]:
        raise ValueError(f"{book} is a whole book already: leave out {option(given[0])}")


def _checked_scale(grades: Iterable[str] | None) -> list[str] | None:
    if grades is None:
        return None
    scale = [grade.strip() for grade in as_names(grades)]
    if len(scale) < 2 or len(set(scale)) < len(scale):
        raise ValueError(f"grades must list two or more grades, each once; got {scale!r}")
    return scale
