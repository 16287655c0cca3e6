"""Runs to report on, and ways to build and read the marts."""

import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import DEMO_ROLES, book, predict

from pamir_sql import Warehouse, dbt, demo_export, evaluate

PROJECT = Path(__file__).parents[2] / "dbt_project"
MARTS = sorted(path.stem for path in (PROJECT / "models" / "marts").iterdir())

# The last window of `a` is too small for rolling_metrics.
BOOKS = [book(2070, name="a"), book(1500, seed=1, name="b")]
# DuckDB skips whole row groups, of 122,880 rows. A run of this length fills several.
LONG = 400_000


def chances(X_train, y_train, X_test):
    return 1 / (1 + np.exp(2 - predict(X_train, y_train, X_test) / 2))


def stream(warehouse, model, name, books=BOOKS, **options):
    options = {"lag": 50, "k_refit": 60, "on_error": "ignore", "verbose": False} | options
    with warnings.catch_warnings(action="ignore"):
        return evaluate(model, books, name=name, warehouse=warehouse, **options)


def interruptible(X_train, y_train, X_test):
    # Told through the environment, which is no part of a model's fingerprint.
    if len(X_train) > 500 and os.getenv("CUT_BOOK_OF") == str(len(X_train) + len(X_test)):
        raise KeyboardInterrupt
    return chances(X_train, y_train, X_test)


def cut_short(warehouse, name, within, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUT_BOOK_OF", str(len(within)))
        with pytest.raises(KeyboardInterrupt):
            stream(warehouse, interruptible, name, **options)


ODD_NAME = 'it\'s "n" {{ 1 }}'


def a_lenders_month(warehouse, day):
    """One of its attributes has a figure's name, and one needs quoting."""
    export = demo_export(as_of=day, n=12_000).rename({"product": ODD_NAME, "region": "model"})
    attributes = [ODD_NAME, "model", "income"]
    warehouse.load(export, book="lender", as_of=day, attributes=attributes, **DEMO_ROLES)
    warehouse.import_scores(export, name="prod", dataset="lender", score="pd", kind="probability")


def build(warehouse, *options):
    assert dbt.run("build", "--warn-error", *options, warehouse=warehouse) == 0


def run_id(warehouse, model):
    return warehouse.sql("select run_id from runs where model = ?", [model]).item()


def copy(warehouse, path):
    return Warehouse(shutil.copy(warehouse.path, path))


def mart(warehouse, name, run=None):
    rows = warehouse.sql(f"from reporting.{name} order by all")
    return rows if run is None else rows.filter(run_id=run)
