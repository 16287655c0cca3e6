"""Progress on stderr: a live bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from pamir_sql.names import counted
from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner.forecast import Forecast
from pamir_sql.spelling import option

_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_BETWEEN_FORECASTS = 1.0
_SECONDS_BEFORE_ADVICE = 5.0
_SECONDS_WORTH_SAVING = 15.0
# Storing the scores takes a little of a second core. A model above this has threads of its own.
_MOST_LOAD_OF_ONE_CORE = 1.4


class Progress:
    """`totals` count each dataset's refits, and `to_do` are those that this call has to fit.

    `spare_cores` are the cores that the run leaves idle, and that `n_jobs=-1` would use.
    """

    def __init__(
        self,
        totals: Mapping[str, int],
        to_do: Mapping[str, Sequence[Refit]],
        *,
        shown: bool,
        spare_cores: int = 0,
    ) -> None:
        self._totals, self._shown, self._spare_cores = totals, shown, spare_cores
        self._left = {name: len(refits) for name, refits in to_do.items()}
        self._n_to_do = sum(self._left.values())
        self._forecast = Forecast(to_do)
        self._seconds_left: float | None = None
        self._started = self._last_line = self._last_forecast = time.monotonic()
        self._cpu_at_start = time.process_time()
        self._bar: Any = None
        if shown and to_do:
            say(self._announcement())
            if sys.stderr.isatty():
                self._start_bar()

    def advance(self, dataset: str, calls: Sequence[Call], *, is_last: bool) -> None:
        if not self._shown:
            return
        self._left[dataset] -= len(calls)
        total, now = self._totals[dataset], time.monotonic()
        line = f"{_printable(dataset)}: {total - self._left[dataset]:,} of {total:,} refits"
        if is_last:
            self._left[dataset] = 0
        self._forecast.learn(dataset, calls, now - self._started, is_last=is_last)
        n_left = sum(self._left.values())
        if n_left and (is_last or self._is_forecast_stale(now)):
            self._update_forecast(now)
        if n_left and self._seconds_left is not None:
            line += f", about {_duration(self._seconds_left)} left"
            if len(self._left) > 1:
                line += " in all"
        if self._bar:
            self._bar.update(self._task, completed=self._n_to_do - n_left, description=line)
        elif is_last or now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            say(line)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _announcement(self) -> str:
        line = f"{counted(self._n_to_do, 'refit')} to do"
        if len(self._left) > 1:
            line += f" on {len(self._left)} datasets"
        if n_stored := sum(self._totals.values()) - self._n_to_do:
            line += f"; {n_stored:,} stored already"
        return line

    def _start_bar(self) -> None:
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

    def _is_forecast_stale(self, now: float) -> bool:
        return now - self._last_forecast >= _SECONDS_BETWEEN_FORECASTS

    def _update_forecast(self, now: float) -> None:
        elapsed = now - self._started
        if elapsed < _SECONDS_BETWEEN_FORECASTS:
            return  # Too early to tell, and a short run is spared the import of SciPy.
        self._last_forecast = now
        self._seconds_left = self._forecast.seconds_left(elapsed)
        if self._spare_cores and self._seconds_left and elapsed >= _SECONDS_BEFORE_ADVICE:
            self._advise_workers(self._seconds_left, elapsed)

    def _advise_workers(self, seconds_left: float, elapsed: float) -> None:
        cores = self._spare_cores + 1
        saved = seconds_left * (1 - 1 / min(cores, sum(self._left.values())))
        load = (time.process_time() - self._cpu_at_start) / elapsed
        if saved >= _SECONDS_WORTH_SAVING and load <= _MOST_LOAD_OF_ONE_CORE:
            self._spare_cores = 0
            say(
                f"The model is using one of {cores} cores. {option('n_jobs', -1)} would save "
                f"up to {_duration(saved)} of the {_duration(seconds_left)} left."
            )


def say(line: str) -> None:
    # While a bar is live, Rich stands in for `sys.stderr` and puts the line above the bar.
    print(line, file=sys.stderr, flush=True)


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
