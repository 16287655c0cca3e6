"""Running the statements of `sql/queries/eval`, and giving results the user's types."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.eval.columns import Column
from pamir_sql.eval.sources import ROWS


@dataclass(frozen=True)
class Query:
    """A chain of statements, each of which reads the one before it, run as one.

    On a small frame DuckDB takes longer to plan than to compute, and it would plan a view once
    when it is created and again when it is read. So the steps become the CTEs of one statement.
    """

    steps: dict[str, str] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)

    def then(
        self, name: str, params: Mapping[str, Any] | None = None, /, **fragments: object
    ) -> "Query":
        """This query followed by `eval/<name>.sql`, which later steps know as `eval_<name>`.

        `{source}` in the file is the step before it, or at first the exposed rows.
        """
        source = next(reversed(self.steps), ROWS)
        text = engine.statement(f"eval/{name}").format(source=source, **fragments)
        select, _, _ = text.rpartition(";")
        return Query({**self.steps, f"eval_{name}": select}, {**self.params, **(params or {})})

    def rows(self, connection: engine.Connection) -> pl.DataFrame:
        """The result, in its own order."""
        with engine.refusals():
            return engine.frame(connection, self._sql(), self.params)

    def groups(self, connection: engine.Connection) -> pl.DataFrame:
        """A result with one row per `key`, whose fields become columns.

        It goes through the table `eval_result`, since asking for a frame plans a statement twice.
        """
        with engine.refusals():
            keep = f"create or replace temp table eval_result as {self._sql()}"
            engine.execute(connection, keep, self.params)
        return engine.frame(connection, engine.statement("eval/result"))

    def _sql(self) -> str:
        *earlier, (_, last) = self.steps.items()
        # DuckDB would otherwise copy all the rows of a step that a macro reads twice.
        named = ", ".join(f"{name} as not materialized ({select})" for name, select in earlier)
        return f"with {named} from ({last})" if earlier else last


def in_key_order(result: pl.DataFrame, keys: Mapping[str, Column], *first: str) -> pl.DataFrame:
    """`result` with its keys of the user's types, sorted as polars sorts those."""
    types = {alias: key.dtype for alias, key in keys.items() if result[alias].dtype != key.dtype}
    if types:
        result = result.cast(types)  # type: ignore[arg-type]
    return result.sort(*first, *keys) if first or keys else result


def counts(values: pl.Series) -> pl.Series:
    """Row counts in the type that polars gives them, while they fit."""
    narrow = values.cast(pl.UInt32, strict=False)
    return narrow if narrow.null_count() == values.null_count() else values.cast(pl.UInt64)
