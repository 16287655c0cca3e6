"""A book with awkward text columns, and their categories written naively."""

import numpy as np
import pandas as pd
import polars as pl

from pamir_sql import Dataset
from pamir_sql.models.forms import as_model

GRADES = ("prime", "near prime", "never used", "subprime")
TRAIN, TEST = slice(0, 400), slice(400, 600)


def text_book(categories=None):
    """`grade` carries the signal, `town` gains levels as it goes, and `late` begins empty."""
    rng = np.random.default_rng(0)
    risk = rng.choice([0, 1, 3], 600)
    columns = {
        "grade": [GRADES[level] for level in risk],
        "x": rng.normal(size=600),
        "town": [None if i % 9 == 0 else f"t{rng.integers(1 + i // 20)}" for i in range(600)],
        "purpose": rng.choice(["car", "home"], 600),
        "late": [None] * 450 + ["online"] * 150,
    }
    y = rng.random(600) < 0.1 + 0.2 * risk
    return Dataset("text", pl.DataFrame(columns), y, categories=categories or {})


def as_categories(train, test, categories):
    train, test = train.copy(), test.copy()
    for name, order in categories.items():
        seen = set(train[name].dropna())
        levels = pd.Index([level for level in order or sorted(seen) if level in seen], dtype="str")
        dtype = pd.CategoricalDtype(levels, ordered=order is not None)
        for part in (train, test):
            part[name] = part[name].where(part[name].isin(seen)).astype(dtype)
    return train, test


def scores_of(model, dataset, rows=TEST):
    learner = as_model(model, "pandas").on(dataset.X, dataset.categories)
    return learner.fit(TRAIN, dataset.y[TRAIN])(rows)
