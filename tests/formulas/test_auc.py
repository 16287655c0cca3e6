import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from pamir_sql import engine


def run_macro(macro, **columns):
    with engine.scratch() as connection:
        connection.register("mine", pl.DataFrame(columns))
        return connection.sql(f"from {macro}(mine) order by all").pl()


@pytest.mark.parametrize(
    ("y", "score", "auc"),
    [
        ([0, 1, 1, 0], [0.3] * 4, 0.5),
        ([0, 0, 1, 1, 1], [0, 1, 0, 1, 1], 7 / 12),
        ([0, 1], [0, 1e-10], 1),
        ([0, 1, 0, 1], [0.0100, 0.0101, 0.0102, 0.0120], 0.75),
        ([0, 1], [0.0, -0.0], 0.5),
        ([1, 1], [0.1, 0.2], None),
    ],
)
def test_small_aucs(y, score, auc):
    table = {"key": 0, "pos": range(len(y)), "y": y, "score": np.array(score, float)}
    assert run_macro("auc_by", **table)["auc"].item() == pytest.approx(auc, abs=1e-15)
    assert run_macro("cumulative_auc", **table)["auc"][-1] == pytest.approx(auc, abs=1e-15)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans(), st.integers(0, 5)), min_size=1))
def test_the_cumulative_auc_at_every_row(rows):
    key, y, score = map(np.array, zip(*rows, strict=True))
    curve = run_macro("cumulative_auc", key=key, pos=range(len(y)), y=y, score=score / 7)
    assert curve.height == len(rows)
    for group, pos, auc in curve.select("key", "pos", "auc").rows():
        so_far = (key == group) & (np.arange(len(y)) <= pos)
        expected = roc_auc_score(y[so_far], score[so_far]) if len(set(y[so_far])) == 2 else None
        assert auc == pytest.approx(expected, abs=1e-12)
