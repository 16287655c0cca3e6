"""The sequential sign test, of a column or of one spec's errors against another's."""

from collections.abc import Iterable, Sequence

import polars as pl

from pamir_sql import engine
from pamir_sql.eval.columns import Column, column, fields, key_columns, names, number
from pamir_sql.eval.queries import Query
from pamir_sql.eval.sources import FrameLike, chosen, expose_frame, whole

_FIGURES = ("log_e_pos", "log_e_neg", "n_pos", "n_neg")
_COMPARED = ("log_e_a", "log_e_b", "wins_a", "wins_b")


def seqtest(
    df: FrameLike,
    *,
    targets: Sequence[str] | None = None,
    a: str | None = None,
    b: str | None = None,
    a_suffix: str = "",
    b_suffix: str = "",
    by: Iterable[str] = (),
    min_periods: float = 0.0,
    name: str = "seqtest",
) -> pl.DataFrame:
    """`df` with a struct `name`: the evidence, before each row, that one sign is the commoner.

    With `targets` alone, the signs are those of these columns. With the specs `a` and `b`, a row
    is a win for the one whose `resid_<target><suffix>` is smaller. Each group of `by` is a test of
    its own, whose figures are null for its first `min_periods` rows.
    """
    if (a is None) != (b is None):
        raise ValueError("seqtest needs both a and b to compare specs, or neither")
    if a is None and not names(targets):
        raise ValueError("seqtest needs targets, the columns whose sign is tested, or a and b")
    frame = whole(df)
    schema = frame.schema
    keys = key_columns(schema, names(by))
    if a is None or b is None:
        labels = _FIGURES
        tests = {target: {"value": number(column(schema, target))} for target in names(targets)}
    else:
        labels = _COMPARED
        tests = _residual_pairs(schema, targets, (a, a_suffix), (b, b_suffix))

    query = Query() if a is None else Query().then("closer")
    stretches = _Stretches(chosen(frame, keys)) if keys else None
    figures = {}
    for target, columns in tests.items():
        values = chosen(frame, columns)
        if stretches:
            by_group = _run(query.then("seqtest_by"), stretches.in_group_order(values))
            result = stretches.in_row_order(by_group)
        else:
            result = _run(query.then("seqtest"), values)
        for label, figure in zip(labels, _FIGURES, strict=True):
            figures[f"{label}_{target}"] = result[figure]
    struct = pl.DataFrame({**figures, "n_eff": result["n_eff"]})
    if min_periods > 0:
        struct = struct.with_columns(
            pl.when(pl.col("n_eff") >= min_periods).then(pl.exclude("n_eff"))
        )
    return frame.with_columns(struct.to_struct(name))


class _Stretches:
    """An order in which the rows of each group follow one another, and the way back from it.

    DuckDB could sort the rows there and back, but that would take longer than the test.
    """

    def __init__(self, keys: pl.DataFrame) -> None:
        groups = keys.with_row_index("row").group_by(keys.columns).agg("row")
        places = groups.select("row").with_row_index("key").explode("row")
        self._key, self._rows = places["key"], places["row"]
        self._places = self._rows.clone().scatter(self._rows, pl.int_range(len(keys), eager=True))

    def in_group_order(self, values: pl.DataFrame) -> pl.DataFrame:
        """`values` group by group, with the group's number as `key`."""
        return values[self._rows].with_columns(self._key)

    def in_row_order(self, result: pl.DataFrame) -> pl.DataFrame:
        return result.rechunk()[self._places]


def _run(query: Query, values: pl.DataFrame) -> pl.DataFrame:
    with engine.scratch() as connection:
        expose_frame(connection, values)
        return query.rows(connection)


def _residual_pairs(
    schema: pl.Schema, targets: Sequence[str] | None, a: tuple[str, str], b: tuple[str, str]
) -> dict[str, dict[str, Column]]:
    of_a, of_b = (
        {
            name.removeprefix("resid_").removesuffix(suffix): field
            for name, field in fields(schema, spec_name, "resid_").items()
            if name.endswith(suffix)
        }
        for spec_name, suffix in (a, b)
    )
    shared = [target for target in of_a if target in of_b]
    wanted = shared if targets is None else names(targets)
    missing = [target for target in wanted if target not in shared]
    if missing or not wanted:
        held = "; ".join(
            f"{spec_name!r} (suffix {suffix!r}) has {list(fields(schema, spec_name, 'resid_'))}"
            for spec_name, suffix in (a, b)
        )
        raise ValueError(f"the specs share no residual for {missing or 'any target'}: {held}")
    return {t: {"resid_a": number(of_a[t]), "resid_b": number(of_b[t])} for t in wanted}
