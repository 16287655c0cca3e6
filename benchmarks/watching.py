"""Monthly drift and monitor beside NannyML, and monitor's memory on ten million loans."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import ROOT, Finished, Row, in_new_process, seconds
from benchmarks.steady_books import as_export, import_as_prod, steady_loans
from pamir_sql import Warehouse

TRAINED_UNTIL, AS_OF = "2020-12-31", date(2024, 12, 31)
NANNYML = ROOT / ".venv-nannyml"
ROUNDS = 3


def set_up_nannyml() -> None:
    """It needs older libraries than ours, and Python 3.12 at most."""
    stamp = NANNYML / ".installed"
    if stamp.exists():
        return
    check = "import sys; sys.exit(sys.version_info >= (3, 13))"
    for python in (sys.executable, *map(shutil.which, ("python3.12", "python3.11"))):
        if python and subprocess.run([python, "-c", check], capture_output=True).returncode == 0:
            subprocess.run([python, "-m", "venv", NANNYML], check=True)
            install = [NANNYML / "bin" / "python", "-m", "pip", "install", "--quiet"]
            subprocess.run([*install, "nannyml==0.13.1", "statsmodels"], check=True)
            stamp.touch()
            return
    sys.exit("NannyML needs python3.12 or python3.11 on the PATH")


def nannyml_seconds(export: Path) -> dict[str, float]:
    """The time of its calculators alone, on a frame that is already in memory."""
    script = Path(__file__).with_name("nannyml_peer.py")
    printed = subprocess.check_output(
        # Isolated, or the suites beside the script would shadow modules of the same names.
        [NANNYML / "bin" / "python", "-I", "-W", "ignore", script, export, TRAINED_UNTIL],
        env={**os.environ, "NML_DISABLE_USAGE_LOGGING": "1"},
    )
    return dict(json.loads(printed.splitlines()[-1]))


def stored(n: int, path: Path) -> pl.DataFrame:
    """Store `n` loans over 60 months with 20 attributes, and give their export."""
    export = as_export(steady_loans(n, 60, n_numbers=15, n_texts=5), AS_OF)
    import_as_prod(Warehouse(path), export, AS_OF, trained_until=TRAINED_UNTIL)
    return export


def cold_monitor(path: Path) -> Finished:
    return in_new_process(
        f"import pamir_sql; pamir_sql.Warehouse({str(path)!r}).monitor('prod', window='1mo')"
    )


def beside_nannyml(path: Path, export: Path) -> Iterator[Row]:
    warehouse = Warehouse(path)
    rounds = [
        nannyml_seconds(export)
        | {
            "our drift": seconds(lambda: warehouse.drift("prod")),
            "our monitor": seconds(lambda: warehouse.monitor("prod", window="1mo")),
        }
        for _ in range(ROUNDS)
    ]
    best = {name: min(times[name] for times in rounds) for name in rounds[0]}
    size = "monthly, 1,000,000 loans and 20 attributes"
    yield Row(f"drift, {size}", best["our drift"], "NannyML's drift", best["drift"], 5)
    both = best["drift"] + best["auc"]
    yield Row(f"monitor, {size}", best["our monitor"], "NannyML's drift and AUC", both, 3)


def at_ten_times(usual: Path, large: Path) -> Iterator[Row]:
    stored(10_000_000, large)
    one, ten = cold_monitor(usual), cold_monitor(large)
    yield Row("monitor's memory, 10,000,000 loans", ten.peak_mb, "limit", 4096, 1, "MB")
    against = "ten times that of 1,000,000"
    yield Row("monitor, 10,000,000 loans", ten.seconds, against, 10 * one.seconds, 1)


def measure() -> Iterator[Row]:
    set_up_nannyml()
    with TemporaryDirectory() as folder:
        usual, export = Path(folder, "usual.duckdb"), Path(folder, "export.parquet")
        stored(1_000_000, usual).write_parquet(export)
        yield from beside_nannyml(usual, export)
        yield from at_ten_times(usual, Path(folder, "large.duckdb"))
