"""`kill -9` at 20 seeded moments of a real run, each followed by the checks and a resume."""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import tables
from benchmarks.harness import Row, seconds
from pamir_sql import Warehouse

KILLS = 20
_RUN = """
import os, sys, time
from pamir_sql import evaluate
from pamir_sql.storage import recorder

recorder._SECONDS_BETWEEN_WRITES = 0.1  # so that many kills fall in a write

def model(X_train, y_train, X_test):
    if len(X_train) + len(X_test) == 20000:  # a probe scores fewer rows
        os.write(1, b".")
    time.sleep(0.004)
    return X_test.select_dtypes("number").iloc[:, 1].fillna(0) / len(X_train)

_, path, name = sys.argv
evaluate(model, ["taiwan", "laotse"], name=name, warehouse=path, resume=True, verbose=False)
"""
_CONTENT = """
    select count(*), sum(hash(dataset, refit, pos, score))::varchar
    from predictions join runs using (run_id) where model = ?
"""
_PARTIAL_REFITS = """
    select refit from refits full join predictions using (run_id, dataset, refit)
    group by run_id, dataset, refit having count(pos) is distinct from 20000 - any_value(train_n)
"""


def start(warehouse: Warehouse, name: str) -> subprocess.Popen:
    command = [sys.executable, "-c", _RUN, warehouse.path, name]
    return subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)


def faults_after_a_kill(
    original: Warehouse, warehouse: Warehouse, moment: float
) -> list[str] | None:
    """None if the run had already finished."""
    process = start(warehouse, "cut")
    time.sleep(moment)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    cut = warehouse.leaderboard().filter(model="cut")
    if "finished" in cut["status"]:
        return None
    expected, content = original.results("whole"), original.sql(_CONTENT, ["whole"])
    stored = warehouse.sql("from refits join runs using (run_id) where model = 'cut'").height
    checks = {
        "an earlier run changed": warehouse.sql(_CONTENT, ["whole"]).equals(content),
        "a refit is partial": warehouse.sql(_PARTIAL_REFITS).is_empty(),
        "the cut run is ranked": cut["rank"].is_null().all(),
    }
    fitted = len(start(warehouse, "cut").communicate()[0])
    ignored = ("run_id", "model")
    checks |= {
        "refits were repeated": fitted == expected["n_calls"].sum() - stored + (stored > 0),
        "the scores differ": warehouse.sql(_CONTENT, ["cut"]).equals(content),
        "the result differs": warehouse.results("cut").drop(ignored).equals(expected.drop(ignored)),
    }
    print(f"killed at {moment:.2f} s with {stored} refits stored", file=sys.stderr)
    return [fault for fault, passed in checks.items() if not passed]


def measure() -> Iterator[Row]:
    tables.prepare()
    moments, outcomes = random.Random(0), []
    with tempfile.TemporaryDirectory() as folder:
        original = Warehouse(Path(folder, "original.duckdb"))
        duration = seconds(start(original, "whole").communicate)
        while len(outcomes) < KILLS:
            with tempfile.TemporaryDirectory() as scratch:
                copy = Warehouse(shutil.copy(original.path, scratch))
                faults = faults_after_a_kill(original, copy, moments.uniform(0.1, 1) * duration)
            if faults is not None:
                outcomes.append(faults)
    if any(outcomes):
        print(outcomes, file=sys.stderr)
    yield Row("kill -9 at random moments", KILLS, "survived and resumed", outcomes.count([]), 1, "")
