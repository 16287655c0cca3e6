"""Real processes for the durability tests."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGKILL

import psutil

ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parent)}


@contextmanager
def python(code, *arguments, module=False):
    """A process with a group of its own, which does not outlive the block."""
    process = subprocess.Popen(
        [sys.executable, "-m" if module else "-c", code, *map(str, arguments)],
        env=os.environ | ENVIRONMENT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, SIGKILL)
        process.communicate()


@contextmanager
def holding(path, *, read_only):
    code = (
        "import duckdb, sys\n"
        f"connection = duckdb.connect(sys.argv[1], read_only={read_only})\n"
        "print(flush=True); input()"
    )
    with python(code, path) as process:
        process.stdout.readline()
        yield process


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
