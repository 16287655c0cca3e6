"""Figures per slot and group: the rows in long form, a statement on them, and the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from pamir_sql.eval.columns import Column, key_columns
from pamir_sql.eval.queries import Query, counts, in_key_order
from pamir_sql.eval.slots import Slot
from pamir_sql.eval.sources import Source
from pamir_sql.eval.windows import WINDOW_KEY, Window


@dataclass
class Grouping:
    """The rows of some slots, grouped by slot, by the `by` columns and perhaps by window.

    Results come sorted, with `slot` as a place in `slots`, until `labelled` names their columns.
    """

    source: Source
    slots: Sequence[Slot]
    by: Sequence[str]
    window: Window | None = None
    weight: Column | None = None
    only_common_rows: bool = False
    _keys: dict[str, Column] = field(init=False)

    def __post_init__(self) -> None:
        self._keys = key_columns(self.source.schema, self.by)

    def sums(self, binary: bool) -> pl.DataFrame:
        return self._summed(binary, min_obs=None)

    def metrics(self, binary: bool, min_obs: int) -> pl.DataFrame:
        return self._summed(binary, min_obs)

    def metrics_on_common_rows(self, binary: bool, min_obs: int) -> pl.DataFrame:
        """`metrics` over the rows that all slots of the same target have predicted."""
        results = []
        for target in {slot.target.name for slot in self.slots}:
            places = [i for i, slot in enumerate(self.slots) if slot.target.name == target]
            rivals = replace(self, slots=[self.slots[i] for i in places], only_common_rows=True)
            result = rivals.metrics(binary, min_obs)
            results.append(result.with_columns(slot=pl.Series(places).gather(result["slot"])))
        return self._sorted(pl.concat(results))

    def auc(self, min_obs: int) -> pl.DataFrame:
        statement = "weighted_auc" if self.weight else "auc"
        query = self._long_form().then("pairs").then(statement, {"min_obs": min_obs})
        return self._sorted(query.rows(self.source.connection))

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

    @property
    def _key_fields(self) -> list[str]:
        return ["slot", *self._keys, *([WINDOW_KEY] if self.window else [])]

    def _summed(self, binary: bool, min_obs: int | None) -> pl.DataFrame:
        """The sums or, given `min_obs`, the metrics.

        These are the two passes of the macro `sums_by`. The second is rarely needed, and taking
        them one at a time saves planning it.
        """

        def one_pass(rows: Query) -> pl.DataFrame:
            query = rows.then("sums", {"is_binary": binary})
            if min_obs is not None:
                query = query.then("metrics", {"min_obs": min_obs})
            return query.groups(self.source.connection)

        long_form = self._long_form()
        result = one_pass(long_form)
        if result["is_fragile"].any():
            sound = result.remove(pl.col("is_fragile"))
            same_key = " and ".join(
                f"p.key.{name} is not distinct from f.key.{name}" for name in self._key_fields
            )
            result = pl.concat([sound, one_pass(long_form.then("recentred", same_key=same_key))])
        return self._sorted(result)

    def _long_form(self) -> Query:
        """Expose the columns, and start a query that has every row once for each slot."""
        targets = {slot.target: f"y_{place}" for place, slot in enumerate(self.slots)}
        preds = {f"pred_{place}": slot.pred for place, slot in enumerate(self.slots)}
        clock = {"clock": self.window.clock} if self.window else {}
        weight = {"weight": self.weight} if self.weight else {}
        ys = {alias: target for target, alias in targets.items()}
        self.source.expose(self._keys | ys | preds | clock | weight)

        query = Query()
        if self.window:
            query = query.then(self.window.statement, self.window.params)
        if self.only_common_rows:
            query = query.then("common_rows")
        return query.then(
            "long_form",
            keys=", ".join(self._key_fields),
            targets=_chosen_by_slot([targets[slot.target] for slot in self.slots]),
            preds=_chosen_by_slot(list(preds)),
            weight="weight" if self.weight else "1",
            n_slots=len(self.slots),
        )

    def _sorted(self, result: pl.DataFrame) -> pl.DataFrame:
        keys = self._keys
        if self.window:
            keys = {**keys, WINDOW_KEY: self.window.start_column(result[WINDOW_KEY])}
        return in_key_order(result, keys, "slot")


def _chosen_by_slot(columns: list[str]) -> str:
    """SQL for the column at the place `slot`."""
    if len(set(columns)) == 1:
        return columns[0]
    cases = " ".join(f"when {place} then {column}" for place, column in enumerate(columns))
    return f"case slot {cases} end"
