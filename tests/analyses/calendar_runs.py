"""A model whose scores give away its training set, and a run's scores as plain tables."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from scipy import special

_NOT_REPLAYED = ("run_id", "model", "row_independent")


def telling(X_train, y_train, X_test):
    """Probabilities with ties, which any other training row or label would rank otherwise."""
    seen = (X_train["x"].to_numpy() * (1 + y_train)).sum()
    x = X_test["x"].to_numpy()
    return special.expit(x + np.sin(7 * x + 100 * round(seen, 6))).round(2)


def assert_same_results(replayed, fresh):
    shared = [name for name in fresh.columns if name not in _NOT_REPLAYED]
    assert_frame_equal(replayed.select(shared), fresh.select(shared), rel_tol=0, abs_tol=1e-12)


def on_common_loans(warehouse, run_ids):
    """The loans that all of the runs judge, with each one's arrival score under its run_id."""
    query = "select pos, y, score from arrival_scores where run_id = ? and resolved"
    tables = [warehouse.sql(query, [run_id]).rename({"score": run_id}) for run_id in run_ids]
    return pl.concat(tables, how="align_inner").with_columns(weight=1.0)
