"""The parts of a run that live on a Dask cluster's workers and its scheduler."""

import multiprocessing
import threading
from contextlib import suppress
from functools import cached_property
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from pamir_sql.errors import PamirError
from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.job import Job
from pamir_sql.runner.lane import Lane


class HeldJob(WorkerPlugin):
    """The scheduler gives a plugin to each worker once, also to those that join later."""

    def __init__(self, job: Job, timeout: float | None) -> None:
        self.key, self._payload, self._timeout = job.key, job.packed(), timeout
        self._lane_of_thread: dict[int, Lane] = {}

    def packed(self) -> bytes:
        return self._payload

    def run(self, refits: list[Refit]) -> list[Call]:
        if self._timeout is None:
            return self._job.run_elsewhere(refits)
        # A thread cannot be stopped, and the Dask worker may hold other people's tasks.
        lane = self._own_lane()
        return lane.result(lane.submit(self, refits))

    def teardown(self, worker: Any) -> None:
        for lane in list(self._lane_of_thread.values()):
            lane.close()

    @cached_property
    def _job(self) -> Job:
        return Job.unpacked(self._payload)

    def _own_lane(self) -> Lane:
        thread = threading.get_ident()
        lane = self._lane_of_thread.get(thread)
        if lane is None or lane.is_closed:
            # Python denies children to a daemon, which a nanny's worker is, lest they be
            # orphaned. A lane has its guard for that.
            multiprocessing.current_process().daemon = False
            lane = self._lane_of_thread[thread] = Lane(threads=None, timeout=self._timeout)
        return lane


def run_held_job(name: str, refits: list[Refit]) -> list[Call]:
    held = get_worker().plugins.get(name)
    if not isinstance(held, HeldJob):
        raise PamirError("a Dask worker has lost the run's data, as after a scheduler's restart")
    return held.run(refits)


class ForgetWithClient(SchedulerPlugin):
    """Drops the loans of a driver that was killed: Dask itself keeps plugins for good."""

    def __init__(self, client: str, prefix: str) -> None:
        self._client, self.name = client, prefix

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            for name in scheduler.worker_plugins:
                if name.startswith(self.name):
                    scheduler.loop.add_callback(_unregister, scheduler, name)


async def _unregister(scheduler: Any, name: str) -> None:
    with suppress(OSError, ValueError):  # A worker is gone, or the plugin is.
        await scheduler.unregister_worker_plugin(None, name)
