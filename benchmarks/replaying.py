"""Replay and decay, against refitting for each setting and against pandas."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import cadence, tables
from benchmarks.harness import Row, in_new_process, seconds, side_by_side
from pamir_sql import Warehouse, evaluate

LAGS, K_REFITS = [1000, 1500, 2000, 3000, 5000], [10, 20, 40, 80]
MONTHS_APART = [1, 3, 6, 12, 24, None]


def measure() -> Iterator[Row]:
    tables.prepare()
    with tempfile.TemporaryDirectory() as folder:
        warehouse = Warehouse(Path(folder, "replay.duckdb"))
        evaluate("logistic", "taiwan", warehouse=warehouse, verbose=False)
        yield from twenty_settings(warehouse)
        yield largest_grid(warehouse)
        cadence.monthly_run(cadence.book(), warehouse, name="monthly")
        yield six_cadences(warehouse)
        yield decay_matrix(warehouse)


def twenty_settings(warehouse: Warehouse) -> Iterator[Row]:
    import pamir

    def refit() -> None:
        for lag, k_refit in product(LAGS, K_REFITS):
            tables.peer(pamir.logistic_baseline, "taiwan", lag=lag, k_refit=k_refit)

    def by_sql() -> None:
        with duckdb.connect(warehouse.path, read_only=True) as connection:
            query = "from replay('logistic', lags := ?, k_refits := ?)"
            connection.execute(query, [LAGS, K_REFITS]).fetchall()

    arguments = ["replay", "logistic", "--warehouse", str(warehouse.path)]
    arguments += [f"--lag={lag}" for lag in LAGS] + [f"--k-refit={k}" for k in K_REFITS]
    theirs = seconds(refit)
    times = side_by_side(
        lambda: warehouse.replay("logistic", lag=LAGS, k_refit=K_REFITS),
        by_sql,
        lambda: in_new_process(f"from pamir_sql.cli import run; run({arguments})"),
    )
    targets = {"Python": 400, "SQL": 400, "command line": 100}
    for (door, target), ours in zip(targets.items(), times, strict=True):
        yield Row(f"replay of 20 settings, taiwan, {door}", ours, "pamir 0.4.0", theirs, target)


def largest_grid(warehouse: Warehouse) -> Row:
    replayed = in_new_process(
        "from pamir_sql import Warehouse\n"
        f"grid = Warehouse({str(warehouse.path)!r}).replay(\n"
        "    'logistic', lag=range(1000, 6000, 50), k_refit=range(10, 1010, 10)\n"
        ")\n"
        "assert grid['auc_common'].count() == 10_000 and grid['n_common'].n_unique() == 1"
    )
    return Row("replay of 10,000 settings, taiwan", replayed.peak_mb, "limit", 1500, 1, "MB")


def six_cadences(warehouse: Warehouse) -> Row:
    loans, aucs = cadence.export().to_pandas(), []
    asked = [f"{months}mo" if months else "never" for months in MONTHS_APART]
    theirs = seconds(lambda: aucs.extend(cadence.walk_forward(loans, n) for n in MONTHS_APART))
    [ours] = side_by_side(lambda: warehouse.replay("monthly", refit_every=asked))
    assert np.allclose(warehouse.replay("monthly", refit_every=asked)["auc"], aucs, 0, 1e-6)
    return Row("replay of six cadences, 300,000 loans", ours, "a loop for each", theirs, 30)


def decay_matrix(warehouse: Warehouse) -> Row:
    """The peer starts with the mature loans' scores and labels in memory, already joined."""
    scores = warehouse.sql(
        """
        select refit, date_trunc('month', time) as month, y, score
        from predictions join outcomes using (run_id, dataset, pos)
        where run_id = find_run('monthly') and resolved
        """
    ).to_pandas()
    aucs = []

    def auc(cell: pd.DataFrame) -> float:
        return float(roc_auc_score(cell["y"], cell["score"]))

    ours, theirs = side_by_side(
        lambda: aucs.append(warehouse.decay("monthly", matrix=True)["auc"]),
        lambda: aucs.append(scores.groupby(["refit", "month"])[["y", "score"]].apply(auc)),
    )
    assert np.allclose(aucs[0], aucs[1], 0, 1e-12)
    work = f"decay matrix of {len(scores) / 1e6:.0f}M scores"
    return Row(work, ours, "groupby and roc_auc_score", theirs, 6)
