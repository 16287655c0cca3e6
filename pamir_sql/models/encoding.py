"""Features as numbers, with text coded from the training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from pamir_sql.protocols.refits import Positions

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

# One row per feature, so that each feature is contiguous.
Matrix = NDArray[np.float64]

_MISSING, _UNSEEN = -1.0, -2.0


@dataclass(frozen=True)
class Encoded:
    """A table factorised once. Its text codes know every level, so each refit remaps them."""

    numbers: Matrix
    codes: dict[int, NDArray[np.intp]]
    gappy: list[int]

    @classmethod
    def of(cls, features: "pl.DataFrame") -> Self:
        import polars as pl

        numbers = np.zeros((features.width, features.height))
        codes = {}
        for place, column in enumerate(features):
            if column.dtype.is_numeric() or column.dtype == pl.Boolean:
                numbers[place] = column.cast(pl.Float64).to_numpy()
            else:
                ranks = column.cast(pl.String).rank("dense").fill_null(0)
                codes[place] = ranks.to_numpy().astype(np.intp)
        gaps = ~np.isfinite(numbers)
        numbers[gaps] = np.nan
        return cls(numbers, codes, np.flatnonzero(gaps.any(axis=1)).tolist())

    def fitted_on(self, train: Positions) -> Callable[[Positions], Matrix]:
        """Give any rows as a new matrix, text ranked among the training rows' distinct values."""
        ranks = {}
        for place, codes in self.codes.items():
            seen = np.bincount(codes[train], minlength=codes.max() + 1)[1:] > 0
            ranks[place] = np.append(_MISSING, np.where(seen, np.cumsum(seen) - 1.0, _UNSEEN))

        def encode(rows: Positions) -> Matrix:
            matrix = self.numbers[:, rows].copy()
            for place, codes in self.codes.items():
                matrix[place] = ranks[place][codes[rows]]
            return matrix

        return encode


def stacked(X_train: Any, X_test: Any) -> tuple[Encoded, Positions, Positions]:
    """Two pandas, polars or NumPy tables as one, with the rows of each."""
    import polars as pl

    if isinstance(X_train, np.ndarray):
        import pandas as pd

        both = pl.DataFrame(pd.DataFrame(np.vstack([X_train, X_test])).infer_objects())
    else:
        both = pl.concat([pl.DataFrame(X_train), pl.DataFrame(X_test)], how="vertical_relaxed")
    return Encoded.of(both), slice(0, len(X_train)), slice(len(X_train), both.height)


def encode_features(
    X_train: "pd.DataFrame", X_test: "pd.DataFrame"
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """Both frames as floats, coded as the baselines code them.

    Text becomes its rank among the training rows' sorted values: -1 if missing, -2 if unseen.
    """
    import pandas as pd

    table, train, test = stacked(X_train, X_test)
    encode = table.fitted_on(train)
    return (
        pd.DataFrame(encode(train).T, X_train.index, X_train.columns),
        pd.DataFrame(encode(test).T, X_test.index, X_test.columns),
    )
