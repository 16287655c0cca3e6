"""`pamir_sql.eval` beside polars-online and scikit-learn, from frame to frame."""

import json
import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import polars_online
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Row, in_new_process, newer_polars_online, side_by_side
from pamir_sql import Warehouse
from pamir_sql import eval as ours

MILLION = 1_000_000
AGGREGATES = ("metrics", "rolling_metrics", "compare_specs", "sums")
OTHERS = ("from_sums", "merge_sums", "seqtest", "unpack")


@dataclass(frozen=True)
class Case:
    functions: tuple[str, ...]
    target: float
    rows: int
    slots: int = 4
    groups: int = 0
    text_keys: bool = False
    centre: float = 0
    parts: int = 1000
    weighted: bool = False
    # The target is against the faster of polars-online 0.5.1 and 1.3.0, or against 0.5.1 alone.
    both_versions: bool = True

    def label(self, function: str) -> str:
        size = f"{self.parts:,} parts" if function == "merge_sums" else f"{self.rows:,} rows"
        kind = "text groups" if self.text_keys else "groups"
        groups = f", {self.groups:,} {kind}" if self.groups else ""
        slots = "" if function == "seqtest" else f", {self.slots} slot{'s' * (self.slots > 1)}"
        centre = f", target around {self.centre:,}" if self.centre else ""
        weighted = ", weighted" if self.weighted else ""
        return f"{function}, {size}{slots}{groups}{centre}{weighted}"


CASES = (
    Case(AGGREGATES, 3, 5 * MILLION),
    Case(AGGREGATES, 3, 5 * MILLION, groups=100),
    Case(("metrics", "compare_specs"), 2, 5 * MILLION, groups=100_000),
    # The peer's long form of 5 million rows and 50 slots would not fit in 16 GB.
    Case(("metrics",), 2, MILLION, slots=50, groups=100),
    Case(("metrics",), 2, 3 * MILLION, slots=2, groups=1000, text_keys=True),
    Case(("metrics",), 2, 5 * MILLION, centre=1000),
    Case(("metrics",), 2, 5 * MILLION, slots=1),
    Case(("sums",), 3, 4 * MILLION, slots=5, weighted=True),
    Case(("seqtest", "unpack"), 1, 5 * MILLION, both_versions=False),
    Case(("seqtest",), 1, 5 * MILLION, groups=100, both_versions=False),
    Case(("merge_sums",), 0.7, 100_000, both_versions=False),
    Case(("merge_sums",), 0.7, 100_000, groups=100, both_versions=False),
    Case((*AGGREGATES, *OTHERS), 1 / 2, 10_000, parts=10),
    Case((*AGGREGATES, "seqtest"), 1 / 2, 10_000, groups=100),
)


def bank_output(case: Case) -> pl.DataFrame:
    """The spec `m` with all slots, and `a` and `b` with half each; the first rows are warm-up."""
    rng = np.random.default_rng(0)
    y = rng.normal(case.centre, size=case.rows)
    slots = pl.DataFrame(
        {f"pred_y__r{i}": 0.3 * y + rng.normal(size=case.rows) for i in range(case.slots)}
    ).select(pl.when(pl.int_range(pl.len()) >= 20).then(pl.all()))
    groups = pl.Series(rng.integers(0, case.groups or 1, case.rows))
    half = (case.slots + 1) // 2
    return pl.DataFrame(
        {
            "t": np.arange(case.rows),
            "g": "regional branch " + groups.cast(pl.String) if case.text_keys else groups,
            "y": y,
            "exposure": rng.lognormal(size=case.rows),
            "m": slots.to_struct(),
            "a": slots[:, :half].to_struct(),
            "b": slots[:, -half:].to_struct(),
        }
    )


def call(module: Any, function: str, case: Case, df: pl.DataFrame) -> Callable[[], object]:
    """One call of `function`, in the spelling of `module`: 1.3.0 renamed several arguments."""
    renamed = hasattr(module, "window_metrics")
    by = {"group" if renamed else "by": ["g"]} if case.groups else {}
    # Many groups get one window, so that each keeps the 30 rows that it needs to be reported.
    window = case.rows // max(1, min(50, case.rows // (100 * (case.groups or 1))))
    match function:
        case "rolling_metrics" if renamed:
            return partial(module.window_metrics, df, "m", clock="t", every=window, **by)
        case "rolling_metrics":
            return partial(module.rolling_metrics, df, "m", clock="t", window=window, **by)
        case "compare_specs":
            return partial(module.compare_specs, df, ["a", "b"], **by)
        case "seqtest":
            return partial(module.seqtest, df, targets=["y"], **by)
        case "sums" if case.weighted:
            return partial(module.sums, df, "m", weight="exposure", **by)
        case "from_sums":
            return partial(module.from_sums, module.sums(df, "m", **by))
        case "merge_sums":
            part = module.sums(df, "m", **by)
            return partial(module.merge_sums, *(part.clone() for _ in range(case.parts)))
    return partial(getattr(module, function), df, "m", **by)


def repeats(case: Case, function: str) -> int:
    if case.rows < MILLION or function == "unpack":
        return 10
    return 1 if case.slots > 4 or case.groups > 1000 else 2


def peer_seconds(number: int) -> dict[str, float]:
    """The times of whichever polars-online this process has imported."""
    case = CASES[number]
    df = bank_output(case)
    return {
        name: side_by_side(call(polars_online.eval, name, case, df), repeat=repeats(case, name))[0]
        for name in case.functions
    }


def newer_peer_seconds(number: int) -> dict[str, float]:
    code = f"import json, benchmarks.frames as f; print(json.dumps(f.peer_seconds({number})))"
    done = in_new_process(code, {"PYTHONPATH": str(newer_polars_online())})
    seconds: dict[str, float] = json.loads(done.stdout)
    return seconds


def against_polars_online(number: int) -> Iterator[Row]:
    case = CASES[number]
    newer = newer_peer_seconds(number) if case.both_versions else {}
    df = bank_output(case)
    for name in case.functions:
        works = (call(module, name, case, df) for module in (ours, polars_online.eval))
        mine, older = side_by_side(*works, repeat=repeats(case, name))
        theirs, version = min((older, "0.5.1"), (newer.get(name, math.inf), "1.3.0"))
        yield Row(case.label(name), mine, f"polars-online {version}", theirs, case.target)


def loans(rows: int) -> pl.DataFrame:
    """A book with 16% defaults, and a score both as it is and rounded to 101 grades."""
    rng = np.random.default_rng(1)
    score = rng.random(rows)
    return pl.DataFrame(
        {
            "y": (rng.random(rows) < 0.32 * score).astype(np.int8),
            "score": score,
            "grade": score.round(2),
            "exposure": rng.lognormal(size=rows),
        }
    )


def aucs() -> Iterator[Row]:
    df = ours.structs(loans(5 * MILLION), target="y", distinct="score", tied="grade")
    y, score, grade, exposure = (df[name].to_numpy() for name in df.columns[:4])
    with tempfile.TemporaryDirectory() as folder:
        warehouse = Warehouse(Path(folder) / "runs.duckdb")
        warehouse.import_scores(loans(1000), name="m", score="score", dataset="book", target="y")
        with duckdb.connect(Path(folder) / "runs.duckdb", read_only=True) as connection:
            connection.register("mine", df.select("y", "score", key=0).to_arrow())
            mine, macro, sklearn = side_by_side(
                lambda: ours.auc(df, "distinct"),
                lambda: connection.sql("from auc_by('mine')").fetchall(),
                lambda: roc_auc_score(y, score),
                repeat=2,
            )
    work = "auc, 5,000,000 distinct scores, Int8 target, 16% defaults"
    yield Row(work, mine, "scikit-learn", sklearn, 3)
    yield Row("auc_by from plain SQL, 5,000,000 distinct scores", macro, "scikit-learn", sklearn, 2)
    mine, sklearn, weighted, sklearn_weighted = side_by_side(
        lambda: ours.auc(df, "tied"),
        lambda: roc_auc_score(y, grade),
        lambda: ours.auc(df, "distinct", weight="exposure"),
        lambda: roc_auc_score(y, score, sample_weight=exposure),
        repeat=2,
    )
    yield Row("auc, 5,000,000 rows on 101 scores", mine, "scikit-learn", sklearn, 2)
    yield Row("auc, 5,000,000 weighted rows", weighted, "scikit-learn", sklearn_weighted, 2)


def parquet(folder: Path) -> Iterator[Row]:
    chunk = bank_output(Case((), 2, 5 * MILLION, groups=100)).drop("a", "b", "exposure")
    small, large = folder / "small.parquet", folder / "large.parquet"
    chunk.write_parquet(small)
    mine, peer = side_by_side(
        lambda: ours.metrics(small, "m", by=["g"]),
        lambda: polars_online.eval.metrics(pl.read_parquet(small), "m", by=["g"]),
        repeat=2,
    )
    yield Row("metrics from Parquet, 5,000,000 rows", mine, "polars-online 0.5.1", peer, 2)

    pl.concat([chunk.lazy()] * 20).sink_parquet(large, compression="uncompressed")
    done = in_new_process(f"import pamir_sql.eval as e; e.metrics({str(large)!r}, 'm', by='g')")
    yield Row("metrics from Parquet, 100,000,000 rows", done.peak_mb, "limit", 1000, 1, "MB")


def stored_run(folder: Path) -> Iterator[Row]:
    df = loans(2 * MILLION).select("y", "score")
    warehouse = Warehouse(folder / "runs.duckdb")
    warehouse.import_scores(df, name="m", score="score", dataset="book", target="y")
    saved = folder / "run.parquet"
    df.select("y", m=pl.struct(pred_y="score")).with_row_index("pos").write_parquet(saved)
    options = {"clock": "pos", "window": 1000, "binary": True}
    mine, peer = side_by_side(
        lambda: ours.rolling_metrics(warehouse.scores("m"), "m", **options),
        lambda: polars_online.eval.rolling_metrics(pl.read_parquet(saved), "m", **options),
    )
    work = "rolling_metrics of a stored run, 2,000,000 rows"
    yield Row(work, mine, "polars-online 0.5.1 from Parquet", peer, 1.5)


def measure() -> Iterator[Row]:
    for number in range(len(CASES)):
        yield from against_polars_online(number)
    yield from aucs()
    with tempfile.TemporaryDirectory() as folder:
        yield from parquet(Path(folder))
        yield from stored_run(Path(folder))
