"""The workers of a Dask cluster."""

import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from distributed import KilledWorker

from pamir_sql.errors import PamirError
from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.cluster_plugins import ForgetWithClient, HeldJob, run_held_job
from pamir_sql.runner.job import Job
from pamir_sql.runner.workers import (
    SECONDS_BETWEEN_CHECKS,
    TASKS_PER_WORKER,
    TaskLostError,
    WorkerDiedError,
)

T = TypeVar("T")

_SECONDS_BETWEEN_HEADCOUNTS = 1.0
_SECONDS_TO_CLEAN_UP = 5.0


class DaskWorkers:
    def __init__(self, client: Any, timeout: float | None) -> None:
        self.timeout = timeout
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._prefix = f"pamir-sql-{uuid.uuid4().hex}"
        self._is_watched = False
        self._sent: set[str] = set()
        self._job_of: dict[Future[list[Call]], str] = {}
        self._in_company: set[Future[list[Call]]] = set()
        self._suspects: set[str] = set()
        self._killers: set[str] = set()
        self._threads, self._counted_at = 0, -_SECONDS_BETWEEN_HEADCOUNTS
        self.check()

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
            with suppress(OSError):  # If the scheduler is gone, the next check will say so.
                self._threads = sum(self._ask(self._client.nthreads).values())
            self._counted_at = time.monotonic()
        return max(self._threads, 1) * TASKS_PER_WORKER

    def submit(self, job: Job, refits: list[Refit]) -> Future[list[Call]]:
        name = self._name_of(job)
        if name not in self._sent:
            self._send(job, name)
        try:
            future: Future[list[Call]] = self._executor.submit(run_held_job, name, refits)
        except Exception:
            self.check()
            raise
        self._job_of[future] = job.key
        if len(set(self._job_of.values())) > 1:
            self._in_company.update(self._job_of)
        return future

    def check(self) -> None:
        if self._client.status != "running":
            raise PamirError(
                "the Dask client has no connection to its scheduler: "
                "see that the scheduler is up, and connect a new client"
            )

    def result(self, future: Future[list[Call]]) -> list[Call]:
        key = self._job_of.pop(future)
        had_company = future in self._in_company
        self._in_company.discard(future)
        if future.cancelled():
            self.check()
            raise PamirError(
                "the Dask cluster dropped the run's tasks, as it does when it is restarted: "
                "see that its workers are up"
            )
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
        # The last results are not stored yet, so trouble with the cluster must wait its turn.
        with suppress(Exception):
            self._ask(partial(self._client.unregister_worker_plugin, self._name_of(job)))
        self._sent.discard(self._name_of(job))

    def close(self) -> None:
        if not self._is_watched:
            return
        steps = [
            partial(self._executor.shutdown, wait=False),
            *(partial(self._client.unregister_worker_plugin, name) for name in self._sent),
            partial(self._client.unregister_scheduler_plugin, self._prefix),
        ]
        self._is_watched, self._sent = False, set()
        # Without a connection there is nothing to do: the scheduler forgets a client's data.
        if self._client.status == "running":
            wait([_in_background(partial(_try_each, steps))], timeout=_SECONDS_TO_CLEAN_UP)

    def _name_of(self, job: Job) -> str:
        return f"{self._prefix}-{job.key}"

    def _send(self, job: Job, name: str) -> None:
        if not self._is_watched:
            self._watch_the_client()
        self._sent.add(name)
        # A worker may die during the broadcast; the scheduler still serves all the others.
        with suppress(OSError):
            self._ask(partial(self._client.register_plugin, HeldJob(job, self.timeout), name=name))

    def _watch_the_client(self) -> None:
        self._is_watched = True
        plugin = ForgetWithClient(self._client.id, self._prefix)
        try:
            self._ask(partial(self._client.register_plugin, plugin))
        except (ImportError, OSError) as error:
            raise PamirError(
                f"the Dask scheduler cannot take the run ({error}): "
                "see that it is up, and has this release of pamir-sql installed"
            ) from error

    def _ask(self, request: Callable[[], T]) -> T:
        """Dask would keep dialling a scheduler that is gone, and then fail in one of many ways."""
        answer = _in_background(request)
        while not wait([answer], timeout=SECONDS_BETWEEN_CHECKS).done:
            self.check()
        if answer.exception():
            self.check()
        return answer.result()


def _in_background(request: Callable[[], T]) -> Future[T]:
    """On a daemon thread: an executor's thread would hold up the interpreter's exit."""
    answer: Future[T] = Future()

    def run() -> None:
        try:
            answer.set_result(request())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return answer


def _try_each(steps: Sequence[Callable[[], object]]) -> None:
    for step in steps:
        with suppress(Exception):
            step()
