"""Writing a run while it goes on.

A thread does the writing, so that finished refits reach the disk within seconds even while the
next one takes an hour.
"""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pamir_sql.errors import WarehouseBusyError, WarehouseError
from pamir_sql.refits import Call, Labels
from pamir_sql.warehouse import records
from pamir_sql.warehouse.batches import Batch, Record
from pamir_sql.warehouse.connections import HeldHereError
from pamir_sql.warehouse.store import Store

if TYPE_CHECKING:
    from filelock import BaseFileLock

_SECONDS_BETWEEN_WRITES = 2.0
_SCORES_WORTH_A_WRITE = 5_000_000
_SCORES_THAT_PAUSE_THE_RUN = 10_000_000
_BRIEF_PATIENCE = 0.5


@dataclass
class _Unwritten:
    calls: dict[str, tuple[Labels, list[Call]]] = field(default_factory=dict)
    finished: list[str] = field(default_factory=list)
    n_scores: int = 0


class Recorder:
    """Holds a run's lock, a new one or that of a resumed run, until `finish` or `interrupt`."""

    def __init__(self, store: Store, run_id: str, keep: str, lock: "BaseFileLock | None") -> None:
        self.run_id = run_id
        self._store, self._lock, self._keep = store, lock, keep
        self._unwritten = _Unwritten()
        self._changed = threading.Condition()
        self._stopping = False
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._keep_writing, name="pamir-sql writer")

    def start(self, opening: list[Record]) -> None:
        """Write the run's first records now, so that a warehouse that cannot work says so."""
        batch = Batch(self.run_id, opening)
        try:
            with self._store.writing(_BRIEF_PATIENCE) as connection:
                self._hold_lock()
                batch.land(connection)
        except HeldHereError:
            raise
        except WarehouseBusyError:
            self._hold_lock()
            self._set_aside(batch)
        self._thread.start()

    def add(self, dataset: str, y: Labels, calls: list[Call], *, is_last: bool) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._failure or self._unwritten.n_scores < _SCORES_THAT_PAUSE_THE_RUN
            )
            if self._failure:
                raise self._failure
            unwritten = self._unwritten
            if calls:
                unwritten.calls.setdefault(dataset, (y, []))[1].extend(calls)
            if is_last:
                unwritten.finished.append(dataset)
            unwritten.n_scores += sum(len(call.refit.rows) for call in calls)
            if unwritten.n_scores >= _SCORES_WORTH_A_WRITE:
                self._changed.notify_all()

    def finish(self) -> None:
        """Only a direct write ends a run: one that waited on disk would leave nothing to resume."""
        self._stop_thread()
        if self._failure:
            raise self._failure
        self._write([], ending=[records.status("finished")])
        self._let_go()

    def interrupt(self) -> bool:
        """Keep what can be kept, and say whether the run had started.

        Should even this write fail, the next writer marks the run.
        """
        started = self._thread.ident is not None
        try:
            if started:
                self._stop_thread()
                with suppress(WarehouseError):
                    self._write([records.status("interrupted")])
        finally:
            self._let_go()
        return started

    def _hold_lock(self) -> None:
        with self._store.explaining_failures():
            self._lock = self._lock or self._store.claim(self.run_id)

    def _let_go(self) -> None:
        if self._lock:
            self._store.let_go(self._lock)

    def _stop_thread(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._thread.join()

    def _keep_writing(self) -> None:
        try:
            while self._wait_for_a_batch():
                if self._unwritten.calls or self._unwritten.finished:
                    self._write([])
        except BaseException as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _wait_for_a_batch(self) -> bool:
        with self._changed:
            self._changed.wait_for(
                lambda: self._stopping or self._unwritten.n_scores >= _SCORES_WORTH_A_WRITE,
                _SECONDS_BETWEEN_WRITES,
            )
            return not self._stopping

    def _write(self, extra: list[Record], ending: list[Record] | None = None) -> None:
        batch = Batch(self.run_id, [*self._take_unwritten(), *extra])
        try:
            with self._store.writing(_BRIEF_PATIENCE) as connection:
                Batch(self.run_id, batch.records + (ending or []), batch.batch_id).land(connection)
        except WarehouseBusyError:
            self._set_aside(batch)
            if ending:
                with self._store.writing() as connection:
                    Batch(self.run_id, ending).land(connection)
        except BaseException:
            with suppress(WarehouseError):
                self._set_aside(batch)
            raise

    def _take_unwritten(self) -> list[Record]:
        with self._changed:
            taken, self._unwritten = self._unwritten, _Unwritten()
            self._changed.notify_all()
        # After a lost batch, a result would be computed from only some of the refits.
        finished = [] if self._failure else taken.finished
        return [
            record
            for dataset, (y, calls) in taken.calls.items()
            for record in records.calls(dataset, y, calls, self._keep)
        ] + [records.result(dataset) for dataset in finished]

    def _set_aside(self, batch: Batch) -> None:
        with self._store.explaining_failures():
            batch.set_aside(self._store.folder)
