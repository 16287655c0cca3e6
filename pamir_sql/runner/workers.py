"""What the runner asks of a set of workers."""

from concurrent.futures import Future
from typing import Protocol

from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.job import Job

# One task runs while the next waits, so that no worker idles for the driver.
TASKS_PER_WORKER = 2


class WorkerDiedError(Exception):
    """The worker died while it ran this task."""


class TaskLostError(Exception):
    """Another task killed the worker, so this one should be sent again."""


class Workers(Protocol):
    def warm_up(self, library: str, n_refits: int, seconds_each: float) -> None:
        """Start now the workers that this much work is sure to need."""

    def capacity(self, seconds_left: float) -> int:
        """How many tasks may be in flight, with about this much work to go."""

    def submit(self, job: Job, refits: list[Refit]) -> Future[list[Call]]: ...

    def result(self, future: Future[list[Call]]) -> list[Call]:
        """The calls of a task that is done, or one of the two errors above."""

    def release(self, job: Job) -> None:
        """No more tasks of `job` will come."""

    def close(self) -> None:
        """Stop now, dropping whatever is in flight."""
