"""The workers of a Dask cluster."""

import time
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any

from distributed import KilledWorker, WorkerPlugin, get_worker

from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.job import Job
from pamir_sql.runner.workers import TASKS_PER_WORKER, TaskLostError, WorkerDiedError

_SECONDS_BETWEEN_HEADCOUNTS = 1.0


class DaskWorkers:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._sent: set[str] = set()
        self._job_of: dict[Future[list[Call]], str] = {}
        self._in_company: set[Future[list[Call]]] = set()
        self._suspects: set[str] = set()
        self._killers: set[str] = set()
        self._threads, self._counted_at = 0, -_SECONDS_BETWEEN_HEADCOUNTS

    def warm_up(self, library: str, n_refits: int, seconds_each: float) -> None:
        """A cluster is running already."""

    def capacity(self, seconds_left: float) -> int:
        # Dask blames every task that a dead worker held. So where two datasets were in flight, the
        # suspects run one task at a time, and a killer's last tasks drain before others start.
        if self._killers:
            return 0
        if self._suspects:
            return 1
        if time.monotonic() - self._counted_at >= _SECONDS_BETWEEN_HEADCOUNTS:
            self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return max(self._threads, 1) * TASKS_PER_WORKER

    def submit(self, job: Job, refits: list[Refit]) -> Future[list[Call]]:
        if job.key not in self._sent:
            self._sent.add(job.key)
            # A worker may die during the broadcast; the scheduler still serves all the others.
            with suppress(OSError):
                self._client.register_plugin(_HeldJob(job.packed()), name=job.key)
        future: Future[list[Call]] = self._executor.submit(_run_on_worker, job.key, refits)
        self._job_of[future] = job.key
        if len(set(self._job_of.values())) > 1:
            self._in_company.update(self._job_of)
        return future

    def result(self, future: Future[list[Call]]) -> list[Call]:
        key = self._job_of.pop(future)
        had_company = future in self._in_company
        self._in_company.discard(future)
        if not isinstance(future.exception(), KilledWorker):
            return future.result()
        if had_company:
            self._suspects.add(key)
            raise TaskLostError
        self._suspects.clear()
        self._killers.add(key)
        raise WorkerDiedError

    def release(self, job: Job) -> None:
        self._suspects.discard(job.key)
        self._killers.discard(job.key)
        self._forget(job.key)

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        for key in list(self._sent):
            self._forget(key)

    def _forget(self, key: str) -> None:
        if key in self._sent:
            self._sent.remove(key)
            with suppress(OSError):
                self._client.unregister_worker_plugin(key)


class _HeldJob(WorkerPlugin):
    """The scheduler gives a plugin to each worker once, also to those that join later."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    @cached_property
    def job(self) -> Job:
        return Job.unpacked(self._payload)


def _run_on_worker(key: str, refits: list[Refit]) -> list[Call]:
    held = get_worker().plugins[key]
    assert isinstance(held, _HeldJob)
    return held.job.run_elsewhere(refits)
