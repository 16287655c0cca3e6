"""What every benchmark shares: a row of the results table, and ways to measure."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / ".venv-peers"


@dataclass(frozen=True)
class Row:
    """Our figure beside a peer's or a limit. Less is better, so the ratio is theirs over ours.

    `target` is the least ratio that will do: 2 for "twice as fast", 1 / 3 for "at most three
    times as long", 1 for "under the limit".
    """

    work: str
    ours: float
    against: str
    theirs: float
    target: float
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.ours else float("inf")

    @property
    def met(self) -> bool:
        return self.ratio >= self.target


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*works: Callable[[], object], repeat: int = 3) -> list[float]:
    """The best time of each, taken in turns so that a busy moment hurts all alike."""
    rounds = [[seconds(work) for work in works] for _ in range(repeat)]
    return [min(times) for times in zip(*rounds, strict=True)]


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mb: float
    stdout: str


def in_new_process(code: str, env: Mapping[str, str] | None = None) -> Finished:
    """Run Python `code` from a cold start. The peak is the largest of its processes'."""
    # The kernel's ru_maxrss starts from the parent's size, so a small launcher stands between.
    launcher = (
        "import resource, subprocess, sys, time\n"
        "start = time.perf_counter()\n"
        "subprocess.run([sys.executable, '-c', sys.argv[1]], check=True)\n"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", launcher, code],
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        cwd=ROOT,
    )
    stdout, _, usage = done.stdout.rstrip().rpartition("\n")
    elapsed, peak = map(float, usage.split())
    return Finished(elapsed, peak / (2**20 if sys.platform == "darwin" else 2**10), stdout)


def newer_polars_online() -> Path:
    """The folder that holds polars-online 1.3.0, to put first on PYTHONPATH."""
    return Path(sys.prefix) / "polars-online-1.3.0"
