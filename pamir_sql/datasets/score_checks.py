"""Refusing an import whose figures would be reversed, flattering or ambiguous."""

from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.spelling import option

# Both faults are gross, so an evenly spread sample of a large book shows them.
_ENOUGH_ROWS = 200_000


def refuse_backwards(scores: pl.Series, y: pl.Series) -> None:
    """For scores of no stated kind. Labels that are not final are null."""
    if found := _ask("imports/backwards", pl.DataFrame({"key": 0, "y": y, "score": scores})):
        [(auc,)] = found
        raise ValueError(
            f"{scores.name} ranks backwards: the loans that it scores higher default less often "
            f"(AUC {auc:.2f}). If higher means safer, pass {option('kind', 'points')}; to judge "
            f"it as it is, pass {option('kind', 'risk')}"
        )


def refuse_unripe(dataset: Dataset) -> None:
    """With no horizon every label counts as final, even that of a loan made last week."""
    if dataset.kind != "own" or dataset.wall_time is None or dataset.horizon is not None:
        return
    if found := _ask("imports/youngest", pl.DataFrame({"y": dataset.y, "time": dataset.wall_time})):
        [(since, young_rate, old_rate)] = found
        raise ValueError(
            f"in {dataset.name}, the loans made since {since:%Y-%m-%d} default at "
            f"{young_rate:.1%}, against {old_rate:.1%} for the older half. They have probably had "
            f"no time to default, and would count as repaid. Pass {option('horizon', '12mo')} with "
            f"{option('outcome_time')}, the column that dates each default; or, if every label is "
            f"final, {option('horizon')} with the {option('as_of')} of the export"
        )


def refuse_loans(rows: pl.DataFrame, book: str, problem: str, way_out: str) -> None:
    """Name the ids of these `rows`, if there are any."""
    if rows.height:
        ids = rows["id"].unique(maintain_order=True)
        raise ValueError(
            f"there is {problem} for {len(ids):,} of the loans of {book}, such as "
            f"{', '.join(map(repr, ids.head(3)))}: {way_out}"
        )


def _ask(query: str, rows: pl.DataFrame) -> list[tuple[Any, ...]]:
    with engine.scratch() as connection:
        connection.register("imported", rows.gather_every(rows.height // _ENOUGH_ROWS + 1))
        return engine.rows(connection, engine.statement(query))
