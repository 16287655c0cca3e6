"""Adding imported scores to a run on a stored book. A score is final."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.datasets.score_checks import refuse_loans
from pamir_sql.datasets.score_form import ScoreForm
from pamir_sql.names import listing
from pamir_sql.spelling import option
from pamir_sql.storage import records
from pamir_sql.storage.batches import Batch
from pamir_sql.storage.record import Record
from pamir_sql.storage.stored_books import StoredBook


@dataclass(frozen=True)
class EarlierImport:
    run_id: str
    evaluation: int
    form: ScoreForm


def earlier_import(
    connection: engine.Connection, book: StoredBook, name: str
) -> EarlierImport | None:
    """The run to which an import called `name` adds."""
    params = {"book": book.book, "name": name}
    found = engine.rows(connection, engine.statement("imports/earlier"), params)
    if not found:
        return None
    run_id, evaluation, form = found[0]
    return EarlierImport(run_id, evaluation, ScoreForm(**json.loads(form)))


def new_scores(
    connection: engine.Connection,
    book: StoredBook,
    earlier: EarlierImport | None,
    offered: pl.DataFrame,
    *,
    partial: bool,
) -> tuple[pl.DataFrame, str | None]:
    """The `pos` and `score` of the `offered` ids and scores that the run lacks, and a warning."""
    params = {"book": book.book, "evaluation": earlier and earlier.evaluation}
    loans = engine.frame(connection, engine.statement("imports/scored_loans"), params)
    matched = loans.join(offered, on="id", how="left")
    if matched.height > loans.height:
        matched = matched.unique()
        rivals = matched.drop_nulls("score").filter(pl.col("pos").is_duplicated())
        refuse_loans(rivals, book.name, "more than one score", "keep one for each loan")
        matched = matched.sort("score", nulls_last=True).unique("pos", keep="first")
    others = offered.drop_nulls("score").join(loans, on="id", how="anti", maintain_order="left")
    examples = listing(map(repr, others["id"].head(3)))
    if not matched["score"].count():
        raise ValueError(
            f"none of the scores is for a loan of {book.name}: their ids are such as {examples}. "
            f"Load these loans first, or check {option('id')}"
        )
    refuse_loans(
        matched.filter(pl.col("score") != pl.col("recorded")),
        book.name,
        "another score already",
        "a score is final, so import new ones under another name",
    )
    if not partial:
        _refuse_gaps(matched, offered["id"], book)
    warning = (
        f"Left out {others.height:,} of the scores, whose ids are not in {book.name}, such as "
        f"{examples}. If they are new loans, load them and import again."
    )
    added = matched.filter(pl.col("recorded").is_null()).select("pos", "score").drop_nulls()
    return added.sort("pos"), warning if others.height else None


def _refuse_gaps(matched: pl.DataFrame, offered_ids: pl.Series, book: StoredBook) -> None:
    """The loans after the last that has a score are not scored yet, unless the file names them."""
    has_score = pl.coalesce("score", "recorded").is_not_null()
    unscored = matched.with_columns(last=pl.col("pos").filter(has_score).max()).filter(~has_score)
    if unscored.height:
        is_due = (pl.col("pos") < pl.col("last")) | pl.col("id").is_in(offered_ids.implode())
        way_out = f"score them, or pass {option('partial', True)} to leave them unscored"
        refuse_loans(unscored.filter(is_due).sort("pos"), book.name, "no score", way_out)


def first_batch(
    header: records.RunHeader, book: StoredBook, scores: pl.DataFrame, form: ScoreForm
) -> Batch:
    place = {"dataset": book.name, "book": book.book, "as_of": book.as_of}
    start = [*records.run(header), Record("import_to_book", place)]
    end = records.status("finished")
    return Batch(records.new_run_id(), [*start, *_scoring(book, scores, form, None), end])


def later_batch(
    earlier: EarlierImport,
    book: StoredBook,
    scores: pl.DataFrame,
    form: ScoreForm,
    tags: Mapping[str, Any] | None,
) -> Batch:
    dated = scores.with_columns(known_from=book.as_of)
    return Batch(earlier.run_id, _scoring(book, dated, form, tags))


def _scoring(
    book: StoredBook, scores: pl.DataFrame, form: ScoreForm, tags: Mapping[str, Any] | None
) -> list[Record]:
    key = {"dataset": book.name}
    remembered = {
        "options": json.dumps(asdict(form)),
        "partial": bool(form.partial),
        "tags": json.dumps(tags) if tags else None,
    }
    return [
        Record("committed", key, scores.with_columns(counts=True, on_arrival=True)),
        Record("import_options", key | remembered),
        records.results(book.name),
    ]
