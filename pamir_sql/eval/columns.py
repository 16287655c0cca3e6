"""Finding the columns that a user names, and checking what they hold."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
from polars.exceptions import ColumnNotFoundError


class Column(NamedTuple):
    """A column of the user's, or one field of a struct column."""

    name: str
    dtype: pl.DataType
    field: str | None = None
    as_double: bool = False


def names(value: str | Iterable[str] | None) -> list[str]:
    """One name or several, as a list."""
    return [value] if isinstance(value, str) else list(() if value is None else value)


def column(schema: pl.Schema, name: str) -> Column:
    if name not in schema:
        raise ColumnNotFoundError(f"no column {name!r}; the columns are {schema.names()}")
    return Column(name, schema[name])


def number(found: Column) -> Column:
    """`found`, to be read as doubles."""
    if not (found.dtype.is_numeric() or found.dtype in (pl.Boolean, pl.Null)):
        raise TypeError(f"{found.field or found.name!r} must be numeric, but is {found.dtype}")
    return found._replace(as_double=True)


def fields(schema: pl.Schema, spec_name: str, prefix: str) -> dict[str, Column]:
    """The fields of a spec's struct whose names start with `prefix`."""
    if spec_name not in schema:
        specs = [name for name, dtype in schema.items() if isinstance(dtype, pl.Struct)]
        raise KeyError(f"no spec {spec_name!r}; the struct columns are {specs}")
    dtype = schema[spec_name]
    if not isinstance(dtype, pl.Struct):
        raise TypeError(
            f"column {spec_name!r} is {dtype}, not a struct of predictions; "
            "wrap a plain column with pamir_sql.eval.structs"
        )
    return {
        field.name: Column(spec_name, field.dtype, field.name)  # type: ignore[arg-type]
        for field in dtype.fields
        if field.name.startswith(prefix)
    }


def key_columns(schema: pl.Schema, by: Iterable[str]) -> dict[str, Column]:
    """The `by` columns, under the names by which the queries know them."""
    return {f"key_{place}": column(schema, name) for place, name in enumerate(by)}


def refuse_clashes(*result_names: str) -> None:
    for name, count in Counter(result_names).items():
        if count > 1:
            raise ValueError(f"the result would have two columns named {name!r}; rename yours")
