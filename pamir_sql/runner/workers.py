"""What the runner asks of a set of workers."""

from concurrent.futures import Future
from typing import Protocol

from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.job import Job

# One task runs while the next waits, so that no worker idles for the driver.
TASKS_PER_WORKER = 2
# Every wait has an end, also because Ctrl-C does not break an endless one on Windows.
SECONDS_BETWEEN_CHECKS = 0.25


class WorkerDiedError(Exception):
    """The worker died while it ran this task."""


class TimedOutError(Exception):
    """The model overran its time in this task, at the `stack` given, and was stopped."""

    def __init__(self, seconds: float, stack: str) -> None:
        super().__init__(seconds, stack)
        self.seconds, self.stack = seconds, stack


class TaskLostError(Exception):
    """Another task killed the worker, so this one should be sent again."""


class Workers(Protocol):
    timeout: float | None

    def warm_up(self, library: str, n_refits: int, seconds_each: float) -> None:
        """Start now the workers that this much work is sure to need."""

    def capacity(self, seconds_left: float) -> int:
        """How many tasks may be in flight, with about this much work to go."""

    def submit(self, job: Job, refits: list[Refit]) -> Future[list[Call]]: ...

    def check(self) -> None:
        """Raise a `PamirError` if the tasks in flight can never come back."""

    def result(self, future: Future[list[Call]]) -> list[Call]:
        """The calls of a task that is done, or one of the errors above."""

    def release(self, job: Job) -> None:
        """No more tasks of `job` will come."""

    def close(self) -> None:
        """Stop now, dropping whatever is in flight. It neither raises nor hangs."""
