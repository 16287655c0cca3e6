"""Every function gives the same from every source, whatever the columns are called."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pamir_sql import Warehouse
from pamir_sql import eval as ev

CALLS = {
    "metrics": lambda df: ev.metrics(df, "a", by="dataset", binary=True, auc=True),
    "rolling": lambda df: ev.rolling_metrics(df, "a", clock="pos", window=100, by="dataset"),
    "calendar": lambda df: ev.rolling_metrics(df, "a", clock="time", window="1q", auc=True),
    "compare": lambda df: ev.compare_specs(df, ["b", "a"]),
    "common": lambda df: ev.compare_specs(df, ["b", "a"], common_rows=True),
    "auc": lambda df: ev.auc(df, "b", weight="pos"),
    "sums": lambda df: ev.sums(df, "a", by="y", weight="pos"),
    "from_sums": lambda df: ev.from_sums(ev.merge_sums(ev.sums(df, "a"), ev.sums(df, "b"))),
    "unpack": lambda df: ev.unpack(df, "b").select("pos", *ev.RESERVED),
    "seqtest": lambda df: ev.seqtest(df, a="a", b="b", by="dataset")["seqtest"].struct.unnest(),
    "structs": lambda df: ev.structs(df, target="y", c="pos").select("c"),
}


@pytest.fixture(scope="module")
def book():
    a, b, luck = np.random.default_rng(0).random((3, 400))
    days = pl.datetime_range(datetime(2020, 1, 1), datetime(2022, 1, 1), eager=True)[:400]
    columns = {"dataset": "book", "pos": range(400), "time": days, "y": (luck < a).astype(int)}
    return pl.DataFrame({**columns, "a": a, "b": b})


@pytest.fixture(scope="module")
def frame(book):
    return ev.structs(book, target="y", a="a", b="b")


@pytest.fixture(scope="module")
def sources(book, frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    file, parts = folder / "it's [1].parquet", folder / "pos=1"
    frame.write_parquet(file)
    parts.mkdir()
    frame[:150].write_parquet(parts / "0.parquet")
    frame[150:, ::-1].write_parquet(parts / "1.parquet")
    warehouse = Warehouse(folder / "runs.duckdb")
    for name in "ab":
        rows = book.select("time", "y", name)
        warehouse.import_scores(
            rows, name=name, score=name, dataset="book", target="y", time="time"
        )
    return {
        "lazy": frame.lazy(),
        "chunks": pl.concat(frame.iter_slices(7)),
        "arrow": frame.to_arrow(),
        "file": file,
        "glob": f"{parts}/*.parquet",
        "folder": parts,
        "stored": warehouse.scores("a", "b"),
    }


@pytest.mark.parametrize("call", CALLS)
def test_all_sources_agree(frame, sources, call):
    expected = CALLS[call](frame)
    assert not expected.is_empty()
    for kind, source in sources.items():
        assert_frame_equal(CALLS[call](source), expected, check_dtypes=kind != "stored")


def test_threads_do_not_meet(frame, sources):
    def first_n(window):
        source = sources["stored"] if window % 2 else frame
        return ev.rolling_metrics(source, "a", clock="pos", window=window)["n"][0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(first_n, range(40, 60))) == list(range(40, 60))


def test_files_of_different_types_are_widened(tmp_path):
    for name, y in {"0": 1, "1": 0.5}.items():
        pl.select(y=y, g=y, m=pl.struct(pred_y=0)).write_parquet(tmp_path / f"{name}.parquet")
    result = ev.metrics(tmp_path, "m", by="g", min_obs=1)
    assert result.select("g", "mse").rows() == [(0.5, 0.25), (1, 1)]


def test_what_is_not_a_source(tmp_path):
    with pytest.raises(TypeError, match="got list"):
        ev.metrics([1], "m")
    with pytest.raises(FileNotFoundError, match="no Parquet file"):
        ev.metrics(tmp_path / "*.parquet", "m")
    (tmp_path / "a.csv").write_text("y,pred\n1,2\n3,4\n")
    with pytest.raises(ValueError, match="as Parquet"):
        ev.metrics(tmp_path / "a.csv", "m")


@pytest.fixture(params=["frame", "parquet"])
def saved(request, tmp_path):
    def save(df):
        df.write_parquet(tmp_path / "rows.parquet")
        return df if request.param == "frame" else tmp_path / "rows.parquet"

    return save


@pytest.mark.parametrize(
    "name", ["G", 'a"; drop table x; --', "m.pred_t", "a b", "*", "^g.*$", "{0}", "$1", "pred", "y"]
)
def test_a_name_is_only_a_name(saved, name):
    slots = pl.DataFrame({f"pred_{name}": [1.0, 2.0, 4.0], "pred_g": [5.0, 5.0, 5.0]}).to_struct()
    source = saved(pl.DataFrame({"g": [9, 9, 9], name: [1, 2, 2], "m": slots, "M": [0, 0, 0]}))
    own = pl.col("slot") == f"pred_{name}"

    def column(result, label):
        return result.filter(own)[label].to_list()

    result = ev.metrics(source, "m", by=[name], min_obs=1)
    assert (column(result, name), column(result, "mse")) == ([1, 2], [0, 2])
    result = ev.rolling_metrics(source, "m", clock=name, window=2, min_obs=1)
    assert column(result, "window_start") == [0, 2]
    sums = ev.sums(source, "m", by=[name], weight=name)
    assert column(ev.merge_sums(sums, sums[:, ::-1]), "w") == [2, 8]
    assert column(ev.from_sums(sums, min_obs=1), name) == [1, 2]
    assert column(ev.unpack(source, "m"), "y") == [1, 2, 2]
    result = ev.seqtest(source, targets=[name], by=[name], min_periods=1, name=name)
    assert result[name].struct.unnest()[f"n_pos_{name}"].to_list() == [None, None, 1]
    assert ev.structs(source, target=name, s="g")["s"][0][f"resid_{name}"] == -8


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("slot", ev.metrics),
        ("target", ev.sums),
        ("n", ev.metrics),
        ("w", ev.sums),
        ("gini", ev.auc),
        ("spec", ev.compare_specs),
        ("window_start", lambda *a, by: ev.rolling_metrics(*a, by=by, clock="pos", window=9)),
        ("rmse", lambda *a, by: ev.from_sums(ev.sums(*a, by=by))),
    ],
)
def test_a_key_named_like_a_result_is_refused(frame, name, call):
    with pytest.raises(ValueError, match=f"two columns named '{name}'"):
        call(frame.rename({"dataset": name}), "a", by=[name])


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"])),
        pl.Series(["a", "b"], dtype=pl.Categorical),
        pl.Series(["Z", "a"]),
        pl.Series([False, True]),
        pl.Series([1, 2], dtype=pl.UInt8),
        pl.Series([0.1, float("nan")], dtype=pl.Float32),
        pl.Series([Decimal("0.10"), Decimal("0.25")]),
        pl.Series([date(1960, 1, 1), date(2024, 1, 1)]),
        pl.Series([time(1), time(2)]),
        pl.Series([timedelta(0), timedelta(days=40)]),
        pl.Series([1, 2]).cast(pl.Datetime("ns")),
        pl.Series([1, 2]).cast(pl.Datetime("ns", "Asia/Tokyo")),
        pl.Series([1, 2]).cast(pl.Datetime("ms", "Asia/Tokyo")),
        pl.Series([b"a", b"b"]),
    ],
    ids=lambda keys: str(keys.dtype),
)
def test_keys_keep_their_type_and_order(saved, keys):
    df = pl.DataFrame({"k": keys.gather([1, None, 0, 1])}).with_columns(y=1, m=pl.struct(pred_y=0))
    part = ev.sums(saved(df), "m", by="k")
    expected = pl.DataFrame({"k": keys.gather([None, 0, 1]), "w": [2.0, 2.0, 4.0]})
    assert_frame_equal(ev.merge_sums(part, part).select("k", "w"), expected)
