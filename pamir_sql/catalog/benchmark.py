"""From a pinned raw file to a benchmark table, and the cache of those tables."""

import hashlib
import json
import re
import uuid
import warnings
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pamir_sql.cache import cache_folder
from pamir_sql.catalog.download import Recipe, raw_file
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.errors import DatasetUnavailableError

_LABEL = "__label__"
_MISSING = ["", "NA", "N/A", "n/a", "NULL", "null", "None", "nan", "NaN", "#N/A"]
_SHUFFLE_SEED = 1234


@cache
def recipes() -> dict[str, Any]:
    text = files("pamir_sql.catalog").joinpath("recipes.json").read_text(encoding="utf-8")
    return dict(json.loads(text))


def cache_path(id: str) -> Path:
    return cache_folder() / f"{id}.parquet"


def load(id: str) -> Dataset:
    recipe, path = recipes()[id], cache_path(id)
    table = _read_cache(path, recipe)
    if table is None:
        table = _build(id, recipe, raw_file(id, recipe))
        if not _is_pinned(table, recipe):
            raise DatasetUnavailableError(
                f"{id}: the recipe gave {len(table):,} rows and {table[_LABEL].sum():,} defaults, "
                f"which are not the pinned table's labels ({recipe['n_rows']:,} rows, "
                f"{recipe['n_defaults']:,} defaults). Nothing was cached."
            )
        _write_cache(table, path)
    return Dataset(id, table.drop(_LABEL), table[_LABEL].to_numpy(), kind="benchmark")


def _build(id: str, recipe: Recipe, raw: bytes) -> pl.DataFrame:
    cells = _cells(raw, recipe)
    target = recipe["target"]
    spellings = {
        spelling: label
        for label, values in enumerate((target["repaid"], target["default"]))
        for value in values
        for spelling in (value, f"{value}.0")
    }
    label = pl.col(target["column"]).str.strip_chars()
    label = label.replace_strict(spellings, default=None, return_dtype=pl.Int8)
    kept = {*recipe["numeric"], *recipe["categorical"]}
    table = cells.select(*(name for name in cells.columns if name in kept), label.alias(_LABEL))
    table = table.drop_nulls(_LABEL)
    table = table.with_columns(_numbers(table[name]) for name in recipe["numeric"])
    if id == "lc_my":
        # Some of its scores carry an extra zero. Polars would multiply by 0.1, which is inexact.
        scores = table["Credit Score"].to_numpy()
        scores = np.where(scores > 850, scores / 10, scores)
        table = table.with_columns(pl.Series("Credit Score", scores, nan_to_null=True))
    return table[np.random.RandomState(_SHUFFLE_SEED).permutation(len(table))]


def _cells(raw: bytes, recipe: Recipe) -> pl.DataFrame:
    """The raw file as text cells under trimmed names."""
    names, missing = recipe["header"], _MISSING
    text = raw.decode(recipe["encoding"])
    if recipe["format"] == "arff":
        declarations, text = re.split(r"(?im)^@data\s*", text, maxsplit=1)
        names, missing = re.findall(r"(?im)^@attribute\s+(\S+)", declarations), [*_MISSING, "?"]
    cells = pl.read_csv(
        text.encode(),
        has_header=names is None,
        new_columns=names,
        separator=recipe["separator"],
        eol_char="\n" if "\n" in text.rstrip() else "\r",
        null_values=missing,
        infer_schema=False,
    )
    return cells.rename(str.strip)


def _numbers(cells: pl.Series) -> pl.Series:
    """Integers if every cell is written as one, else floats. What is no number is missing."""
    digits = cells.str.replace_all("[ ,]", "")
    integers = digits.cast(pl.Int64, strict=False)
    if integers.has_nulls():
        return digits.cast(pl.Float64, strict=False).fill_nan(None)
    return integers


def _is_pinned(table: pl.DataFrame, recipe: Recipe) -> bool:
    if set(table.columns) != {*recipe["numeric"], *recipe["categorical"], _LABEL}:
        return False
    labels = table[_LABEL].to_numpy()
    found = (len(labels), labels.sum(), hashlib.sha256(labels.data).hexdigest())
    return found == (recipe["n_rows"], recipe["n_defaults"], recipe["target_sha256"])


def _read_cache(path: Path, recipe: Recipe) -> pl.DataFrame | None:
    """The cached table, or None if it is absent or damaged and has to be built."""
    try:
        table = pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError):
        return None
    return table if _is_pinned(table, recipe) else None


def _write_cache(table: pl.DataFrame, path: Path) -> None:
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        table.write_parquet(partial, compression="lz4", statistics=False)
        partial.replace(path)
    except OSError as error:
        warnings.warn(
            f"{path.stem} was not cached: {error}. Set PAMIR_SQL_CACHE to a writable folder.",
            stacklevel=4,
        )
    finally:
        with suppress(OSError):
            partial.unlink()
