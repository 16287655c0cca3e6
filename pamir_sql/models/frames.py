"""The features as a model asked for them, such that nothing it writes reaches a later refit."""

from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from pamir_sql.models.categories import MISSING, Category
from pamir_sql.protocols.refits import Positions

if TYPE_CHECKING:
    import pandas as pd

Select = Callable[[Positions, list[Category]], Any]


def _as_pandas(features: pl.DataFrame) -> Select:
    import pandas as pd

    table = _read_only_pandas(features)

    def select(rows: Positions, categories: list[Category]) -> pd.DataFrame:
        frame = table.iloc[rows]
        for category in categories:
            dtype = pd.CategoricalDtype(
                pd.Index(category.levels.to_pandas()).rename(None), category.is_ordered
            )
            frame[category.levels.name] = pd.Categorical.from_codes(
                category.codes(rows), dtype=dtype
            )
        return frame

    return select


def _as_polars(features: pl.DataFrame) -> Select:
    def as_enum(category: Category, rows: Positions) -> pl.Series:
        levels = category.levels
        if levels.dtype == pl.String:  # Polars has no categories of numbers.
            levels = levels.cast(pl.Enum(levels))
        return levels.gather(pl.Series(category.codes(rows)).replace(MISSING, None))

    return lambda rows, categories: features[rows].with_columns(
        as_enum(category, rows) for category in categories
    )


def _as_numpy(features: pl.DataFrame) -> Select:
    """An array has no categories, so they stay text."""
    table = _read_only_pandas(features.cast({pl.Boolean: pl.Float64})).to_numpy()
    return lambda rows, categories: table[rows].copy()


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
            values = np.stack([column.to_numpy() for column in block])
            values.flags.writeable = False
            blocks.append(pd.DataFrame(values.T, columns=block.columns, copy=False))
        else:
            blocks.append(block.to_pandas())
    return pd.concat(blocks, axis="columns")
