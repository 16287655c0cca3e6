"""The one loop that hands refits out and takes their results back."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field

from pamir_sql.errors import ModelError
from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.job import Job
from pamir_sql.runner.workers import (
    SECONDS_BETWEEN_CHECKS,
    TaskLostError,
    TimedOutError,
    WorkerDiedError,
    Workers,
)
from pamir_sql.spelling import option

# Quick refits travel in bundles, long enough to hide the round trip and small enough to hold.
_TASK_SECONDS = 0.1
_TASK_SCORES = 1_000_000


@dataclass(frozen=True)
class Progressed:
    """New calls of a dataset, and whether they are its last."""

    dataset: str
    calls: list[Call]
    is_last: bool


@dataclass(eq=False)
class _Open:
    """A job that has refits waiting or in flight."""

    job: Job
    waiting: deque[Refit]
    in_flight: int = 0
    seconds_each: float | None = None
    abandoned: bool = False


@dataclass
class _Backlog:
    """The refits not yet handed out. A job is built only when its turn comes."""

    jobs: Iterator[tuple[Job, list[Refit]]]
    n_waiting: int
    seconds_each: float
    opened: list[_Open] = field(default_factory=list)

    @property
    def seconds_left(self) -> float:
        return self.n_waiting * self.seconds_each

    def take(self, task_seconds: float) -> tuple[_Open, list[Refit]]:
        work = next((work for work in self.opened if work.waiting), None)
        if work is None:
            job, refits = next(self.jobs)
            work = _Open(job, deque(refits))
            self.opened.append(work)
        by_time = task_seconds / work.seconds_each if work.seconds_each else 1
        by_size = _TASK_SCORES / len(work.waiting[0].scored)
        size = max(1, int(min(by_time, by_size, len(work.waiting))))
        self.n_waiting -= size
        work.in_flight += 1
        return work, [work.waiting.popleft() for _ in range(size)]

    def put_back(self, work: _Open, refits: list[Refit]) -> None:
        if not work.abandoned:
            work.waiting.extendleft(reversed(refits))
            self.n_waiting += len(refits)

    def abandon(self, work: _Open) -> None:
        self.n_waiting -= len(work.waiting)
        work.waiting.clear()
        work.abandoned = True

    def settle(self, work: _Open, calls: list[Call]) -> Progressed:
        work.in_flight -= 1
        if calls:
            self.seconds_each = work.seconds_each = sum(c.seconds for c in calls) / len(calls)
        is_last = not (work.waiting or work.in_flight)
        if is_last:
            self.opened.remove(work)
        return Progressed(work.job.dataset, calls, is_last)


def run(
    jobs: Iterator[tuple[Job, list[Refit]]],
    n_refits: int,
    workers: Workers,
    *,
    driver_fits: bool,
    typical_seconds: float,
) -> Iterator[Progressed]:
    """Run all `n_refits` refits of `jobs` on `workers` and, if `driver_fits`, in this process."""
    backlog = _Backlog(jobs, n_refits, typical_seconds)
    in_flight: dict[Future[list[Call]], tuple[_Open, list[Refit]]] = {}
    # A task of one refit leaves no doubt which one overran.
    task_seconds = _TASK_SECONDS if workers.timeout is None else 0
    # The driver keeps a refit back for itself, or it would idle at the end.
    n_kept_back = 1 if driver_fits else 0

    def settle(work: _Open, calls: list[Call]) -> Progressed:
        progressed = backlog.settle(work, calls)
        if progressed.is_last:
            workers.release(work.job)
        return progressed

    def workers_have_room() -> bool:
        return len(in_flight) < workers.capacity(backlog.seconds_left)

    while backlog.n_waiting or in_flight:
        while backlog.n_waiting > n_kept_back and workers_have_room():
            work, refits = backlog.take(task_seconds)
            in_flight[workers.submit(work.job, refits)] = work, refits
        if driver_fits and backlog.n_waiting:
            work, refits = backlog.take(0)
            yield settle(work, work.job.run(refits))
        elif not wait(in_flight, SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED).done:
            workers.check()
        for future in [future for future in in_flight if future.done()]:
            work, refits = in_flight.pop(future)
            try:
                calls = workers.result(future)
            except TaskLostError:
                calls = []
                backlog.put_back(work, refits)
            except (WorkerDiedError, TimedOutError) as cause:
                # The dataset can have no AUC now, and each further death would cost a restart.
                calls = [_failure(refits[0], cause)]
                backlog.abandon(work)
            yield settle(work, calls)


def _failure(refit: Refit, cause: WorkerDiedError | TimedOutError) -> Call:
    if isinstance(cause, WorkerDiedError):
        error = ModelError("the worker died: the model crashed, or was killed for lack of memory")
        return Call(refit, 0.0, error=str(error), exception=error)
    error = ModelError(
        f"a timeout: the model was stopped after {cause.seconds:g} s. "
        f"If it is only slow, raise {option('timeout')}"
    )
    error.add_note(f"In the worker:\n{cause.stack}")
    return Call(refit, cause.seconds, error=str(error), exception=error)
