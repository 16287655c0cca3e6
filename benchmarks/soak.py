"""Runs, monthly loads, readers, dbt builds and compactions share a warehouse under `kill -9`.

Afterwards all that was acknowledged must be there, whole and once. It lasts five minutes, or
`SOAK_SECONDS`. Each actor is a process, which notes a step in its journal once the call returns.
"""

import logging
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import count
from pathlib import Path

import polars as pl

from benchmarks.harness import ROOT, Row
from benchmarks.tables import DEMO_ROLES
from pamir_sql import Warehouse, dbt, evaluate
from pamir_sql.catalog import demo_export
from pamir_sql.storage import recorder

SECONDS = float(os.environ.get("SOAK_SECONDS", 300))
MONTH_ENDS = pl.date_range(date(2021, 1, 1), date(2025, 12, 1), "1mo", eager=True).dt.month_end()
_BOOK = DEMO_ROLES | {
    "negative": ["Current", "Fully Paid"],
    "attributes": ["product", "grade"],
    "exposure": "amount",
    "loss": "lost",
}
_SCORES = """
    select model, status, count(*) as n, sum(hash(dataset, refit, pos, score))::varchar as digest
    from predictions join runs using (run_id) where protocol = 'stream'
    group by run_id, model, status
"""


def slow_model(X_train, y_train, X_test):
    time.sleep(0.02)
    return X_test.select_dtypes("number").iloc[:, 0].fillna(0) / len(X_train)


def run(warehouse: Warehouse, name: str) -> None:
    """A kill may have come between the end of the run and its note in the journal."""
    if warehouse.path.exists() and "finished" in warehouse.runs().filter(model=name)["status"]:
        return
    options = {"lag": 200, "k_refit": 5, "max_n": 2000, "resume": True, "verbose": False}
    evaluate(slow_model, ["demo_cards", "demo_auto"], name=name, warehouse=warehouse, **options)


def load(warehouse: Warehouse, month: int) -> None:
    """Both calls change nothing when they are repeated."""
    day = MONTH_ENDS[month]
    export = demo_export(as_of=day, n=20_000)
    warehouse.load(export, book="cards", as_of=day, **_BOOK)
    warehouse.import_scores(export, name="prod", dataset="cards", score="pd", kind="probability")


def read(warehouse: Warehouse) -> None:
    scores = warehouse.sql(_SCORES).filter(status="finished")
    assert scores["digest"].n_unique() == 1, "a finished run was seen in part"
    assert warehouse.leaderboard().height >= scores.height


def build(warehouse: Warehouse) -> None:
    assert dbt.run("build", "--quiet", warehouse=warehouse) == 0, "dbt failed"


# Each actor's step, its rest between steps, and the most seconds that it is left to live.
ACTORS = {
    "run a": (lambda warehouse, step: run(warehouse, f"run a {step}"), 0, 20),
    "run b": (lambda warehouse, step: run(warehouse, f"run b {step}"), 0, 20),
    "load": (load, 2, 20),
    "read a": (lambda warehouse, step: read(warehouse), 0.5, 20),
    "read b": (lambda warehouse, step: read(warehouse), 0.5, 20),
    "dbt": (lambda warehouse, step: build(warehouse), 15, 90),
    "compact": (lambda warehouse, step: warehouse.compact(), 5, 30),
}


def journal(warehouse: Warehouse, actor: str) -> Path:
    """One byte for each acknowledged step, which no kill can leave half written."""
    return warehouse.path.with_name(f"{actor}.journal")


def steps_done(warehouse: Warehouse, actor: str) -> int:
    return journal(warehouse, actor).stat().st_size


def act(warehouse: Warehouse, actor: str) -> None:
    recorder._SECONDS_BETWEEN_WRITES = 0.2  # so that many kills fall in a write
    logging.disable(logging.WARNING)  # of waits, which are many
    do, rest, _ = ACTORS[actor]
    with journal(warehouse, actor).open("ab", buffering=0) as file:
        for step in count(steps_done(warehouse, actor)):
            time.sleep(rest)
            if actor != "load" or step < len(MONTH_ENDS):
                do(warehouse, step)
                file.write(b".")


def kill(process: subprocess.Popen) -> None:
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def soak(warehouse: Warehouse) -> Counter[str]:
    """How often an actor was `killed`, and how often one `failed` by itself."""
    chance, ends = random.Random(0), Counter[str]()
    living: dict[str, tuple[subprocess.Popen, float]] = {}
    end = time.monotonic() + SECONDS
    try:
        while (now := time.monotonic()) < end:
            for actor in [actor for actor in ACTORS if actor not in living]:
                command = [sys.executable, "-m", "benchmarks.soak", warehouse.path, actor]
                process = subprocess.Popen(command, cwd=ROOT, start_new_session=True)
                living[actor] = process, now + chance.uniform(0.1, 1) * ACTORS[actor][2]
            for actor, (process, doom) in list(living.items()):
                if process.poll() is not None:
                    ends["failed"] += 1
                elif now > doom:
                    kill(process)
                    ends["killed"] += 1
                else:
                    continue
                del living[actor]
            time.sleep(0.01)
    finally:
        for process, _ in living.values():
            kill(process)
    return ends


def faults_in_runs(warehouse: Warehouse, clean: Warehouse) -> Iterator[str]:
    scores, whole = warehouse.sql(_SCORES), clean.sql(_SCORES).drop("model")
    expected = clean.results("first").drop("run_id", "model")
    for actor in ("run a", "run b"):
        for name in (f"{actor} {step}" for step in range(steps_done(warehouse, actor))):
            if not scores.filter(model=name).drop("model").equals(whole):
                yield f"the scores of {name} are missing, partial or doubled"
            elif not warehouse.results(name).drop("run_id", "model").equals(expected):
                yield f"the results of {name} differ"
    if warehouse.runs()["model"].is_duplicated().any():
        yield "a run is there twice"
    if list(warehouse.store.folder.glob("*.rejected")):
        yield "a batch was rejected"


def faults_in_loads(warehouse: Warehouse, clean: Warehouse) -> Iterator[str]:
    done = steps_done(warehouse, "load")
    for month in range(done):
        load(clean, month)
        day = MONTH_ENDS[month]
        for name, look in {
            "loans": lambda w, day=day: w.vintages("cards", as_of=day),
            "scores": lambda w, day=day: w.validate("prod", as_of=day).select("n", "n_defaults"),
        }.items():
            if not look(warehouse).equals(look(clean)):
                yield f"the {name} as of {day} differ"
    # The last kill may have cut one more load short, which is then either whole or absent.
    allowed = {clean.sql("select count(*) from loans").item()}
    if done < len(MONTH_ENDS):
        load(clean, done)
        allowed.add(clean.sql("select count(*) from loans").item())
    if warehouse.sql("select count(*) from loans").item() not in allowed:
        yield "loans are missing or doubled"


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        warehouse, clean = (Warehouse(Path(folder, f"{name}.duckdb")) for name in ("soak", "clean"))
        for each in (warehouse, clean):
            run(each, "first")
        for actor in ACTORS:
            journal(warehouse, actor).touch()
        ends = soak(warehouse)
        with warehouse.store.writing():  # takes in what still waits
            pass
        steps = {actor: steps_done(warehouse, actor) for actor in ACTORS}
        faults = [*faults_in_runs(warehouse, clean), *faults_in_loads(warehouse, clean)]
    faults += ["an actor failed by itself"] * ends["failed"]
    faults += [f"{actor} never got a step done" for actor, n in steps.items() if not n]
    print(f"Steps done: {steps}", *faults, sep="\n", file=sys.stderr)
    acknowledged = steps["run a"] + steps["run b"] + steps["load"]
    work = f"Runs and loads acknowledged in {SECONDS:g} s, under {ends['killed']} kills"
    yield Row(work, acknowledged or 1, "less any faults", acknowledged - len(faults), 1, "")


if __name__ == "__main__":
    act(Warehouse(sys.argv[1]), sys.argv[2])
