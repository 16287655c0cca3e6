"""Worker processes on this machine."""

from concurrent.futures import Future

from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.job import Job
from pamir_sql.runner.lane import Lane
from pamir_sql.runner.workers import TASKS_PER_WORKER

# A worker takes about a second to start, and should then have at least as long to work.
_SECONDS_THAT_REPAY_A_WORKER = 2.0


class LocalWorkers:
    """`least` workers, and up to `most` if the work left will repay them."""

    def __init__(
        self, *, least: int, most: int, threads: int = 1, timeout: float | None = None
    ) -> None:
        self.timeout = timeout
        self._wanted, self._most, self._threads = least, most, threads
        self._lanes: list[Lane] = []
        self._lane_of: dict[Future[list[Call]], Lane] = {}

    def warm_up(self, library: str, n_refits: int, seconds_each: float) -> None:
        wanted = self.capacity(n_refits * seconds_each) // TASKS_PER_WORKER
        while len(self._lanes) < min(wanted, n_refits):
            self._lanes.append(Lane(self._threads, self.timeout))
            self._lanes[-1].preload(library)

    def capacity(self, seconds_left: float) -> int:
        repaid = min(self._most, int(seconds_left / _SECONDS_THAT_REPAY_A_WORKER))
        self._wanted = max(self._wanted, repaid)
        return self._wanted * TASKS_PER_WORKER

    def submit(self, job: Job, refits: list[Refit]) -> Future[list[Call]]:
        self._lanes = [lane for lane in self._lanes if not lane.is_closed]
        if len(self._lanes) < self._wanted and all(lane.tasks for lane in self._lanes):
            self._lanes.append(Lane(self._threads, self.timeout))
        lane = min(self._lanes, key=lambda lane: len(lane.tasks))
        future = lane.submit(job, refits)
        self._lane_of[future] = lane
        return future

    def check(self) -> None:
        """A worker's death shows in its tasks."""

    def result(self, future: Future[list[Call]]) -> list[Call]:
        return self._lane_of.pop(future).result(future)

    def release(self, job: Job) -> None:
        """A worker drops a job when the next one reaches it."""

    def close(self) -> None:
        for lane in self._lanes:
            lane.close()
