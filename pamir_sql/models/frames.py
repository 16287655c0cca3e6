"""The features as a model asked for them, such that nothing it writes reaches a later refit."""

from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import polars as pl

from pamir_sql.protocols.refits import Positions

if TYPE_CHECKING:
    import pandas as pd

Select = Callable[[Positions], Any]


def _as_pandas(features: pl.DataFrame) -> Select:
    table = _read_only_pandas(features)
    return lambda rows: table.iloc[rows]


def _as_polars(features: pl.DataFrame) -> Select:
    return lambda rows: features[rows]


def _as_numpy(features: pl.DataFrame) -> Select:
    table = _read_only_pandas(features.cast({pl.Boolean: pl.Float64})).to_numpy()
    return lambda rows: table[rows].copy()


FRAMES: dict[str, Callable[[pl.DataFrame], Select]] = {
    "pandas": _as_pandas,
    "polars": _as_polars,
    "numpy": _as_numpy,
}


def _read_only_pandas(features: pl.DataFrame) -> "pd.DataFrame":
    """Copy-on-write guards against pandas' own writes. Locked memory guards against the rest:
    scikit-learn with `copy=False` writes straight into a frame's array where it can.
    """
    import pandas as pd

    # A flag with gaps would become a column of Python objects.
    features = features.with_columns(
        column.cast(pl.Float64)
        for column in features
        if column.dtype == pl.Boolean and column.has_nulls()
    )
    blocks = [pd.DataFrame(index=pd.RangeIndex(features.height))]
    for (dtype, _), columns in groupby(features, lambda column: (column.dtype, column.has_nulls())):
        block = pl.DataFrame(list(columns))
        if dtype.is_numeric() or dtype == pl.Boolean:
            values = block.to_numpy().copy(order="F")
            values.flags.writeable = False
            blocks.append(pd.DataFrame(values, columns=block.columns, copy=False))
        else:
            blocks.append(block.to_pandas())
    return pd.concat(blocks, axis="columns")
