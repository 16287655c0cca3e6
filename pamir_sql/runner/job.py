"""Calling a model on one dataset, wherever that happens."""

import os
import pickle
import time
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cloudpickle
from threadpoolctl import ThreadpoolController

from pamir_sql.errors import ModelError
from pamir_sql.models.forms import Learner
from pamir_sql.models.outputs import checked_scores
from pamir_sql.protocols.refits import Call, Labels, Refit
from pamir_sql.runner.probe import is_row_independent

# LightGBM, and anything given `n_jobs=-1`, heeds only the last: it asks joblib to count the cores.
THREAD_CAPS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


@dataclass(eq=False)
class Job:
    """A model and a dataset. On one thread a model gives the same bits in any process."""

    dataset: str
    learner: Learner
    y: Labels
    single_threaded: bool
    key: str = field(default_factory=lambda: f"pamir-sql-{uuid.uuid4().hex}")

    def run(self, refits: list[Refit]) -> list[Call]:
        self.learner.load()
        with self._on_one_thread() if self.single_threaded else nullcontext():
            return [self._call(refit) for refit in refits]

    def run_elsewhere(self, refits: list[Refit]) -> list[Call]:
        """As `run`, with exceptions that survive the way back from a worker."""
        return [
            replace(call, exception=_portable(call.exception)) if call.exception else call
            for call in self.run(refits)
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

    @contextmanager
    def _on_one_thread(self) -> Iterator[None]:
        before = {name: os.environ[name] for name in THREAD_CAPS if name in os.environ}
        os.environ.update(dict.fromkeys(THREAD_CAPS, "1"))
        try:
            with self._thread_pools.limit(limits=1):
                yield
        finally:
            for name in THREAD_CAPS:
                os.environ.pop(name, None)
            os.environ.update(before)

    def _call(self, refit: Refit) -> Call:
        train, test = refit.positions()
        start = time.perf_counter()
        try:
            scorer = self.learner.fit(train, refit.labels(self.y))
            scores = checked_scores(scorer(test), test)
        except (Exception, SystemExit) as error:
            return Call(refit, time.perf_counter() - start, error=_message(error), exception=error)
        seconds = time.perf_counter() - start
        if not refit.probe:
            return Call(refit, seconds, scores)
        independent = is_row_independent(scorer, test, scores, seed=refit.index)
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
