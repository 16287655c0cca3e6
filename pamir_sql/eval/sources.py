"""Where rows come from. Each source shows DuckDB the chosen columns under plain names of ours."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import duckdb
import polars as pl

from pamir_sql import engine
from pamir_sql.eval.columns import Column

if TYPE_CHECKING:
    from pamir_sql.storage.stored_scores import StoredScores

ROWS = "eval_rows"

# DuckDB gives each thread whole batches, so there should be several, but each has a fixed cost.
_FEWEST_BATCH_ROWS = 2_048
_BATCH_ROWS = 32_768


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


# Whatever the functions of `pamir_sql.eval` take as `df`.
FrameLike: TypeAlias = (
    "pl.DataFrame | pl.LazyFrame | ArrowStream | str | os.PathLike[str] | StoredScores"
)


class Source(Protocol):
    connection: engine.Connection
    schema: pl.Schema

    def expose(self, columns: Mapping[str, Column]) -> None:
        """Make `ROWS` a view of `columns`, each under its key."""

    def collect(self) -> pl.DataFrame:
        """All rows and columns."""


class FrameSource:
    def __init__(self, connection: engine.Connection, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self.connection = connection
        self.schema = frame.collect_schema()
        self._frame = frame

    def expose(self, columns: Mapping[str, Column]) -> None:
        expose_frame(self.connection, chosen(self._frame, columns))

    def collect(self) -> pl.DataFrame:
        return self._frame.lazy().collect()


def chosen(frame: pl.DataFrame | pl.LazyFrame, columns: Mapping[str, Column]) -> pl.DataFrame:
    """These columns of `frame`, each under its key and of a type that DuckDB can take."""
    schema = frame.collect_schema()
    named = [_read(schema, column).alias(alias) for alias, column in columns.items()]
    return frame.lazy().select(named).collect(engine="in-memory")


def expose_frame(connection: engine.Connection, frame: pl.DataFrame) -> None:
    """Make `ROWS` a view of `frame`."""
    import pyarrow as pa

    if frame.n_chunks() * _FEWEST_BATCH_ROWS > frame.height:
        frame = frame.rechunk()
    table = frame.to_arrow(compat_level=pl.CompatLevel.newest())
    batches = table.to_batches(max_chunksize=_BATCH_ROWS)
    connection.register(ROWS, pa.Table.from_batches(batches, table.schema))


def _read(schema: pl.Schema, column: Column) -> pl.Expr:
    # By position, since polars takes a name such as "*" or "^a$" for a pattern.
    values = pl.nth(schema.names().index(column.name))
    if column.field is not None:
        values = values.struct[_place_of_field(schema, column)]
    if column.as_double:
        return values.cast(pl.Float64)
    carrier = _CARRIERS.get(column.dtype.base_type())
    return values if carrier is None else values.cast(carrier)


# Types that would not come back from DuckDB as they went in travel as another.
_CARRIERS: dict[Any, Any] = {
    pl.Duration: pl.Int64,
    pl.Time: pl.Int64,
    pl.Float16: pl.Float32,
    pl.Int128: pl.Decimal(38, 0),
    pl.UInt128: pl.Decimal(38, 0),
}


class ParquetSource:
    def __init__(self, connection: engine.Connection, path: Path) -> None:
        self.connection = connection
        files = _parquet_files(path)
        # Columns are matched by name and widened, or the first file's integers would cut floats.
        self._scan = pl.concat(
            [pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files],
            how="diagonal_relaxed",
        )
        try:
            self.schema = self._scan.collect_schema()
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"cannot read {path} as Parquet: {error}".splitlines()[0]) from error
        self._relation = connection.read_parquet(
            [glob.escape(file) for file in files], union_by_name=True, hive_partitioning=False
        )

    def expose(self, columns: Mapping[str, Column]) -> None:
        _expose_relation(self.connection, self._relation, self._as_duckdb_names(columns))

    def collect(self) -> pl.DataFrame:
        return self._scan.collect()

    def _as_duckdb_names(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """DuckDB alters some names, such as two that differ only in case."""
        renamed = {}
        for alias, column in columns.items():
            place, field = self.schema.names().index(column.name), column.field
            if field is not None:
                fields = self._relation.types[place].children
                field, _ = fields[_place_of_field(self.schema, column)]
            renamed[alias] = column._replace(name=self._relation.columns[place], field=field)
        return renamed


class StoredSource:
    def __init__(self, connection: engine.Connection, scores: "StoredScores") -> None:
        self.connection = connection
        self.schema = scores.schema
        self._scores = scores

    def expose(self, columns: Mapping[str, Column]) -> None:
        with_time = any(column.name == "time" for column in columns.values())
        rows = self._scores.rows(self.connection, with_time=with_time)
        _expose_relation(self.connection, rows, columns)

    def collect(self) -> pl.DataFrame:
        rows: pl.DataFrame = self._scores.rows(self.connection, with_time=True).pl()
        return rows.sort(self._scores.keys)


def _expose_relation(
    connection: engine.Connection, relation: duckdb.DuckDBPyRelation, columns: Mapping[str, Column]
) -> None:
    def read(column: Column) -> str:
        path = engine.quote(column.name)
        if column.field is not None:
            path = f"({path}).{engine.quote(column.field)}"
        return f"{path}::double" if column.as_double else path

    named = ", ".join(f"{read(column)} as {alias}" for alias, column in columns.items())
    connection.register(ROWS, relation.project(named))


def _parquet_files(path: Path) -> list[str]:
    if path.is_file():
        return [str(path)]
    pattern = f"{glob.escape(str(path))}/**/*.parquet" if path.is_dir() else str(path)
    files = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not files:
        raise FileNotFoundError(f"no Parquet file at {path}")
    return files


def _place_of_field(schema: pl.Schema, column: Column) -> int:
    struct = schema[column.name]
    assert isinstance(struct, pl.Struct)
    return [field.name for field in struct.fields].index(str(column.field))


@contextmanager
def opened(rows: FrameLike) -> Iterator[Source]:
    """`rows` as a source on a connection of its own, so that threads do not meet."""
    if isinstance(rows, str | os.PathLike):
        with engine.scratch() as connection:
            yield ParquetSource(connection, Path(rows).expanduser())
    elif isinstance(rows, pl.DataFrame | pl.LazyFrame):
        with engine.scratch() as connection:
            yield FrameSource(connection, rows)
    elif hasattr(rows, "__arrow_c_stream__"):
        with engine.scratch() as connection:
            yield FrameSource(connection, pl.DataFrame(rows))
    else:
        from pamir_sql.storage.stored_scores import StoredScores

        if not isinstance(rows, StoredScores):
            raise TypeError(
                "expected a polars frame, an Arrow table, a Parquet path or Warehouse.scores(...), "
                f"got {type(rows).__name__}"
            )
        with rows.open() as connection:
            yield StoredSource(connection, rows)


def whole(rows: FrameLike) -> pl.DataFrame:
    """All of `rows` in memory, for the functions whose result is as long as their input."""
    if isinstance(rows, pl.DataFrame):
        return rows
    with opened(rows) as source:
        return source.collect()
