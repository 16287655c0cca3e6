"""A small process beside each worker, which ends it and its children once the driver is gone.

A thread in the worker could not: a model stuck in C code may hold the GIL. This file runs as a
script, and imports nothing else of the package, so that it starts at once.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

_SECONDS_BETWEEN_LOOKS = 0.25


def guard_this_worker(driver: int) -> subprocess.Popen[bytes]:
    # Ctrl-C is the driver's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()  # A process group also holds the children whose parent has died.
    # -P keeps this folder's modules from shadowing others.
    command = [sys.executable, "-P", __file__, str(driver), str(os.getpid())]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def kill_group(worker: int) -> None:
    """End what is left of a worker's process group. Windows has none."""
    if sys.platform != "win32":
        # macOS refuses a group that holds only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)


def _watch(driver_pid: int, worker_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(psutil.NoSuchProcess):
        # A `Process` is not fooled when its pid is given to another.
        worker = psutil.Process(worker_pid)
        _wait_for_a_death(driver_pid, worker)
        _kill_tree(worker)
    kill_group(worker_pid)


def _wait_for_a_death(driver_pid: int, worker: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        watched = [psutil.Process(driver_pid), worker]
        while all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in watched):
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def _kill_tree(worker: psutil.Process) -> None:
    guard = psutil.Process()
    # In a Windows virtual environment, a launcher stands between the worker and the guard.
    spared = {guard, *guard.parents()}
    children = [child for child in worker.children(recursive=True) if child not in spared]
    for process in [worker, *children]:  # The worker first, or its pool would replace them.
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    _watch(*map(int, sys.argv[1:]))
