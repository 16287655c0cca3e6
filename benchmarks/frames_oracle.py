"""`pamir_sql.eval` against polars-online 0.5.1, on the output of its own model bank.

Each row is the largest difference over a function's calls, absolute below 1 and relative above.
Another column, order, type, null or exception counts as an infinite difference.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
import polars_online as po

from benchmarks.harness import Row
from pamir_sql import eval as ours

Call = Callable[[Any], pl.DataFrame]

_COMMON = {"features": ["x1", "x2"], "min_periods": 25}
_BOTH = {"targets": ["ret", "ret_5"], **_COMMON}
SPECS = {
    spec["name"]: spec
    for spec in (
        po.spec.ewridge("grid", ridge=[0.1, 10.0], halflife=[50.0, 500.0], **_BOTH),
        po.spec.ewridge("plain", halflife=200.0, group="book", **_BOTH),
        po.spec.ewridge(
            "picks",
            ridge=[0.1, 1.0],
            halflife=99.0,
            emit_selected=True,
            emit_averaged=True,
            **_BOTH,
        ),
        po.spec.lasso("lasso", lasso_path=[1.0, 0.01], halflife=300.0, **_BOTH),
        po.spec.rls("rls", halflife=100.0, **_BOTH),
        po.spec.sgd("logit", targets=["y"], loss="logistic", halflife=500.0, **_COMMON),
        po.spec.ewridge(
            "nested",
            targets=["ret__a", "ret"],
            feature_sets={"a": ["x1"], "b": ["x2"]},
            halflife=100.0,
            **_COMMON,
        ),
    )
}
REGRESSIONS = ["grid", "plain", "picks", "lasso", "rls"]
GROUPINGS: list[list[str]] = [[], ["book"], ["region", "book"]]


def bank_output(n: int = 20_000) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    x1, x2, noise = rng.normal(size=(3, n))
    df = pl.DataFrame(
        {
            "row": np.arange(n),
            "clock": np.cumsum(rng.exponential(size=n)) - 500,
            "book": rng.choice(["cards", "auto", "home"], n),
            "region": pl.Series(rng.integers(0, 5, n)).replace(0, None),
            "weight": rng.random(n),
            "x1": x1,
            "x2": x2,
            "ret": (0.5 * x1 + noise).round(1),
            "ret_5": pl.Series(100 + x2 + rng.normal(size=n)).scatter(range(0, n, 17), None),
            "ret__a": x2 - noise,
            "y": (x1 + rng.logistic(size=n) > 1).astype(float),
        }
    )
    return po.ModelBank(SPECS.values()).fit_predict(df)


def calls(df: pl.DataFrame) -> Iterator[tuple[str, Call]]:
    def call(function: str, *args: Any, **options: Any) -> tuple[str, Call]:
        return function, lambda module: getattr(module, function)(*args, **options)

    for by in GROUPINGS:
        for name in [*REGRESSIONS, "logit"]:
            shared = {"by": by, "binary": name == "logit"}
            yield call("metrics", df, name, **shared)
            yield call("metrics", df.head(400), name, min_obs=100, **shared)
            yield call("rolling_metrics", df, name, clock="row", window=2500, **shared)
            yield call("rolling_metrics", df, name, clock="clock", window=777.5, **shared)
            for weight in (None, "weight"):
                yield call("sums", df, name, spec=SPECS[name], weight=weight, **shared)
                parts = [
                    po.eval.sums(chunk, name, weight=weight, **shared)
                    for chunk in df.iter_slices(3001)
                ]
                yield call("merge_sums", *parts)
                yield call("from_sums", po.eval.merge_sums(*parts), min_obs=1300)
        yield call("sums", df, "nested", spec=SPECS["nested"], by=by)
        yield call("compare_specs", df, REGRESSIONS, by=by, targets=["ret", "ret_5"])
        yield call("compare_specs", df, ["logit"], by=by, binary=True)
        yield call("seqtest", df, targets=["ret", "ret_5", "x1"], by=by, min_periods=10)
        yield call("seqtest", df, a="plain", b="rls", by=by, name="duel")
        yield call("seqtest", df, a="grid", b="rls", a_suffix="__r10@h50", targets=["ret"], by=by)
    yield call("compare_specs", df, [])
    for name, spec in SPECS.items():
        yield call("unpack", df, name, spec=spec)
    yield call("unpack", df, "grid")

    no_slots = df.with_columns(other=pl.struct("x1"))
    for function in ("metrics", "sums", "unpack"):
        yield call(function, df, "absent")
        yield call(function, df, "x1")
        yield call(function, no_slots, "other")
        yield call(function, df.drop("y"), "logit")
        yield call(function, df, "logit", targets=["ret"])
    yield call("metrics", df, "rls", by=["absent"])
    yield call("sums", df, "rls", weight="absent")
    yield call("compare_specs", df, ["rls", "absent"])
    for clock, window in (("row", 0), ("row", -1), ("book", 5), ("absent", 5), ("row", "1d")):
        yield call("rolling_metrics", df, "rls", clock=clock, window=window)
    yield call("merge_sums", po.eval.sums(df, "rls"), po.eval.sums(df, "rls", by=["book"]))
    yield call("from_sums", po.eval.sums(df, "rls").drop("w"))
    for options in (
        {},
        {"a": "rls"},
        {"targets": ["absent"]},
        {"targets": ["x1"], "by": ["absent"]},
        {"a": "rls", "b": "absent"},
        {"a": "rls", "b": "x1"},
        {"a": "rls", "b": "grid"},
        {"a": "rls", "b": "plain", "targets": ["x1"]},
    ):
        yield call("seqtest", df, **options)


def outcome(call: Call, module: Any) -> pl.DataFrame | type[Exception]:
    try:
        return call(module)
    except Exception as error:
        return type(error)


def difference(mine: Any, theirs: Any) -> float:
    if isinstance(mine, type) or isinstance(theirs, type):
        return 0 if mine is theirs else math.inf
    if mine.schema != theirs.schema or mine.height != theirs.height:
        return math.inf
    return max(map(column_difference, mine, theirs), default=0)


def column_difference(mine: pl.Series, theirs: pl.Series) -> float:
    if mine.equals(theirs):
        return 0
    if mine.dtype == pl.Struct:
        return difference(mine.struct.unnest(), theirs.struct.unnest())
    if not mine.dtype.is_float() or not mine.is_null().equals(theirs.is_null()):
        return math.inf
    gaps = (mine - theirs).abs() / theirs.abs().clip(lower_bound=1)
    return float(gaps.fill_nan(math.inf).drop_nulls().to_numpy().max())


def measure() -> Iterator[Row]:
    found: dict[str, list[float]] = {}
    for function, call in calls(bank_output()):
        gap = difference(outcome(call, ours), outcome(call, po.eval))
        found.setdefault(function, []).append(gap)
    for function, gaps in found.items():
        work = f"{function} against polars-online 0.5.1, {len(gaps)} calls"
        yield Row(work, max(gaps), "tolerance", 1e-9, 1, "difference")
