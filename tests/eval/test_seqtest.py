"""`seqtest` against a plain loop."""

import math
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.exceptions import ColumnNotFoundError
from polars.testing import assert_frame_equal

from pamir_sql import eval as ev


def by_loop(values, groups, labels, min_periods=0):
    states, rows = defaultdict(lambda: [0.0, 0.0, 0, 0, 0.0]), []
    for value, group in zip(values, groups, strict=True):
        state = states[group]
        _, _, n_pos, n_neg, n_eff = state
        rows.append(tuple(state) if n_eff >= min_periods else (None, None, None, None, n_eff))
        s = 0 if value is None or not abs(value) <= 1e100 else (value > 0) - (value < 0)
        lead = (n_pos - n_neg) / (n_pos + n_neg + 1)
        steps = math.log1p(max(0, lead) * s), math.log1p(max(0, -lead) * -s), s > 0, s < 0, 1
        state[:] = (old + step for old, step in zip(state, steps, strict=True))
    schema = zip([*labels, "n_eff"], (float, float, int, int, float), strict=True)
    return pl.DataFrame(rows, dict(schema), orient="row")


def assert_figures(result, expected):
    assert_frame_equal(result.struct.unnest(), expected, rel_tol=1e-11, abs_tol=1e-11)


OF_X = ["log_e_pos_x", "log_e_neg_x", "n_pos_x", "n_neg_x"]
VALUE = st.sampled_from([1.0, 2.5, 1e100, -1.0, -1e-300, 0.0, None, math.nan, math.inf, -2e100])
ROWS = st.lists(st.tuples(VALUE, st.sampled_from(["a", None]), st.booleans()), max_size=50)


@settings(max_examples=50)
@given(ROWS, st.sampled_from([[], ["g"], ["g", "h"]]), st.sampled_from([0, 1, 2.5]))
def test_columns_row_for_row(rows, by, min_periods):
    df = pl.DataFrame(rows, {"x": float, "g": str, "h": bool}, orient="row")
    result = ev.seqtest(df, targets=["x"], by=by, min_periods=min_periods)
    groups = [row[1 : 1 + len(by)] for row in rows]
    assert_frame_equal(result.drop("seqtest"), df)
    assert_figures(result["seqtest"], by_loop(df["x"], groups, OF_X, min_periods))


@pytest.mark.parametrize("by", [[], ["g"]])
def test_row_order_survives_many_batches_and_threads(by):
    rng = np.random.default_rng(0)
    df = pl.DataFrame({"x": rng.normal(0.003, size=140_000), "g": rng.integers(0, 3, 140_000)})
    groups = df["g"] if by else [0] * len(df)
    assert_figures(ev.seqtest(df, targets="x", by=by)["seqtest"], by_loop(df["x"], groups, OF_X))


def test_a_group_inherits_no_rounding_from_richer_groups():
    small = [1.0, 1.0, -1.0, 1.0, 1.0]
    df = pl.DataFrame({"x": [1.0] * 400_000 + small * 20, "g": [0] * 400_000 + [*range(1, 21)] * 5})
    result = ev.seqtest(df, targets="x", by="g")["seqtest"][-100:].struct.unnest()
    expected = by_loop(df["x"][-100:], df["g"][-100:], OF_X)
    assert_frame_equal(result, expected, rel_tol=0, abs_tol=1e-14)


@pytest.fixture(scope="module")
def duel():
    u, v, a_u, a_v, b_u, b_v = np.random.default_rng(1).normal(size=(6, 80)).round(1)
    a = pl.DataFrame({"resid_u@h5": a_u, "resid_v@h5": a_v, "resid_u@h9": u})
    b = pl.DataFrame({"resid_v": b_v, "resid_u": pl.Series(b_u).scatter(range(5), None)})
    return pl.DataFrame({"g": v > 0, "a": a.to_struct(), "b": b.to_struct()})


def test_comparing_specs_on_every_shared_target(duel):
    a, b = duel["a"].struct.unnest(), duel["b"].struct.unnest()
    u, v = (
        by_loop(
            b[f"resid_{t}"].abs() - a[f"resid_{t}@h5"].abs(),
            duel["g"],
            [f"log_e_a_{t}", f"log_e_b_{t}", f"wins_a_{t}", f"wins_b_{t}"],
        )
        for t in "uv"
    )
    result = ev.seqtest(duel, a="a", b="b", a_suffix="@h5", by="g", name="evidence")
    assert_figures(result["evidence"], u.drop("n_eff").hstack(v))
    result = ev.seqtest(duel, a="a", b="b", a_suffix="@h5", by="g", targets=["v"])
    assert_figures(result["seqtest"], v)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "needs targets"),
        ({"b": "b"}, ValueError, "both a and b"),
        ({"a": "a", "b": "b"}, ValueError, "any target.*resid_u@h9"),
        ({"a": "a", "b": "b", "a_suffix": "@h9", "targets": ["v"]}, ValueError, r"for \['v'\]"),
        ({"a": "a", "b": "z"}, KeyError, "no spec 'z'"),
        ({"a": "a", "b": "g"}, TypeError, "not a struct"),
        ({"targets": ["a"]}, TypeError, "must be numeric"),
        ({"targets": ["z"]}, ColumnNotFoundError, "'z'"),
        ({"targets": ["g"], "by": ["z"]}, ColumnNotFoundError, "'z'"),
    ],
)
def test_wrong_arguments(duel, options, error, message):
    with pytest.raises(error, match=message):
        ev.seqtest(duel, **options)
