"""`unpack`, `structs`, and which target a slot belongs to."""

import polars as pl
import pytest

from pamir_sql import eval as ev


def targets_of(stems, columns, **options):
    slots = pl.struct(**{f"pred_{stem}": 0.0 for stem in stems})
    df = pl.select(**dict.fromkeys(columns, 1.0), m=slots)
    return ev.unpack(df, "m", **options)["target"].to_list()


def test_unpack_goes_slot_after_slot():
    slots = pl.DataFrame({"pred_y": [0.5, None], "n_eff": [0, 1], "pred_a": [3.0, 4.0]})
    df = pl.DataFrame(
        {"id": [7, 8], "y": [1, 0], "a": [2.5, 5.0], "slot": "x", "m": slots.to_struct()}
    )
    long = ev.unpack(df.with_columns(other=pl.struct("id")), "m")
    assert long.columns == ["id", "a", *ev.RESERVED]
    assert long.rows() == [
        (7, 2.5, "pred_y", "y", 0.5, 1),
        (8, 5, "pred_y", "y", None, 0),
        (7, 2.5, "pred_a", "a", 3, 2.5),
        (8, 5, "pred_a", "a", 4, 5),
    ]
    assert ev.unpack(df.clear(), "m").schema == long.schema
    bare = df.select("y", m=pl.struct(pred_y=0.5))
    assert ev.unpack(bare, "m").rows() == [("pred_y", "y", 0.5, 1), ("pred_y", "y", 0.5, 0)]
    assert ev.unpack(bare.clear(), "m").is_empty()


def test_the_longest_fitting_target_wins():
    stems = ["r", "r_5", "r__5@h1", "r__5x", "r_5__l1"]
    assert targets_of(stems, ["r", "r_5", "r__5"]) == ["r", "r_5", "r__5", "r", "r_5"]
    assert targets_of(["r__5"], ["r", "r__5"], targets=["r"]) == ["r"]
    assert targets_of(["r__5"], ["r", "r__5"], spec={"targets": ["r"]}) == ["r"]
    with pytest.raises(ValueError, match="'pred_rr'"):
        targets_of(["rr"], ["r"])
    with pytest.raises(ValueError, match="lists its 'targets'"):
        targets_of(["r"], ["r"], spec={})


@pytest.mark.parametrize("order", [["y", "y__a"], ["y__a", "y"]])
@pytest.mark.parametrize("instances", [[""], ["@h5", "@h50"]])
@pytest.mark.parametrize("with_spec", [True, False])
def test_the_layout_settles_a_name_that_fits_two_targets(order, instances, with_spec):
    grid = [(t, f"{t}__{s}{at}") for at in instances for t in order for s in "ab"]
    grid += [(t, f"{t}__selected") for t in order]
    owners, stems = zip(*grid, strict=True)
    spec = {"targets": order} if with_spec else None
    assert targets_of(stems, ["y", "y__a"], spec=spec) == list(owners)


def test_structs_wraps_plain_columns():
    df = pl.DataFrame({"bad": [True, False], "pd": [0.75, None], "rule": [1, 1]})
    wrapped = ev.structs(df, target="bad", gbdt="pd", rule="rule")
    assert wrapped.columns == ["bad", "pd", "rule", "gbdt"]
    assert wrapped["gbdt"].struct.unnest().rows() == [(0.75, 0.25), (None, None)]
    assert wrapped["rule"][1] == {"pred_bad": 1, "resid_bad": -1}
    with pytest.raises(ValueError, match="at least one prediction"):
        ev.structs(df, target="bad")
    with pytest.raises(ValueError, match="replace the target"):
        ev.structs(df, target="bad", bad="pd")
