"""Calling a model for the refits of several datasets, wherever it has been placed."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module

from pamir_sql.datasets import Dataset
from pamir_sql.errors import REFIT_NOTE
from pamir_sql.models.forms import Model
from pamir_sql.protocols.refits import Call, Refit
from pamir_sql.runner import loop
from pamir_sql.runner.job import Job
from pamir_sql.runner.placement import Placement


class Fitter:
    """`load` gives the dataset of a name, when its turn comes."""

    def __init__(self, model: Model, placement: Placement, load: Callable[[str], Dataset]) -> None:
        self.model, self.placement, self._load = model, placement, load
        self._latest: Job | None = None

    def warm_up(self, n_refits: int) -> None:
        self.placement.workers.warm_up(self.model.library, n_refits, self.model.typical_seconds)
        if self.placement.driver_fits:
            import_module(self.model.library)

    def fit(self, refits: Mapping[str, list[Refit]]) -> Iterator[loop.Progressed]:
        return loop.run(
            ((self._job(name), wanted) for name, wanted in refits.items()),
            sum(map(len, refits.values())),
            self.placement.workers,
            driver_fits=self.placement.driver_fits,
            typical_seconds=self.model.typical_seconds,
        )

    def fit_one(self, dataset: str, refit: Refit) -> Call:
        [call] = [call for step in self.fit({dataset: [refit]}) for call in step.calls]
        return call

    def _job(self, name: str) -> Job:
        # A repeated refit comes just before the others, and they share its converted features.
        if self._latest and self._latest.dataset == name:
            learner, y = self._latest.learner, self._latest.y
        else:
            dataset = self._load(name)
            learner, y = self.model.on(dataset.X, dataset.categories), dataset.y
        self._latest = Job(name, learner, y, self.model.is_pure)
        return self._latest


def noted(dataset: str, failed: Call) -> BaseException:
    """The exception of a call, with a note that says which it was."""
    assert failed.exception is not None
    failed.exception.add_note(f"{REFIT_NOTE} {failed.refit.index} of {dataset}")
    return failed.exception
