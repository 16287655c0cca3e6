"""Both protocols against pamir 0.4.0.

Each side runs as a script of its own, timed from the start of Python to its exit. So ours pays for
its imports, a new warehouse, starting the workers and storing every prediction.
"""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchmarks import tables, user_models
from benchmarks.harness import Finished, Row, in_new_process, side_by_side

PEER = "pamir 0.4.0"
EIGHT = tables.EIGHT
_THEIRS = """
import warnings; warnings.simplefilter("ignore")
import pamir
from benchmarks.tables import peer
from benchmarks.user_models import *
"""
_OURS = """
import warnings; warnings.simplefilter("ignore")
from pamir_sql import evaluate, evaluate_iid
from benchmarks.user_models import *
"""


def ours(code: str) -> Finished:
    with tempfile.TemporaryDirectory() as folder:
        return in_new_process(code, {"PAMIR_SQL_WAREHOUSE": f"{folder}/runs.duckdb"})


def race(theirs: str, *calls: str, repeat: int = 2) -> list[Finished]:
    """The quickest run of the peer's script and of each of ours, taken in turns."""
    rounds = [
        [in_new_process(_THEIRS + theirs), *(ours(code) for code in calls)] for _ in range(repeat)
    ]
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]


def command(*arguments: str) -> str:
    return f"from pamir_sql.cli import run; run({list(arguments)})"


def measure() -> Iterator[Row]:
    tables.prepare()
    yield from baselines()
    yield from harness_alone()
    yield from users_models()
    yield from untuned_books()
    yield from start_up()


def baselines() -> Iterator[Row]:
    theirs, python, shell = race(
        f"for table in {EIGHT}: peer(pamir.logistic_baseline, table)",
        _OURS + f"evaluate('logistic', {EIGHT}, verbose=False)",
        command("run", "logistic", *EIGHT, "--quiet"),
    )
    yield Row("logistic, eight tables", python.seconds, PEER, theirs.seconds, 12)
    yield Row("logistic, eight tables, command line", shell.seconds, PEER, theirs.seconds, 12)
    yield Row("logistic, eight tables: largest process", python.peak_mb, "limit", 1000, 1, "MB")

    theirs, python, splits = race(
        f"for table in {EIGHT}: peer(pamir.logistic_fit, table, mode='arrival')",
        _OURS + f"evaluate('logistic', {EIGHT}, mode='arrival', verbose=False)",
        _OURS + f"evaluate_iid('logistic', {EIGHT}, verbose=False)",
        repeat=1,
    )
    yield Row("logistic, eight tables, arrival mode", python.seconds, PEER, theirs.seconds, 2)
    [theirs] = race(f"pamir.evaluate_iid(pamir.logistic_baseline, {EIGHT}, verbose=False)")
    yield Row("logistic, eight tables, i.i.d.", splits.seconds, PEER, theirs.seconds, 2)


def harness_alone() -> Iterator[Row]:
    from pamir_sql import evaluate

    theirs, python = race(
        "peer(free, 'taiwan')", _OURS + "evaluate(free, 'taiwan', verbose=False)", repeat=5
    )
    yield Row("a free model, taiwan", python.seconds, PEER, theirs.seconds, 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.duckdb")
        times = side_by_side(
            lambda: evaluate(user_models.free, "taiwan", warehouse=path, verbose=False),
            lambda: tables.peer(user_models.free, "taiwan"),
            repeat=7,
        )
    yield Row("a free model, taiwan, in a warm process", times[0], PEER, times[1], 2)


def users_models() -> Iterator[Row]:
    for model, label in (("pipeline", "a logistic pipeline"), ("tree", "a decision tree")):
        theirs, two, default = race(
            f"for table in {EIGHT}: peer({model}, table)",
            _OURS + f"evaluate({model}, {EIGHT}, n_jobs=2, verbose=False)",
            _OURS + f"evaluate({model}, {EIGHT}, verbose=False)",
            repeat=1,
        )
        work = f"{label} as predict_fn, eight tables"
        yield Row(f"{work}, n_jobs=2", two.seconds, PEER, theirs.seconds, 1.7)
        yield Row(f"{work}, default options", default.seconds, PEER, theirs.seconds, 1)


def untuned_books() -> Iterator[Row]:
    """pamir takes no book of one's own, so these go through its baseline in our own loop."""
    import numpy as np
    import pamir
    import polars as pl

    from pamir_sql import Dataset, evaluate

    rng = np.random.default_rng(1)

    def book(n: int, n_numbers: int, n_texts: int, rate: float) -> Dataset:
        columns = {f"x{i}": rng.normal(size=n) for i in range(n_numbers)}
        columns |= {f"t{i}": rng.zipf(1.3, n).astype(str) for i in range(n_texts)}
        y = rng.random(n) < 2 * rate / (1 + np.exp(-columns["x0"]))
        return Dataset("made up", pl.DataFrame(columns), y)

    def race_on(dataset: Dataset, k_refit: int) -> list[float]:
        options = {"mode": "refresh", "k_refit": k_refit, "warehouse": ":memory:", "verbose": False}
        return side_by_side(
            lambda: evaluate("logistic", dataset, **options),
            lambda: evaluate(pamir.logistic_baseline, dataset, **options),
            repeat=1,
        )

    warnings.simplefilter("ignore")
    for label, dataset, k_refit in (
        ("300 columns", book(6000, 300, 0, 0.1), 20),
        ("30 text columns", book(8000, 3, 30, 0.1), 20),
        ("0.5% defaults, 100,000 rows", book(100_000, 10, 2, 0.005), 10),
        ("50% defaults", book(6000, 10, 2, 0.5), 10),
    ):
        fast, slow = race_on(dataset, k_refit)
        yield Row(f"logistic, {label}", fast, "pamir's baseline in our loop", slow, 2)


def start_up() -> Iterator[Row]:
    codes = (
        "import duckdb, polars",
        "import pamir_sql",
        command("--help"),
    )
    rounds = [[in_new_process(code).seconds for code in codes] for _ in range(7)]
    base, bare, shell = map(min, zip(*rounds, strict=True))
    yield Row("import pamir_sql", bare, codes[0], base, 1 / 1.5)
    yield Row("pamir-sql --help", shell, codes[0], base, 1 / 1.5)
