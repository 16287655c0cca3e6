"""Keeping a long column out of memory until its turn comes."""

import weakref
from collections.abc import Callable
from tempfile import TemporaryFile

import polars as pl

MOST_ROWS_IN_MEMORY = 2_000_000

Parked = Callable[[], pl.Series]


def parked(column: pl.Series) -> Parked:
    """A function that gives `column` back. Its file has no name, so no crash leaves it behind."""
    if len(column) <= MOST_ROWS_IN_MEMORY:
        return lambda: column
    file = TemporaryFile()  # noqa: SIM115
    column.to_frame().write_ipc(file)

    def fetch() -> pl.Series:
        file.seek(0)
        return pl.read_ipc(file.read()).to_series()

    weakref.finalize(fetch, file.close)
    return fetch
