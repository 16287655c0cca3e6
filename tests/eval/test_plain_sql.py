"""The macros of a warehouse on a table of the user's, from a connection that is not ours."""

import math

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

from pamir_sql import Warehouse
from pamir_sql import eval as ev


@pytest.fixture(scope="module")
def loans():
    score, luck, weight = np.random.default_rng(0).random((3, 300))
    columns = {
        "key": ["a", "b", None] * 100,
        "pos": range(300),
        "y": luck < score,
        "weight": weight,
    }
    df = pl.DataFrame(
        columns | {"score": score.round(1), "pred": score.round(1), "value": luck - 0.4}
    )
    return ev.structs(df, target="y", m="pred")


@pytest.fixture(scope="module")
def sql(loans, tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "runs.duckdb"
    rows = loans.select("y", "score")
    Warehouse(path).import_scores(rows, name="m", score="score", dataset="book", target="y")
    with duckdb.connect(path, read_only=True) as connection:
        connection.register("loans", loans.to_arrow())
        yield lambda text: connection.sql(text).pl()


@pytest.mark.parametrize(
    ("query", "function", "options"),
    [
        ("from metrics_by('loans', is_binary := true)", ev.metrics, {"binary": True}),
        ("select * exclude (log_loss) from metrics_by(loans)", ev.metrics, {}),
        ("from sums_by('loans')", ev.sums, {}),
        ("from weighted_sums_by('loans', true)", ev.sums, {"weight": "weight", "binary": True}),
        ("select *, gini(auc) as gini from auc_by('loans')", ev.auc, {}),
        ("select *, gini(auc) as gini from weighted_auc_by('loans')", ev.auc, {"weight": "weight"}),
    ],
)
def test_macros_give_what_the_functions_give(sql, loans, query, function, options):
    expected = function(loans, "m", by="key", **options).drop("slot", "target")
    assert_frame_equal(sql(query).sort("key"), expected, check_dtypes=False)


@pytest.mark.parametrize("macro", ["sums_by", "weighted_sums_by"])
def test_a_key_around_1e8_keeps_its_digits_beside_keys_around_0(sql, loans, macro):
    result = sql(f"""
        with moved as (
            select key, weight, pred, value + case when key is null then 1e8 else 0 end as y
            from loans
        )
        from {macro}('moved') order by key nulls first""")
    assert result["key"].to_list() == [None, "a", "b"]
    for key, m2_y in result.select("key", "m2_y").rows():
        rows = loans.filter(pl.col("key").eq_missing(key))
        y = rows["value"].to_numpy()
        w = rows["weight"].to_numpy() if macro == "weighted_sums_by" else np.ones(len(y))
        assert m2_y == pytest.approx(w @ (y - np.average(y, weights=w)) ** 2, rel=1e-7)


def test_sums_of_windows_merge_into_the_whole(sql, loans):
    result = sql("""
        with cut as (select {'k': key, 'start': window_start(pos, 70)} as key, y, pred from loans),
        parts as (select * replace (key.k as key) from sums_by('cut')),
        whole as (from merge_sums('parts'))
        select * exclude (rmse) from from_sums('whole') order by key nulls first""")
    expected = ev.metrics(loans, "m", by="key").drop("slot", "target")
    assert_frame_equal(result, expected, check_dtypes=False)


def test_score_levels_count_up_to_each_score(sql, loans):
    for macro, weight in (("score_levels", 1), ("weighted_score_levels", pl.col("weight"))):
        levels = sql(f"from {macro}('loans') where key = 'a'")
        assert len(levels) == loans.filter(key="a")["score"].n_unique()
        for level in levels.rows(named=True):
            below = loans.filter(pl.col("score") <= level["score"], key="a")
            totals = below.select(d=(pl.col("y") * weight).sum(), r=(~pl.col("y") * weight).sum())
            assert (level["defaults_upto"], level["repaid_upto"]) == pytest.approx(totals.row(0))


def test_losses(sql, loans):
    result = sql("select avg(squared_error(y, weight)), avg(log_loss(y, weight)) from loans")
    y, p = loans["y"], loans["weight"]
    assert result.row(0) == pytest.approx((sk.brier_score_loss(y, p), sk.log_loss(y, p)))
    edges = sql(
        "select log_loss(1, 0), log_loss(1, null), log_loss(null, 0.5), auc_from_ranks(4, 2, 2)"
    )
    assert edges.row(0) == (pytest.approx(-math.log(1e-15)), None, None, 0.5)


@pytest.mark.parametrize(("macro", "by"), [("seqtest", []), ("seqtest_by", ["key"])])
def test_sequential_tests(sql, loans, macro, by):
    result = sql(
        f"select log_e_pos, log_e_neg, n_pos, n_neg, n_eff from {macro}('loans') order by pos"
    )
    expected = ev.seqtest(loans, targets="value", by=by)["seqtest"].struct.unnest()
    np.testing.assert_allclose(result.to_numpy(), expected.to_numpy(), atol=1e-12)


def test_windows_ignore_the_time_zone_of_the_session(sql):
    result = sql("""
        set timezone = 'Pacific/Auckland';
        with late as (select timestamptz '2024-01-31 20:00:00+00' as t)
        select
            epoch(window_start(t, interval 1 month)) = epoch(timestamp '2024-01-01'),
            window_start(t, interval 1 month, 'Asia/Tokyo') = timestamptz '2024-02-01 00:00:00+09',
            window_start(date '2024-05-05', interval 3 months) = date '2024-04-01'
        from late""")
    assert result.row(0) == (True, True, True)
