"""Reading scores that were made elsewhere."""

from dataclasses import fields
from typing import Any

import polars as pl

from pamir_sql import checks
from pamir_sql.datasets.book import Roles, read_book
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.ids import normalise_ids
from pamir_sql.tables.cells import with_nulls
from pamir_sql.tables.numerals import parse_numbers
from pamir_sql.tables.sources import open_table
from pamir_sql.tables.table import FileOptions, Request, Table


def scored_book(source: Any, *, score: str, name: str, **options: Any) -> tuple[Dataset, pl.Series]:
    """A book with no features, and the Float64 `score` of each of its rows.

    `options` are those of `Dataset.from_file` but `drop`, so rows are labelled, left out and
    sorted in the same way. A row of the book with no score is an error.
    """
    checks.text("a dataset's name", name)
    roles = {field.name: options.pop(field.name, None) for field in fields(Roles)}
    book = read_book(source, Roles(**roles), FileOptions(**options), only=[score])
    scores = _scores(book.table, score)
    book.table.refuse(scores, scores.is_null(), "has no score", "Score it, or remove the row.")
    return Dataset(name, **book.parts), scores


def scores_by_id(source: Any, *, score: str, id: str, **options: Any) -> pl.DataFrame:
    """The columns `id`, spelt like `Dataset.id`, and `score`, as Float64, in the source's order.

    `options` are the file options of `Dataset.from_file`. Nulls and repeats are left in, since
    they matter only for the ids of the book that the scores are matched to.
    """
    request = Request([score, id], others=False, verbatim=[id], options=FileOptions(**options))
    table = open_table(source, request)
    return pl.DataFrame({"id": normalise_ids(table[id]), "score": _scores(table, score)})


def _scores(table: Table, name: str) -> pl.Series:
    cells = table[name]
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        cells = parse_numbers(cells, table)
    return with_nulls(cells.cast(pl.Float64), table)
