"""Sources whose columns already have types: frames, and Parquet, SAS and Stata files."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from pamir_sql.tables.cells import typed_columns
from pamir_sql.tables.table import Request, Table, column_names

_FRAME = "The frame"

# From a column's position in its source to its levels, if it is an ordered category.
Levels = Callable[[int], pl.Series | None]


def read_frame(frame: Any, request: Request) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _from_lazy(frame.lazy(), request, _FRAME, lambda _: None)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        return _from_pandas(frame, request, _FRAME)
    if hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pl.Series):
        import pyarrow as pa

        arrow = pa.table(frame)
        column_names(arrow.column_names, _FRAME)
        return _from_lazy(
            pl.DataFrame(arrow).lazy(), request, _FRAME, lambda i: _arrow_levels(arrow[i])
        )
    raise ValueError(
        f"Expected a path, or a polars, pandas or Arrow frame; got {type(frame).__name__}."
    )


def read_parquet(path: Path, request: Request, source: str) -> Table:
    def levels(position: int) -> pl.Series | None:
        from pyarrow import parquet

        with parquet.ParquetFile(path) as file:
            field = file.schema_arrow[position]
            return _arrow_levels(file.read([field.name])[0]) if field.type.ordered else None

    try:
        return _from_lazy(pl.scan_parquet(path, glob=False), request, source, levels)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"{source} cannot be read as Parquet ({reason}). Export it again."
        ) from error


def read_sas_or_stata(path: Path, request: Request, source: str) -> Table:
    import pandas as pd

    is_stata = path.suffix.lower() == ".dta"
    try:
        if is_stata:
            frame = pd.read_stata(path, order_categoricals=False)
        else:
            frame = pd.read_sas(
                path, format="sas7bdat", encoding=request.options.encoding or "infer"
            )
    except Exception as error:  # A damaged file fails wherever pandas' parser happens to be.
        reason = " ".join(str(error).split())[:100]
        raise ValueError(
            f"{source} cannot be read as a {'Stata' if is_stata else 'SAS'} file ({reason}). "
            "Export it again, or as CSV."
        ) from error
    return _from_pandas(frame, request, source)


def _from_lazy(frame: pl.LazyFrame, request: Request, source: str, levels: Levels) -> Table:
    names = column_names(frame.collect_schema(), source)
    chosen = set(request.choose(names, source))
    selected = frame.select(pl.nth(i).alias(name) for i, name in enumerate(names) if name in chosen)
    columns = {cells.name: _period_starts(cells) for cells in selected.collect()}
    categories: dict[str, pl.Series | None] = {}
    for name, cells in columns.items():
        if isinstance(cells.dtype, pl.Enum):
            categories[name] = cells.dtype.categories
        elif cells.dtype == pl.Categorical:
            categories[name] = levels(names.index(name))
    return _with_categories(Table(source, names, columns, request.options, _position), categories)


def _from_pandas(frame: Any, request: Request, source: str) -> Table:
    """Rows go by position. The index counts only where a level of it is asked for by name."""
    levels = [name for name in frame.index.names if name in request.wanted and name not in frame]
    if levels:
        frame = frame.reset_index(levels)
    names = column_names(frame.columns, source)
    columns, mixed, categories = {}, set(), {}
    for name in request.choose(names, source):
        values = frame.iloc[:, names.index(name)]
        if values.dtype == "category":
            if values.cat.categories.inferred_type in ("interval", "mixed", "mixed-integer"):
                values = values.cat.rename_categories(str)
            order = values.cat.categories if values.cat.ordered else None
            categories[name] = None if order is None else _period_starts(pl.from_pandas(order))
        try:
            columns[name] = _period_starts(pl.from_pandas(values).alias(name))
        except (TypeError, ValueError):
            # Objects of several types, such as numbers and "n/a": read them like a file's cells.
            columns[name] = pl.from_pandas(values.astype("str")).alias(name)
            mixed.add(name)
    table = Table(source, names, columns, request.options, _position, frozenset(mixed))
    return _with_categories(table, categories)


def _arrow_levels(column: Any) -> pl.Series | None:
    """Polars forgets that an Arrow dictionary was ordered."""
    return pl.Series(column.combine_chunks().dictionary) if column.type.ordered else None


def _with_categories(table: Table, categories: dict[str, pl.Series | None]) -> Table:
    """Levels are typed like the cells, so that both are spelt alike."""

    def spelt(name: str, levels: pl.Series) -> tuple[str, ...]:
        [typed] = typed_columns(replace(table, columns={name: levels.alias(name)}), [name])
        return tuple(typed.cast(pl.String).drop_nulls().unique(maintain_order=True))

    levels = {name: None if it is None else spelt(name, it) for name, it in categories.items()}
    return replace(table, categories=levels)


def _period_starts(cells: pl.Series) -> pl.Series:
    """A column of pandas periods as the times at which they start. Any other stays as it is."""
    if not (
        isinstance(cells.dtype, pl.BaseExtension) and cells.dtype.ext_name() == "pandas.period"
    ):
        return cells
    import pandas as pd

    unit = json.loads(cells.dtype.ext_metadata() or "")["freq"]
    ordinals = cells.ext.storage().fill_null(pd.NaT.value).to_numpy()
    starts = pd.PeriodIndex.from_ordinals(ordinals, freq=unit).start_time
    return pl.Series(cells.name, starts.to_numpy())


def _position(row: int) -> str:
    return f"row {row} (counting from 0)"
