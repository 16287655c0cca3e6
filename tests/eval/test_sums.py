"""`sums`, `merge_sums` and `from_sums`: right alone, and however the rows are split."""

import math
from functools import reduce

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.exceptions import ColumnNotFoundError
from polars.testing import assert_frame_equal
from sklearn.metrics import r2_score

from pamir_sql import eval as ev


def noisy(n, centre=0.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n)
    df = pl.DataFrame({"y": y + centre, "p": y + rng.normal(size=n) + centre, "w": rng.random(n)})
    return ev.structs(df, target="y", m="p")


def merged(df, size, **options):
    return ev.merge_sums(*(ev.sums(part, "m", **options) for part in df.iter_slices(size)))


@pytest.mark.parametrize("weight", [None, "w"])
def test_sums_follow_their_definitions(weight):
    df = noisy(500).with_columns(pl.col("y").round(1))
    y, p = df["y"].to_numpy(), df["p"].to_numpy()
    w = df["w"].to_numpy() if weight else np.ones(500)
    mean_y, mean_p = np.average(y, weights=w), np.average(p, weights=w)
    dy, dp = y - mean_y, p - mean_p
    terms = dy * dy, dp * dp, dy * dp, (y - p) ** 2, y * p > 0, y != 0
    result = ev.sums(df, "m", weight=weight)
    assert result.columns == ["slot", "target", *ev.SUM_FIELDS]
    expected = (500, w.sum(), mean_y, mean_p, *(w @ term for term in terms))
    assert result.row(0)[2:] == pytest.approx(expected, rel=1e-12)


VALUE = st.one_of(st.none(), st.just(math.nan), st.integers(-30, 30).map(lambda i: i / 10))
ROW = st.tuples(st.sampled_from(["a", "b", None]), VALUE, VALUE, st.integers(0, 4))


@settings(max_examples=40)
@given(st.lists(ROW, min_size=1, max_size=60), st.randoms(use_true_random=False))
def test_any_split_merged_in_any_nesting_gives_the_metrics(rows, random):
    schema = {"g": str, "y": float, "p": float, "part": int}
    df = ev.structs(pl.DataFrame(rows, schema, orient="row"), target="y", m="p")
    parts = [ev.sums(df.filter(part=part), "m", by="g") for part in range(5)]
    while len(parts) > 1:
        random.shuffle(parts)
        cut = random.randint(2, len(parts))
        parts = [ev.merge_sums(*parts[:cut]), *parts[cut:]]
    result = ev.from_sums(parts[0], min_obs=2)
    assert_frame_equal(
        result.drop("rmse"), ev.metrics(df, "m", by="g", min_obs=2), rel_tol=1e-10, abs_tol=1e-10
    )
    assert (result["rmse"] ** 2).to_list() == pytest.approx(result["mse"].to_list())


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("n", "size"), [(1_000_000, 1_000_000), (300_000, 70_001), (60, 7)])
def test_a_target_around_1e8_keeps_its_digits(n, size, weight):
    df = noisy(n, centre=1e8).sort("y")
    y, p = df["y"].to_numpy() - 1e8, df["p"].to_numpy() - 1e8
    w = weight and df["w"].to_numpy()
    (yy, yp), (_, pp) = np.cov(y, p, aweights=w)
    expected = r2_score(y, p, sample_weight=w), yp / math.sqrt(yy * pp)
    result = ev.from_sums(merged(df, size, weight=weight))
    assert result.select("r2", "ic").row(0) == pytest.approx(expected, abs=1e-6)


def test_a_steady_trend_around_1e8_keeps_its_digits_beside_a_group_around_0():
    trend = np.linspace(0, 3, 400_000)
    g = np.arange(400_000) % 2
    df = pl.DataFrame({"g": g, "y": trend + 1e8 * g, "p": np.sin(trend) + 1e8 * g})
    result = ev.metrics(ev.structs(df, target="y", m="p"), "m", by="g")
    for group in (0, 1):
        y, p = df.filter(g=group).select("y", "p").to_numpy().T - 1e8 * group
        expected = r2_score(y, p), np.corrcoef(y, p)[0, 1]
        assert result.select("r2", "ic").row(group) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("size", [3, 23, 50])
def test_a_constant_stays_constant_through_merges(size, weight):
    df = noisy(50).with_columns(y=0.1)
    parts = [ev.sums(part, "m", weight=weight) for part in df.iter_slices(size)]
    assert ev.from_sums(reduce(ev.merge_sums, parts)).select("r2", "ic").row(0) == (None, None)


def test_a_part_without_weight_adds_only_its_rows():
    real = ev.sums(noisy(40), "m", weight="w")
    weightless = ev.sums(noisy(5, centre=1e9).with_columns(w=0), "m", weight="w")
    assert weightless.row(0)[2:] == (5, 0, None, None, 0, 0, 0, 0, 0, 0)
    assert ev.from_sums(weightless, min_obs=1).row(0)[2:] == (5, None, None, None, None, None)
    undefined = weightless.with_columns(mean_y=math.nan, m2_y=math.nan)
    assert_frame_equal(
        ev.merge_sums(weightless, real, undefined), real.with_columns(pl.col("n") + 10)
    )


@pytest.mark.parametrize("function", [ev.sums, ev.auc])
def test_weights_are_checked(function):
    df = ev.structs(pl.DataFrame({"y": [0, 1] * 20, "p": range(40)}), target="y", m="p")

    def with_first(weight):
        return function(df.with_columns(w=pl.Series([weight] + [1.0] * 39)), "m", weight="w")

    assert_frame_equal(with_first(None), function(df[1:], "m"))
    for weight in (-1.0, math.nan, math.inf):
        with pytest.raises(ValueError, match="a weight must be finite and not negative"):
            with_first(weight)


def test_the_weight_of_a_row_that_is_left_out_is_not_checked():
    df = pl.DataFrame({"y": [math.nan, 1, 2], "p": [1.0, 1, 3], "w": [math.nan, 1, 2]})
    assert ev.sums(ev.structs(df, target="y", m="p"), "m", weight="w")["w"].to_list() == [3]


def test_one_weighted_row_has_no_spread():
    df = noisy(200).with_row_index("g")
    result = ev.from_sums(ev.sums(df, "m", by="g", weight="w"), min_obs=1)
    assert result["r2"].null_count() == result["ic"].null_count() == 200


def test_binary_sums_count_every_row():
    df = ev.structs(pl.DataFrame({"y": [0, 0, 1], "p": [0.1, 0.9, 0.8], "w": 2}), target="y", m="p")
    assert ev.sums(df, "m", binary=True).select("hits", "signed").row(0) == (2, 3)
    assert ev.sums(df, "m", binary=True, weight="w").select("hits", "signed").row(0) == (4, 6)


def test_merging_matches_columns_by_name_and_refuses_other_keys():
    df = noisy(40).with_columns(g=1, h=2)
    part = ev.sums(df, "m", by=["g", "h"])
    assert ev.merge_sums(part) is part
    assert_frame_equal(ev.merge_sums(part, part[:, ::-1]), ev.merge_sums(part, part))
    assert ev.merge_sums(*[part.select(ev.SUM_FIELDS)] * 2)["n"].to_list() == [80]
    with pytest.raises(ValueError, match=r"lack \['h'\]"):
        ev.merge_sums(part, ev.sums(df, "m", by="g"))
    with pytest.raises(ColumnNotFoundError, match="'cov'"):
        ev.from_sums(part.drop("cov"))


def test_counts_beyond_32_bits_do_not_wrap():
    part = ev.sums(noisy(40), "m").with_columns(n=pl.lit(4_000_000_000, pl.UInt32))
    assert ev.from_sums(ev.merge_sums(ev.merge_sums(part, part), part))["n"][0] == 12_000_000_000
