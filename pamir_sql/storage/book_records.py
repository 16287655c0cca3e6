"""A dataset's loans as the records that store them."""

from typing import Any

import numpy as np
import polars as pl

from pamir_sql.datasets import Dataset
from pamir_sql.storage.record import Record


def book(dataset: Dataset) -> list[Record]:
    """A book of one load. The records change nothing if an earlier run has brought these loans."""
    key = {"loans_key": dataset.loans_key}
    totals = {
        "as_of": dataset.as_of and dataset.as_of.isoformat(),
        "clock": dataset.clock and dataset.clock.isoformat(),
        "n_loans": len(dataset),
        "n_defaults": int(np.count_nonzero(dataset.y)),
        "n_left_out": dataset.n_left_out,
    }
    return [
        Record("book", key | _description(dataset), _loans(dataset)),
        *(
            Record("attribute", key | {"attribute": place}, _values(column))
            for place, column in enumerate(dataset.attributes, start=1)
        ),
        Record("first_load", key | totals),
    ]


def _description(dataset: Dataset) -> dict[str, Any]:
    return {
        "name": dataset.name,
        "horizon": dataset.horizon and str(dataset.horizon),
        "has_default_times": dataset.default_time is not None,
        "has_exposure": dataset.exposure is not None,
        "has_loss": dataset.loss is not None,
        "attributes": [
            {"name": column.name, "is_number": column.dtype.is_numeric()}
            for column in dataset.attributes
        ],
    }


def _loans(dataset: Dataset) -> pl.DataFrame:
    columns = {
        "pos": np.arange(len(dataset), dtype=np.int32),
        "id": dataset.id,
        "time": dataset.wall_time,
        "default_time": dataset.default_time,
        "y": dataset.y if dataset.default_time is None else None,
        "exposure": dataset.exposure,
        "loss": dataset.loss,
    }
    return pl.DataFrame({name: values for name, values in columns.items() if values is not None})


def _values(attribute: pl.Series) -> pl.DataFrame:
    kind = "number" if attribute.dtype.is_numeric() else "text"
    return attribute.to_frame(kind).with_row_index("pos").drop_nulls()
