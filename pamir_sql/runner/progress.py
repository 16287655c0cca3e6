"""Progress on stderr: a live bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from datetime import timedelta
from typing import Any

_SECONDS_BETWEEN_LINES = 10.0


class Progress:
    """`totals` are each dataset's refits, and `to_do` those of them that this call has to fit."""

    def __init__(self, totals: dict[str, int], to_do: dict[str, int], *, shown: bool) -> None:
        self._totals, self._left, self._shown = totals, dict(to_do), shown
        self._n_to_do = sum(to_do.values())
        self._started = self._last_line = time.monotonic()
        self._bar: Any = None
        if shown and to_do and sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.BarColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("starting", total=self._n_to_do)
            self._bar.start()

    def advance(self, dataset: str, n_refits: int, *, is_last: bool) -> None:
        if not self._shown:
            return
        self._left[dataset] -= n_refits
        total, now = self._totals[dataset], time.monotonic()
        line = f"{dataset}: {total - self._left[dataset]:,} of {total:,} refits"
        if is_last:
            self._left[dataset] = 0
        n_left = sum(self._left.values())
        if 0 < n_left < self._n_to_do:
            seconds_left = (now - self._started) * n_left / (self._n_to_do - n_left)
            line += f", about {timedelta(seconds=round(seconds_left))} left in all"
        if self._bar:
            self._bar.update(self._task, completed=self._n_to_do - n_left, description=line)
        elif is_last or now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            print(line, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
