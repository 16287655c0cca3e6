"""Writing a run while it goes on.

One thread does all of a run's writing. So finished refits reach the disk within seconds even while
the next takes an hour, batches land in order, and Ctrl-C never falls inside a write.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pamir_sql import engine
from pamir_sql.errors import WarehouseBusyError, WarehouseError
from pamir_sql.protocols.refits import Call
from pamir_sql.storage import batches, call_records, records, store
from pamir_sql.storage.batches import Batch, StrayBatchError
from pamir_sql.storage.connections import HeldHereError
from pamir_sql.storage.record import Record

if TYPE_CHECKING:
    from filelock import BaseFileLock

_SECONDS_BETWEEN_WRITES = 2.0
_SCORES_WORTH_A_WRITE = 5_000_000
_SCORES_THAT_PAUSE_THE_RUN = 10_000_000
_BRIEF_PATIENCE = 0.5


@dataclass
class _Unwritten:
    calls: dict[str, tuple[call_records.Loans, list[Call]]] = field(default_factory=dict)
    finished: list[str] = field(default_factory=list)
    n_scores: int = 0


class Recorder:
    """Holds a run's lock, a new one or that of a resumed run, until the run ends."""

    def __init__(
        self, warehouse: store.Store, run_id: str, keep: str, lock: "BaseFileLock | None"
    ) -> None:
        self.run_id = run_id
        self.is_resumable = False
        self._store, self._lock, self._keep = warehouse, lock, keep
        self._unwritten = _Unwritten()
        self._batches_set_aside: list[str] = []
        self._changed = threading.Condition()
        self._ending: str | None = None
        self._failure: BaseException | None = None
        # Events, since a `join` that Ctrl-C has cut short may take a live thread for ended.
        self._opened, self._closed = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, opening: list[Record]) -> None:
        self._thread = threading.Thread(target=self._record, args=[opening], name="pamir-sql")
        self._thread.start()

    def wait_until_started(self) -> None:
        """A warehouse that cannot work says so here, before any fitting."""
        _wait_for(self._opened)
        self._raise_any_failure()

    def add(
        self, dataset: str, loans: call_records.Loans, calls: list[Call], *, is_last: bool
    ) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._failure or self._unwritten.n_scores < _SCORES_THAT_PAUSE_THE_RUN
            )
            self._raise_any_failure()
            unwritten = self._unwritten
            if calls:
                _, earlier_calls = unwritten.calls.setdefault(dataset, (loans, []))
                earlier_calls.extend(calls)
            if is_last:
                unwritten.finished.append(dataset)
            unwritten.n_scores += sum(len(call.refit.scored) for call in calls)
            if unwritten.n_scores >= _SCORES_WORTH_A_WRITE:
                self._changed.notify_all()

    def finish(self) -> None:
        self._end("finished")
        self._raise_any_failure()

    def interrupt(self) -> None:
        """Keep what can be kept. Should even that write fail, the next writer marks the run."""
        self._end("interrupted")

    def _end(self, status: str) -> None:
        with self._changed:
            self._ending = status
            self._changed.notify_all()
        if self._thread and self._thread.ident:
            _wait_for(self._closed)
        else:
            self._let_go()

    def _raise_any_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _record(self, opening: list[Record]) -> None:
        try:
            self._open(Batch(self.run_id, opening))
            while self._wait_for_a_batch():
                if batch := self._take_unwritten():
                    self._write(batch)
            if self._ending == "finished":
                self._write_the_end()
        except BaseException as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()
        try:
            if self.is_resumable:
                with suppress(WarehouseError):
                    self._write([*self._take_unwritten(), records.status("interrupted")])
        finally:
            self._let_go()
            self._opened.set()
            self._closed.set()

    def _open(self, batch: Batch) -> None:
        try:
            with self._store.writing(_BRIEF_PATIENCE) as connection:
                self._hold_lock()
                batch.land(connection)
        except HeldHereError:
            raise
        except WarehouseBusyError:
            self._hold_lock()
            self._set_aside(batch)
        self.is_resumable = True
        self._opened.set()

    def _wait_for_a_batch(self) -> bool:
        with self._changed:
            self._changed.wait_for(
                lambda: self._ending or self._unwritten.n_scores >= _SCORES_WORTH_A_WRITE,
                _SECONDS_BETWEEN_WRITES,
            )
            # A second Ctrl-C can end the program before it has told us.
            return not self._ending and threading.main_thread().is_alive()

    def _write_the_end(self) -> None:
        """Only a direct write ends a run: one that waited on disk would leave nothing to resume."""
        deadline = time.monotonic() + store.PATIENCE
        while self._ending == "finished":
            busy = self._write(self._take_unwritten(), finish=True)
            if busy is None:
                self.is_resumable = False
                return
            if time.monotonic() > deadline:
                raise busy

    def _write(self, facts: list[Record], *, finish: bool = False) -> WarehouseBusyError | None:
        """Land `facts`, or set them aside and say who is in the way.

        With `finish`, a direct write also ends the run, if all its batches have landed.
        """
        batch = Batch(self.run_id, facts)
        try:
            with self._store.writing(_BRIEF_PATIENCE, create=False) as connection:
                n_lost = self._count_lost_batches(connection) if finish else 0
                ending = [records.status("finished")] if finish and not n_lost else []
                replace(batch, records=facts + ending).land(connection, is_late=True)
        except WarehouseBusyError as busy:
            self._set_aside(batch)
            return busy
        except WarehouseError as error:
            with suppress(WarehouseError):
                self._set_aside(batch)
            if isinstance(error, StrayBatchError):
                raise WarehouseError(
                    f"{self._store.path} does not hold the start of run {self.run_id}: the file "
                    "was replaced, or the run's first batch was lost while it waited"
                ) from None
            raise
        if n_lost:
            raise WarehouseError(
                f"run {self.run_id} cannot finish: {n_lost} of its batches went missing or got "
                f"damaged while waiting. See that nothing else touches {self._store.folder}"
            )
        return None

    def _count_lost_batches(self, connection: engine.Connection) -> int:
        return sum(not batches.has_landed(connection, batch) for batch in self._batches_set_aside)

    def _take_unwritten(self) -> list[Record]:
        with self._changed:
            taken, self._unwritten = self._unwritten, _Unwritten()
            self._changed.notify_all()
        scores = [
            record
            for dataset, (loans, calls) in taken.calls.items()
            for record in call_records.calls(dataset, loans, calls, self._keep)
        ]
        return [*scores, records.results(*taken.finished)] if taken.finished else scores

    def _set_aside(self, batch: Batch) -> None:
        if batch.records:
            with self._store.explaining_failures():
                batch.set_aside(self._store.folder)
            self._batches_set_aside.append(batch.batch_id)

    def _hold_lock(self) -> None:
        with self._store.explaining_failures():
            self._lock = self._lock or self._store.claim(self.run_id)

    def _let_go(self) -> None:
        if self._lock:
            self._store.let_go(self._lock)


def _wait_for(event: threading.Event) -> None:
    # On Windows, Ctrl-C is only noticed between waits.
    while not event.wait(0.2):
        pass
