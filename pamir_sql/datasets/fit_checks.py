"""What makes an own book unsafe to fit on. Reading a book and importing scores check none of it."""

import polars as pl

from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.leaks import leaking
from pamir_sql.spelling import option


def check_fit(dataset: Dataset, *, as_stream: bool) -> None:
    """Raise a `ValueError` if a model fitted on `dataset` would get a false figure."""
    if dataset.kind != "own":
        return
    features = [column for column in dataset.X if column.name not in dataset.trusted]
    if suspects := list(leaking(features, pl.Series(dataset.y))):
        raise ValueError(
            f"{dataset.name} has features that were probably recorded after the loan was made. "
            f"Leave them out with {option('drop', suspects)}, or clear them with {option('trust')}."
        )
