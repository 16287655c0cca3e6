"""Small books and models that cost nothing, to fill a warehouse with."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
from analyses.by_hand import book
from scipy import special

from pamir_sql import Dataset, evaluate


def loans(name, seed, n=600, dated=True):
    y, truth, noisy, _ = book(n, seed, mean=-1.5)
    days = [date(2021, 1, 1) + timedelta(day) for day in range(n)]
    table = pl.DataFrame({"id": np.arange(n), "day": days, "y": y, "truth": truth, "noisy": noisy})
    dates = {"time": "day"} if dated else {"drop": "day"}
    return replace(Dataset.from_frame(table, target="y", id="id", name=name, **dates), kind="demo")


BOOKS = [loans("first", 1), loans("second", 2)]


def sharp(X_train, y_train, X):
    """It drifts with the refit, so that a row's last score is not the one it had on arrival."""
    return X["truth"] ** (1 + 100 / len(y_train))


def blurred(X_train, y_train, X):
    return X["noisy"] ** (1 + 100 / len(y_train))


def log_odds(X_train, y_train, X):
    return np.where(X["truth"] > 0.6, np.inf, special.logit(X["truth"]))


def fails_on_first(X_train, y_train, X):
    if X_train["truth"].iloc[0] == BOOKS[0].X["truth"][0] and len(y_train) > 400:
        raise RuntimeError("<b>out of memory</b>")
    return X["truth"]


def run(warehouse, model, books=BOOKS, **options):
    options = {"lag": 50, "k_refit": 20, "on_error": "ignore"} | options
    return evaluate(model, books, warehouse=warehouse, verbose=False, **options)


def import_noisy(warehouse, name, kind):
    table = BOOKS[0].X.with_columns(BOOKS[0].id)
    warehouse.import_scores(table, name=name, score="noisy", dataset=BOOKS[0], id="id", kind=kind)
