"""What counts as a model's scores, and when two sets of them are the same."""

import sys
from typing import Any

import numpy as np

from pamir_sql.errors import ModelError
from pamir_sql.protocols.refits import Positions, Scores

# The float32 roundings of a long sum: a model may add in another order when its batch changes.
_ROUNDING = 64 * float(np.finfo(np.float32).eps)


def checked_scores(returned: Any, rows: Positions) -> Scores:
    """One number for each of `rows`, in an array of our own."""
    n = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
    if returned is None:
        raise ModelError("the model returned None, not its scores")
    values = np.asanyarray(_aligned(returned, rows))
    if values.shape == (n, 2):
        raise ModelError(
            "the model returned two columns: return column 1, as in predict_proba(X)[:, 1]"
        )
    if values.shape not in {(n,), (n, 1)}:
        raise ModelError(f"the model returned scores of shape {values.shape} for {n} rows")
    if values.dtype.kind not in "biufO" or (
        values.dtype.kind == "O" and not all(map(_is_number, values.flat))
    ):
        raise ModelError("the model returned scores that are null or not numbers")
    scores = np.array(values, dtype=np.float64).reshape(n)
    if np.ma.is_masked(values) or np.isnan(scores).any():
        raise ModelError("the model returned NaN or null: every row needs a score")
    return scores


def same_scores(a: Scores, b: Scores) -> bool:
    typical = np.median(np.abs(a[np.isfinite(a)])) if np.isfinite(a).any() else 0.0
    return bool(np.allclose(a, b, rtol=_ROUNDING, atol=_ROUNDING * float(typical)))


def _is_number(value: object) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, str | bytes)


def _aligned(returned: Any, rows: Positions) -> Any:
    """Put a pandas result back in row order, if its index is a reordering of `X_test`'s."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(returned, pandas.Series | pandas.DataFrame):
        return returned
    expected = np.r_[rows]
    index = returned.index
    if index.dtype.kind in "iu" and np.array_equal(np.sort(index), np.sort(expected)):
        return returned.loc[expected]
    return returned
