"""Running the statements of `sql/queries/eval`, and giving results the user's names and types."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from pamir_sql import engine
from pamir_sql.eval.columns import Column, key_columns
from pamir_sql.eval.slots import Slot
from pamir_sql.eval.sources import ROWS, Source
from pamir_sql.eval.windows import WINDOW_KEY, Window


def query(connection: engine.Connection, name: str, /, **params: Any) -> pl.DataFrame:
    with engine.refusals():
        return engine.frame(connection, engine.statement(f"eval/{name}"), params)


def in_key_order(result: pl.DataFrame, keys: Mapping[str, Column], *first: str) -> pl.DataFrame:
    """`result` with its keys of the user's types, sorted as polars sorts those."""
    types = {alias: key.dtype for alias, key in keys.items() if result.schema[alias] != key.dtype}
    if types:
        result = result.cast(types)  # type: ignore[arg-type]
    return result.sort(*first, *keys) if first or keys else result


def counts(values: pl.Series) -> pl.Series:
    """Row counts in the type that polars gives them, while they fit."""
    narrow = values.cast(pl.UInt32, strict=False)
    return narrow if narrow.null_count() == values.null_count() else values.cast(pl.UInt64)


@dataclass
class Grouping:
    """The rows of some slots, grouped by slot, by the `by` columns and perhaps by window."""

    source: Source
    slots: Sequence[Slot]
    by: Sequence[str]
    window: Window | None = None
    weight: Column | None = None
    _keys: dict[str, Column] = field(init=False)

    def __post_init__(self) -> None:
        self._keys = key_columns(self.source.schema, self.by)

    def run(self, name: str, **params: Any) -> pl.DataFrame:
        """Run a statement on the groups. `slot` comes back as a place in `slots`."""
        self._expose_pairs(self.slots, common_rows=False)
        result = query(self.source.connection, name, **params)
        keys = self._keys
        if self.window:
            keys = {**keys, WINDOW_KEY: self.window.start_column(result[WINDOW_KEY])}
        return in_key_order(result, keys, "slot")

    def run_on_common_rows(self, name: str, **params: Any) -> pl.DataFrame:
        """Like `run`, over the rows that all slots of the same target have predicted."""
        results = []
        for target in {slot.target.name for slot in self.slots}:
            places = [i for i, slot in enumerate(self.slots) if slot.target.name == target]
            self._expose_pairs([self.slots[place] for place in places], common_rows=True)
            result = query(self.source.connection, name, **params)
            results.append(result.with_columns(slot=pl.Series(places).gather(result["slot"])))
        return in_key_order(pl.concat(results), self._keys, "slot")

    def labelled(self, result: pl.DataFrame, values: Sequence[str]) -> pl.DataFrame:
        """The columns slot, target, `by` and window_start of `result`, then `values`."""
        places = result["slot"]
        columns = [
            pl.Series("slot", [slot.name for slot in self.slots]).gather(places),
            pl.Series("target", [slot.target.name for slot in self.slots]).gather(places),
            *(result[alias].alias(key.name) for alias, key in self._keys.items()),
        ]
        if self.window:
            columns.append(result[WINDOW_KEY].alias("window_start"))
        columns += (
            counts(result[name]) if name in ("n", "n_defaults") else result[name] for name in values
        )
        # A dict keeps an empty name, which polars would otherwise replace.
        return pl.DataFrame({column.name: column for column in columns})

    def _expose_pairs(self, slots: Sequence[Slot], common_rows: bool) -> None:
        """Create the view `eval_pairs`, which has every row once for each of `slots`."""
        targets = {slot.target: f"y_{place}" for place, slot in enumerate(slots)}
        preds = {f"pred_{place}": slot.pred for place, slot in enumerate(slots)}
        clock = {"clock": self.window.clock} if self.window else {}
        weight = {"weight": self.weight} if self.weight else {}
        ys = {alias: target for target, alias in targets.items()}
        self.source.expose(self._keys | ys | preds | clock | weight)

        connection, view, keys = self.source.connection, ROWS, ["slot", *self._keys]
        if self.window:
            view = self.window.cut(connection)
            keys.append(WINDOW_KEY)
        elif common_rows:
            engine.script(connection, "eval/common_rows", {})
            view = "eval_common"
        pairs = engine.statement("eval/pairs").format(
            source=view,
            keys=", ".join(keys),
            figures=", ".join(["y", "pred", *weight]),
            n_slots=len(slots),
            targets=_by_slot(targets[slot.target] for slot in slots),
            preds=_by_slot(preds),
        )
        engine.execute(connection, pairs)


def _by_slot(columns: Iterable[str]) -> str:
    return " ".join(f"when {place} then {column}" for place, column in enumerate(columns))
