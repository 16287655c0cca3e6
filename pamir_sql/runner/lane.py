"""One worker process: the driver's end of it, and then the worker's."""

import faulthandler
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner import guard, printing
from pamir_sql.runner.cores import THREAD_CAPS
from pamir_sql.runner.job import Job
from pamir_sql.runner.workers import TaskLostError, TimedOutError, WorkerDiedError


class Packable(Protocol):
    """A `Job`, or the bytes of one on their way through a Dask worker."""

    key: str

    def packed(self) -> bytes: ...


class Lane:
    """One worker with a queue of its own: so its job is sent once, and its death has one cause.

    With `threads=None` the worker keeps this process's limits.
    """

    def __init__(self, threads: int | None, timeout: float | None) -> None:
        # Unlike multiprocessing's spawn, loky does not run the user's script again.
        from joblib.externals.loky import ProcessPoolExecutor

        self._alarm = None if timeout is None else _Alarm(timeout)
        caps = () if threads is None else (*THREAD_CAPS, "POLARS_MAX_THREADS")
        self._executor: Any = ProcessPoolExecutor(
            max_workers=1,
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env=dict.fromkeys(caps, str(threads)),
        )
        self._job_key: str | None = None
        self.tasks: list[Future[list[Call]]] = []
        self.is_closed = False

    def preload(self, library: str) -> None:
        self._executor.submit(_import, library)

    def submit(self, job: Packable, refits: list[Refit]) -> Future[list[Call]]:
        payload = None if job.key == self._job_key else job.packed()
        self._job_key = job.key
        future: Future[list[Call]]
        try:
            future = self._executor.submit(_run_in_worker, payload, refits, self._alarm)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self.tasks.append(future)
        return future

    def result(self, future: Future[list[Call]]) -> list[Call]:
        """Wait for a task. If the worker has died, the lane closes."""
        if not _is_broken(future):
            self.tasks.remove(future)
            if isinstance(future.exception(), TaskLostError):
                self._job_key = None
            return future.result()
        if future is not next(filter(_is_broken, self.tasks)):
            raise TaskLostError
        cause = (self._alarm and self._alarm.error()) or WorkerDiedError()
        self.close()
        raise cause

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        workers = list(self._executor._processes)  # loky has no public way to the pid.
        self._executor.shutdown(kill_workers=True)
        for worker in workers:
            guard.kill_group(worker)
        if self._alarm:
            self._alarm.discard()


def _is_broken(task: Future[list[Call]]) -> bool:
    return isinstance(task.exception(), BrokenExecutor)


class _Alarm:
    """Ends the worker when a call of the model overruns, and leaves its stack in a file.

    The timer of `faulthandler` is a C thread, so it fires even if the model holds the GIL.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        descriptor, name = tempfile.mkstemp(prefix="pamir-sql-", suffix=".txt")
        os.close(descriptor)
        self._report = Path(name)

    @contextmanager
    def armed(self) -> Iterator[None]:
        with self._report.open("wb") as report:
            faulthandler.dump_traceback_later(self._seconds, exit=True, file=report)
            try:
                yield
            finally:
                faulthandler.cancel_dump_traceback_later()

    def error(self) -> TimedOutError | None:
        stack = self._report.read_text(errors="replace")
        return TimedOutError(self._seconds, stack.rstrip()) if stack else None

    def discard(self) -> None:
        # Windows will not delete a file that the model's children still hold.
        with suppress(OSError):
            self._report.unlink()


_guard: object = None
_current_job: Job | None = None


def _start_worker(driver: int) -> None:
    global _guard
    printing.worker_prints_to_stderr()
    _guard = guard.guard_this_worker(driver)


def _import(library: str) -> None:
    import_module(library)


def _run_in_worker(payload: bytes | None, refits: list[Refit], alarm: _Alarm | None) -> list[Call]:
    global _current_job
    if payload is not None:
        _current_job = None
        _current_job = Job.unpacked(payload)
    if _current_job is None:
        raise TaskLostError  # loky replaces a worker whose memory has grown.
    try:
        return _current_job.run_elsewhere(refits, alarm.armed if alarm else nullcontext)
    finally:
        printing.flush_c_streams()
