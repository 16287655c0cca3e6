"""Scores made elsewhere, stored as a run."""

import warnings
from typing import Any

import polars as pl

from pamir_sql import checks
from pamir_sql.datasets import Dataset
from pamir_sql.datasets.score_files import scored_book, scores_by_id
from pamir_sql.protocols.delay import matured
from pamir_sql.protocols.refits import Plan
from pamir_sql.storage import records
from pamir_sql.storage.batches import Batch
from pamir_sql.storage.store import Store

_BOOK_OPTIONS = ("target", "time", "positive", "negative", "horizon", "outcome_time")


def import_scores(
    store: Store,
    source: Any,
    name: str,
    score: str,
    dataset: Any,
    kind: str,
    options: dict[str, Any],
) -> str:
    """Store the run in one transaction, and give its id."""
    checks.text("name", name)
    checks.one_of("kind", kind, ("risk", "probability", "points"))
    options = {option: value for option, value in options.items() if value is not None}
    if isinstance(dataset, Dataset):
        scores = _matched(source, score, dataset, options)
    elif "target" in options:
        dataset, scores = scored_book(source, score=score, name=dataset, **options)
    else:
        raise ValueError("pass target=, the column of labels, or a Dataset to match the scores to")
    if kind == "probability" and not scores.is_between(0, 1).all():
        raise ValueError(
            f"{score} runs from {scores.min()!r} to {scores.max()!r}, so it is no probability: "
            "pass kind='risk' (higher is riskier) or kind='points' (higher is safer)"
        )
    header = records.RunHeader(name, "import", [dataset.name], fleet_size=1, score_kind=kind)
    batch = Batch(
        records.new_run_id(),
        [
            records.run(header),
            *records.evaluation(dataset, None, Plan([], matured(dataset))),
            records.imported(dataset, -scores if kind == "points" else scores),
            records.result(dataset.name),
            records.status("finished"),
        ],
    )
    with store.writing() as connection:
        batch.land(connection)
    return batch.run_id


def _matched(source: Any, score: str, dataset: Dataset, options: dict[str, Any]) -> pl.Series:
    """The score of each of the dataset's rows."""
    if given := [option for option in _BOOK_OPTIONS if option in options]:
        raise ValueError(f"{dataset.name} has its own labels and dates: leave out {given[0]}=")
    if dataset.id is None or "id" not in options:
        raise ValueError(
            "scores are matched to a Dataset by id: pass id= both here and when making the Dataset"
        )
    offered = scores_by_id(source, score=score, **options)
    matched = dataset.id.to_frame("id").join(offered, on="id", how="left", maintain_order="left")
    if matched.height > len(dataset):
        _refuse(matched.filter(pl.col("id").is_duplicated()), dataset, "more than one score")
    if matched["score"].has_nulls():
        _refuse(matched.filter(pl.col("score").is_null()), dataset, "no score")
    if n_others := offered.height - matched.height:
        warnings.warn(
            f"Left out {n_others:,} of the scores, whose ids are not in {dataset.name}.",
            stacklevel=4,
        )
    return matched["score"]


def _refuse(rows: pl.DataFrame, dataset: Dataset, problem: str) -> None:
    ids = rows["id"].unique(maintain_order=True)
    raise ValueError(
        f"there is {problem} for {len(ids):,} of the loans of {dataset.name}, such as "
        f"{', '.join(map(repr, ids.head(3)))}: each loan needs exactly one"
    )
