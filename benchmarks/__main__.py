"""Set up the peers in an environment of their own, run the suites, and print one table."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.harness import PEERS, ROOT, Row, newer_polars_online

SUITES = (
    *("protocols", "protocols_oracle", "frames", "frames_oracle", "history", "replaying"),
    *("loading", "checks", "validation", "cadence", "living", "watching", "lights"),
    *("reporting", "scaling", "crashes", "soak"),
)
PEER_PACKAGES = ("pamir==0.4.0", "polars-online==0.5.1")
PYTHON = PEERS / "bin" / "python"


def recent_python() -> str:
    """polars-online needs 3.12."""
    for python in (sys.executable, *map(shutil.which, ("python3.13", "python3.12"))):
        check = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if python and subprocess.run(check, capture_output=True).returncode == 0:
            return python
    sys.exit("The peers need Python 3.12 or later: make bench PYTHON=/path/to/python3.13")


def set_up() -> None:
    stamp = PEERS / ".installed"
    if stamp.exists() and stamp.stat().st_mtime > (ROOT / "pyproject.toml").stat().st_mtime:
        return
    subprocess.run([recent_python(), "-m", "venv", PEERS], check=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet"]
    subprocess.run([*install, "--editable", f"{ROOT}[dask,dbt]", *PEER_PACKAGES], check=True)
    newer = ["--no-deps", "--upgrade", "--target", PEERS / newer_polars_online().name]
    subprocess.run([*install, *newer, "polars-online==1.3.0"], check=True)
    stamp.touch()


def as_line(row: Row) -> str:
    target = f"{row.target:.3g}x{'' if row.met else ' **missed**'}"
    ours, theirs = (f"{float(f'{x:.3g}'):g} {row.unit}".strip() for x in (row.ours, row.theirs))
    ratio = f"{row.ratio:.3g}x" if row.ratio < 1000 else "over 1000x"
    return f"| {row.work} | {ours} | {row.against} | {theirs} | {ratio} | {target} |"


def measure_here(suite: str, out: Path) -> None:
    with out.open("a") as file:
        for row in import_module(f"benchmarks.{suite}").measure():
            print(as_line(row), file=sys.stderr, flush=True)
            print(json.dumps(asdict(row)), file=file, flush=True)


def main(suites: list[str]) -> int:
    if unknown := set(suites) - set(SUITES):
        sys.exit(f"Unknown suite {', '.join(unknown)}; the suites are {', '.join(SUITES)}")
    set_up()
    # The peers' installer compiled their code, and nothing else might compile ours.
    subprocess.run([PYTHON, "-m", "compileall", "-q", ROOT / "pamir_sql"], check=True)
    with tempfile.NamedTemporaryFile("r") as out:
        # Each suite in a process of its own, so that none inherits another's memory or threads.
        broken = [
            suite
            for suite in suites
            if subprocess.run([PYTHON, "-m", "benchmarks", "--in", suite, out.name]).returncode
        ]
        rows = [Row(**json.loads(line)) for line in out]
    print("| Work | Ours | Against | Theirs | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    for row in sorted(rows, key=lambda row: row.ratio / row.target):
        print(as_line(row))
    if broken:
        print(f"Did not finish: {', '.join(broken)}", file=sys.stderr)
    return int(bool(broken) or not all(row.met for row in rows))


if sys.argv[1:2] == ["--in"]:
    measure_here(sys.argv[2], Path(sys.argv[3]))
else:
    sys.exit(main(sys.argv[1:] or list(SUITES)))
