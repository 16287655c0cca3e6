"""`metrics`, `compare_specs` and `auc` against NumPy, SciPy and scikit-learn."""

import math

import numpy as np
import polars as pl
import pytest
from polars.exceptions import ColumnNotFoundError
from polars.testing import assert_frame_equal
from scipy.stats import pearsonr
from sklearn import metrics as sk

from pamir_sql import eval as ev


def scored(y, pred, dtype=pl.Float64, **columns):
    struct = pl.DataFrame({"pred_y": pl.Series(pred, dtype=dtype, strict=False)}).to_struct()
    return pl.DataFrame({**columns, "y": pl.Series(y, dtype=dtype, strict=False), "m": struct})


def only_row(df, **options):
    (row,) = ev.metrics(df, "m", min_obs=1, **options).rows(named=True)
    return row


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    p = rng.random(900)
    df = pl.DataFrame(
        {
            "grade": rng.choice(["B", "A", "C"], 900),
            "bad": (rng.random(900) < p).astype(int),
            "fine": p,
            "coarse": pl.Series(p.round(1)).scatter(range(100), None),
            "exposure": rng.lognormal(size=900),
        }
    )
    return ev.structs(df, target="bad", a="fine", b="coarse")


def test_each_slot_and_group_has_its_own_rows():
    rng = np.random.default_rng(1)
    u, v, *preds = rng.normal(size=(5, 400)).round(1)
    preds[0][:50], v[300:] = np.nan, np.nan
    slots = {"pred_v": preds[0], "pred_u__r1": preds[1], "pred_u@h5": preds[2]}
    g = rng.integers(0, 3, 400)
    df = pl.DataFrame({"g": g, "u": u, "v": v, "m": pl.DataFrame(slots).to_struct()})

    expected = []
    for slot, target in (("pred_u@h5", "u"), ("pred_u__r1", "u"), ("pred_v", "v")):
        for group in range(3):
            y, pred = df[target].to_numpy(), slots[slot]
            keep = (g == group) & ~np.isnan(y + pred)
            y, pred = y[keep], pred[keep]
            hit_rate = np.mean((np.sign(y) == np.sign(pred))[y != 0])
            figures = sk.r2_score(y, pred), pearsonr(y, pred)[0], hit_rate
            expected.append((slot, target, group, len(y), *figures, sk.mean_squared_error(y, pred)))
    schema = {"slot": str, "target": str, "g": int, "n": pl.UInt32}
    schema |= dict.fromkeys(["r2", "ic", "hit_rate", "mse"], float)
    assert_frame_equal(
        ev.metrics(df, "m", by=["g"]), pl.DataFrame(expected, schema, orient="row"), rel_tol=1e-12
    )


def test_binary_metrics(loans):
    y, p = loans["bad"], loans["fine"]
    (row,) = ev.metrics(loans, "a", binary=True, auc=True).rows(named=True)
    assert list(row)[2:] == ["n", "r2", "ic", "hit_rate", "log_loss", "mse", "auc"]
    assert row["hit_rate"] == pytest.approx(sk.accuracy_score(y, p > 0.5))
    assert row["log_loss"] == pytest.approx(sk.log_loss(y, p))
    assert row["mse"] == pytest.approx(sk.brier_score_loss(y, p))
    assert row["auc"] == pytest.approx(sk.roc_auc_score(y, p))


def test_small_groups_are_dropped_and_null_is_a_group():
    df = scored([1, 2, 3, 4, 5], [1, 2, 3, 4, 6], g=["b", None, None, "a", "a"])
    assert ev.metrics(df, "m", by="g", min_obs=2).select("g", "n").rows() == [(None, 2), ("a", 2)]
    assert ev.metrics(df, "m").is_empty()
    assert (
        ev.metrics(df.clear(), "m", by="g", min_obs=0).schema == ev.metrics(df, "m", by="g").schema
    )


@pytest.mark.parametrize("dtype", [pl.Int32, pl.UInt16, pl.Float32, pl.Decimal(9, 2), pl.Int128])
def test_narrow_types_are_computed_in_doubles(dtype):
    row = only_row(scored([50000, 60000, 10], [0, 0, 10], dtype))
    assert row["mse"] == pytest.approx(6.1e9 / 3, rel=1e-15)


def test_a_certain_float32_prediction_has_a_finite_log_loss():
    df = scored([0, 1], [1, 1], pl.Float32).cast({"y": pl.Boolean})
    assert only_row(df, binary=True)["log_loss"] == pytest.approx(-math.log(1 - (1 - 1e-15)) / 2)


@pytest.mark.parametrize("n", [3, 100_001])
@pytest.mark.parametrize("value", [0.1, 0.0, -1e8 / 3])
def test_what_never_varies_gives_null(n, value):
    flat, varying = [value] * n, np.arange(n)
    row = only_row(scored(flat, varying))
    assert (row["r2"], row["ic"]) == (None, None)
    row = only_row(scored(varying, flat))
    assert row["ic"] is None
    assert row["r2"] == pytest.approx(sk.r2_score(varying, flat))


def test_variation_far_below_one_is_still_variation():
    row = only_row(scored([1e-100, 2e-100, 4e-100], [1e-100, 2e-100, 4e-100]))
    assert (row["r2"], row["ic"]) == (1, pytest.approx(1))


def test_hits():
    assert only_row(scored([0, 0], [1, -1]))["hit_rate"] is None
    assert only_row(scored([1e-200, -1, 1, 0], [1e-200, 0, -1, 0]))["hit_rate"] == 1 / 3
    assert only_row(scored([0, 1], [0.5, 0.5]), binary=True)["hit_rate"] == 0.5


def test_nan_is_dropped_like_null():
    messy = scored([1, math.nan, 2, None, 5, 3], [2, 1, math.nan, 1, None, 3])
    assert only_row(messy) == only_row(scored([1, 3], [2, 3]))


@pytest.mark.parametrize(
    ("y", "pred", "options", "message"),
    [
        ([0, 2], [0.1, 0.2], {"binary": True}, "0 or 1, but holds 2"),
        ([0, 0.5], [0.1, 0.2], {"auc": True}, "0 or 1, but holds 0.5"),
        ([0, 1], [0.1, 1.2], {"binary": True}, r"\[0, 1\], but one is 1.2"),
        ([0, 1], [-0.1, 1], {"binary": True}, r"\[0, 1\], but one is -0.1"),
        ([0, 1], [0, math.inf], {}, "infinite"),
        ([-math.inf, 1], [0, 1], {}, "infinite"),
        ([1e200, -1e200], [0, 1], {}, "beyond 1e100"),
    ],
)
def test_values_that_cannot_be_scored(y, pred, options, message):
    with pytest.raises(ValueError, match=message):
        only_row(scored(y, pred), **options)


def test_wrong_arguments(loans):
    with pytest.raises(KeyError, match="no spec 'z'"):
        ev.metrics(loans, "z")
    with pytest.raises(TypeError, match="not a struct"):
        ev.metrics(loans, "fine")
    with pytest.raises(TypeError, match="no pred_"):
        ev.metrics(loans.with_columns(s=pl.struct("fine")), "s")
    with pytest.raises(TypeError, match="'bad' must be numeric"):
        ev.metrics(loans.cast({"bad": pl.String}), "a")
    with pytest.raises(ValueError, match="cannot find the target"):
        ev.metrics(loans, "a", targets=["fine"])
    with pytest.raises(ValueError, match="no such column"):
        ev.metrics(loans.drop("bad"), "a", targets=["bad"])
    with pytest.raises(ColumnNotFoundError, match="'z'"):
        ev.metrics(loans, "a", by=["z"])


def test_a_string_is_one_name(loans):
    named = loans.rename({"a": "gbdt"})
    assert_frame_equal(
        ev.compare_specs(named, "gbdt", by="grade", targets="bad"),
        ev.compare_specs(named, ["gbdt"], by=["grade"], targets=["bad"]),
    )


def test_compare_specs_stacks_metrics_in_the_order_given(loans):
    stacked = pl.concat(
        ev.metrics(loans, name, by="grade", binary=True).select(pl.lit(name).alias("spec"), "*")
        for name in "ba"
    )
    assert_frame_equal(ev.compare_specs(loans, iter("ba"), by="grade", binary=True), stacked)
    assert ev.compare_specs(loans, []).shape == (0, 0)


def test_common_rows_are_those_that_every_spec_predicted(loans):
    assert_frame_equal(
        ev.compare_specs(loans, ["a", "b"], by="grade", common_rows=True),
        ev.compare_specs(loans[100:], ["a", "b"], by="grade"),
    )


def test_common_rows_are_found_target_by_target():
    a = {"pred_u": [math.nan, 1.0, 2.0, 3.0], "pred_v": [1.0, 2.0, 3.0, 4.0]}
    b = {"pred_u": [0.0, None, 2.0, 3.0], "pred_v": [1.0, 2.0, 3.0, None]}
    specs = {name: pl.DataFrame(slots).to_struct() for name, slots in {"a": a, "b": b}.items()}
    df = pl.DataFrame({"u": range(4), "v": range(4), **specs})
    result = ev.compare_specs(df, ["a", "b"], min_obs=1, common_rows=True)
    assert result.select("spec", "target", "n", "mse").rows() == [
        ("a", "u", 2, 0),
        ("a", "v", 3, 1),
        ("b", "u", 2, 0),
        ("b", "v", 3, 1),
    ]


@pytest.mark.parametrize("weight", [None, "exposure"])
@pytest.mark.parametrize(("spec", "column"), [("a", "fine"), ("b", "coarse")])
def test_auc_equals_scikit_learn(loans, spec, column, weight):
    result = ev.auc(loans, spec, by="grade", weight=weight)
    assert result.columns == ["slot", "target", "grade", "n", "n_defaults", "auc", "gini"]
    assert result["grade"].to_list() == ["A", "B", "C"]
    for row in result.rows(named=True):
        rows = loans.filter(grade=row["grade"]).drop_nulls(column)
        auc = sk.roc_auc_score(rows["bad"], rows[column], sample_weight=weight and rows[weight])
        assert (row["n"], row["n_defaults"]) == (len(rows), rows["bad"].sum())
        assert (row["auc"], row["gini"]) == pytest.approx((auc, 2 * auc - 1), abs=1e-12)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("y", "score", "auc"),
    [
        ([0, 1, 0, 1, 1], [0.3] * 5, 0.5),
        ([0, 0, 1, 1, 1], [0, 1, 0, 1, 1], 7 / 12),
        ([0, 1], [0, 1e-10], 1),
        ([0, 1], [0.0, -0.0], 0.5),
        ([0, 1, 0, 1], [0.0101, 0.0102, 0.0103, 0.0119], 0.75),
        ([0, 1, 0], [-math.inf, math.inf, math.nan], 1),
        ([1, 1], [0.1, 0.2], None),
    ],
)
def test_auc_of_small_cases(y, score, auc, weight):
    df = scored(y, score, w=[2] * len(y))
    assert ev.auc(df, "m", min_obs=1, weight=weight)["auc"].to_list() == [auc]
