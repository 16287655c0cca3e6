"""Calling a model on one dataset, wherever that happens."""

import pickle
import time
import traceback
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cloudpickle
from threadpoolctl import ThreadpoolController

from pamir_sql.errors import ModelError
from pamir_sql.models.forms import Learner
from pamir_sql.models.outputs import checked_scores
from pamir_sql.protocols.refits import Call, Labels, Positions, Refit
from pamir_sql.runner.cores import on_one_thread
from pamir_sql.runner.printing import thread_prints_to_stderr
from pamir_sql.runner.probe import is_row_independent

# Gives the context in which one call of the model runs.
TimeLimit = Callable[[], AbstractContextManager[object]]


@dataclass(eq=False)
class Job:
    """A model and a dataset. On one thread a model gives the same bits in any process."""

    dataset: str
    learner: Learner
    y: Labels
    single_threaded: bool
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def run(self, refits: list[Refit], time_limit: TimeLimit = nullcontext) -> list[Call]:
        with thread_prints_to_stderr():
            self.learner.load()
            with on_one_thread(self._thread_pools) if self.single_threaded else nullcontext():
                return [self._call(refit, time_limit) for refit in refits]

    def run_elsewhere(self, refits: list[Refit], time_limit: TimeLimit = nullcontext) -> list[Call]:
        """As `run`, with exceptions that survive the way back from a worker."""
        return [
            replace(call, exception=_portable(call.exception)) if call.exception else call
            for call in self.run(refits, time_limit)
        ]

    def packed(self) -> bytes:
        fields = (self.dataset, self.learner, self.y, self.single_threaded, self.key)
        return bytes(cloudpickle.dumps(fields))

    @classmethod
    def unpacked(cls, payload: bytes) -> "Job":
        try:
            return cls(*pickle.loads(payload))
        except Exception as error:
            raise ModelError(
                f"a worker cannot load the model ({_message(error)}): "
                "what the model imports must be installed where the workers run"
            ) from error

    @cached_property
    def _thread_pools(self) -> Any:
        return ThreadpoolController()

    def _call(self, refit: Refit, time_limit: TimeLimit) -> Call:
        train, test = refit.positions()
        start = time.perf_counter()
        try:
            with time_limit():
                scorer = self.learner.fit(train, refit.labels(self.y))
                scores = checked_scores(scorer(test), test)
        except (Exception, SystemExit) as error:
            return Call(refit, time.perf_counter() - start, error=_message(error), exception=error)
        seconds = time.perf_counter() - start
        if not refit.probe:
            return Call(refit, seconds, scores)

        def score_again(rows: Positions) -> object:
            with time_limit():
                return scorer(rows)

        independent = is_row_independent(score_again, test, scores, seed=refit.index)
        return Call(refit, seconds, scores, row_independent=independent)


def _message(error: BaseException) -> str:
    message = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
    return message.encode(errors="replace").decode()


def _portable(error: BaseException) -> BaseException:
    try:
        copy: BaseException = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = ModelError(_message(error))
    copy.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return copy
