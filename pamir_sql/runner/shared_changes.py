"""A change to the whole process that several threads may need at once."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class SharedChanges:
    """Undoes the changes when the last thread is done, in whatever order the threads finish.

    If each thread put back what it had found, the second would put back the first one's change.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.n_users = 0
        self._undo = ExitStack()

    @contextmanager
    def in_use(self) -> Iterator[ExitStack]:
        """Gives the stack that undoes the changes. Make them under `lock`."""
        with self.lock:
            self.n_users += 1
        try:
            yield self._undo
        finally:
            with self.lock:
                self.n_users -= 1
                if not self.n_users:
                    self._undo.close()
