"""Worker processes on this machine."""

import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from importlib import import_module
from typing import Any

from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.job import THREAD_CAPS, Job
from pamir_sql.runner.workers import TASKS_PER_WORKER, TaskLostError, WorkerDiedError

# A worker takes about a second to start, and should then have at least as long to work.
_SECONDS_THAT_REPAY_A_WORKER = 2.0

_current_job: Job | None = None


class LocalWorkers:
    """Up to `most` workers; if `thrifty`, only as many as the work left will repay."""

    def __init__(self, most: int, *, threads: int = 1, thrifty: bool = False) -> None:
        self._most, self._threads = most, threads
        self._wanted = 0 if thrifty else most
        self._lanes: list[_Lane] = []
        self._lane_of: dict[Future[list[Call]], _Lane] = {}

    def warm_up(self, library: str, n_refits: int, seconds_each: float) -> None:
        wanted = self.capacity(n_refits * seconds_each) // TASKS_PER_WORKER
        while len(self._lanes) < min(wanted, n_refits):
            self._lanes.append(_Lane(self._threads))
            self._lanes[-1].preload(library)

    def capacity(self, seconds_left: float) -> int:
        repaid = min(self._most, int(seconds_left / _SECONDS_THAT_REPAY_A_WORKER))
        self._wanted = max(self._wanted, repaid)
        return self._wanted * TASKS_PER_WORKER

    def submit(self, job: Job, refits: list[Refit]) -> Future[list[Call]]:
        if len(self._lanes) < self._wanted and all(lane.tasks for lane in self._lanes):
            self._lanes.append(_Lane(self._threads))
        lane = min(self._lanes, key=lambda lane: len(lane.tasks))
        future = lane.submit(job, refits)
        self._lane_of[future] = lane
        return future

    def result(self, future: Future[list[Call]]) -> list[Call]:
        lane = self._lane_of.pop(future)
        if not isinstance(future.exception(), BrokenExecutor):
            lane.tasks.remove(future)
            return future.result()
        if lane in self._lanes:
            self._lanes.remove(lane)
            lane.close()
        was_running = next(task for task in lane.tasks if task.exception())
        raise WorkerDiedError if future is was_running else TaskLostError

    def release(self, job: Job) -> None:
        """A worker drops a job when the next one reaches it."""

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()


class _Lane:
    """One worker with a queue of its own: so its job is sent once, and its death has one cause."""

    def __init__(self, threads: int) -> None:
        # Unlike multiprocessing's spawn, loky does not run the user's script again.
        from joblib.externals.loky import ProcessPoolExecutor

        self._process: Any = ProcessPoolExecutor(
            max_workers=1,
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env=dict.fromkeys((*THREAD_CAPS, "POLARS_MAX_THREADS"), str(threads)),
        )
        self._job_key: str | None = None
        self.tasks: list[Future[list[Call]]] = []

    def preload(self, library: str) -> None:
        self._process.submit(_import, library)

    def submit(self, job: Job, refits: list[Refit]) -> Future[list[Call]]:
        payload = None if job.key == self._job_key else job.packed()
        self._job_key = job.key
        future: Future[list[Call]]
        try:
            future = self._process.submit(_run_in_worker, payload, refits)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self.tasks.append(future)
        return future

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)


def _start_worker(driver: int) -> None:
    def exit_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    # Ctrl-C reaches the whole process group, and is the driver's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_driver, daemon=True).start()


def _import(library: str) -> None:
    import_module(library)


def _run_in_worker(payload: bytes | None, refits: list[Refit]) -> list[Call]:
    global _current_job
    if payload is not None:
        _current_job = None
        _current_job = Job.unpacked(payload)
    if _current_job is None:
        raise TaskLostError
    return _current_job.run_elsewhere(refits)
