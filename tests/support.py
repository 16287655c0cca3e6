"""Small books, cheap models, and the protocols written naively."""

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from pamir_sql import Dataset

EIGHT_TABLES = [
    *("taiwan", "laotse", "lc_small", "sba"),
    *("conorsully", "south_german", "poland_1yr", "poland_5yr"),
]
# What the columns of `demo_export` mean.
DEMO_ROLES = {
    "id": "loan",
    "time": "opened",
    "target": "status",
    "positive": "Charged Off",
    "outcome_time": "defaulted",
    "horizon": "12mo",
}


def book(n=400, *, seed=0, name="book", y=None, kind="demo"):
    """`x` carries the signal, and `row` lets a model tell which rows it was handed."""
    rng = np.random.default_rng(seed)
    y = np.asarray(rng.random(n) < 0.25 if y is None else y, dtype=np.int8)
    x = np.round(rng.normal(y, 1.5), 1)
    return Dataset(name, pl.DataFrame({"x": x, "row": np.arange(len(y))}), y, kind=kind)


def predict(X_train, y_train, X_test):
    """Deterministic and row-independent, with ties, and different for every training set."""
    shift = X_train["x"].to_numpy()[y_train == 1].sum() % 1.7
    return np.round(X_test["x"].to_numpy() + shift * (X_test["row"].to_numpy() % 3), 1)


def reportable_auc(y, scores):
    y, scores = np.asarray(y), np.asarray(scores)
    y, scores = y[~np.isnan(scores)], scores[~np.isnan(scores)]
    enough = len(y) >= 11 and y.sum() >= 3 and y.sum() < len(y)
    return roc_auc_score(y, scores) if enough else None


def naive_stream(model, dataset, lag, k_refit, min_defaults, mode):
    """One row at a time. Gives each call's training length and scored rows, and the AUCs."""
    X, y, n = dataset.X.to_pandas(), dataset.y.astype(int), len(dataset)
    refreshed, on_arrival, latest = (np.full(n, np.nan) for _ in range(3))
    calls, defaults_at_last_refit = [], 0
    for t in range(n):
        on_arrival[t] = latest[t]
        if calls and mode == "arrival":
            calls[-1][1].append(t)
        e = t + 1 - lag
        if e < 1 or t == n - 1:
            continue
        d = y[:e].sum()
        is_due = d - defaults_at_last_refit >= k_refit or (not calls and d == min_defaults)
        if is_due and d >= min_defaults and e - d >= min_defaults:
            defaults_at_last_refit = d
            refreshed[e:] = latest[e:] = model(X[:e], y[:e], X[e:])
            calls.append((e, list(range(e, n)) if mode == "refresh" else []))
    judged, end = refreshed if mode == "refresh" else on_arrival, max(n - lag, 0)
    return calls, {
        "auc": reportable_auc(y[:end], judged[:end]),
        "auc_arrival": reportable_auc(y[:end], on_arrival[:end]),
        "auc_final": reportable_auc(y, judged),
    }
