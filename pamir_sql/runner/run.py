"""One run from start to end: plan, start or resume, fit, record."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from pamir_sql import checks
from pamir_sql.errors import REFIT_NOTE, PamirError, WarehouseError, warn
from pamir_sql.models.fingerprint import fingerprint
from pamir_sql.models.forms import Model, as_model
from pamir_sql.models.frames import FRAMES
from pamir_sql.models.outputs import same_scores
from pamir_sql.protocols.refits import Refit
from pamir_sql.protocols.splits import Splits
from pamir_sql.protocols.stream import Stream
from pamir_sql.runner import loop
from pamir_sql.runner.job import Job
from pamir_sql.runner.placement import Placement, place
from pamir_sql.runner.planning import Fleet, Planned, Unavailable, refuse_too_many_scores
from pamir_sql.runner.progress import Progress
from pamir_sql.storage import records, resume
from pamir_sql.storage.batches import Record
from pamir_sql.storage.recorder import Recorder
from pamir_sql.storage.store import Store

_log = logging.getLogger("pamir_sql")
_TEXT_TROUBLE = re.compile(r"convert string to float|bad pandas dtypes|dtypes for data must be")
_TEXT_HINT = ". Encode the text columns in a pipeline, or with pamir_sql.encode_features"


@dataclass
class Options:
    """The options that both protocols share."""

    max_n: int | str | None
    on_error: str
    keep: str
    name: str | None
    frame: str
    n_jobs: int | None
    client: Any
    timeout: float | None
    resume: bool | str
    verbose: bool

    def __post_init__(self) -> None:
        if self.max_n is not None and self.max_n != "auto":
            self.max_n = checks.whole("max_n", self.max_n)
        checks.one_of("on_error", self.on_error, ("warn", "ignore", "raise"))
        checks.one_of("keep", self.keep, ("all", "committed"))
        checks.one_of("frame", self.frame, tuple(FRAMES))
        if self.name is not None:
            checks.text("name", self.name)
        if not isinstance(self.resume, bool | str):
            raise ValueError(f"resume must be True, False or a run_id; got {self.resume!r}")


def run_protocol(
    source: Any, datasets: Any, protocol: Stream | Splits, options: Options, store: Store
) -> str:
    """Carry out the run, and give its id."""
    model = as_model(source, options.frame)
    fleet = Fleet.checked(datasets, options.max_n)
    placement = place(model, options.n_jobs, options.client, options.timeout)
    header = records.RunHeader(
        model=options.name or model.name,
        protocol=protocol.protocol,
        datasets=list(fleet.sources),
        fleet_size=fleet.size,
        keep=options.keep,
        max_n=fleet.longest_cut,
        on_error=options.on_error,
        frame=options.frame,
        model_fingerprint=fingerprint(model.source),
        **protocol.settings(),
    )
    with closing(placement.workers):
        run = _Run(model, placement, options, store, fleet.plan(protocol))
        return run.complete(header)


class _Run:
    def __init__(
        self,
        model: Model,
        placement: Placement,
        options: Options,
        store: Store,
        entries: list[Planned | Unavailable],
    ) -> None:
        self._model, self._placement, self._options = model, placement, options
        self._store = store
        self._entries = entries
        self._planned = {entry.name: entry for entry in entries if isinstance(entry, Planned)}
        self._warned: set[str] = set()
        refuse_too_many_scores(list(self._planned.values()), options.keep)

    def complete(self, header: records.RunHeader) -> str:
        unfinished = self._claim_unfinished(header)
        done = unfinished.done if unfinished else {}
        run_id = unfinished.run_id if unfinished else records.new_run_id()
        opening = [Record("reopen", {}) if unfinished else records.run(header)]
        opening += [record for e in self._entries if e.name not in done for record in e.opening]
        lock = unfinished.lock if unfinished else None
        recorder = Recorder(self._store, run_id, header.keep, lock)
        try:
            if unfinished and self._options.resume is True:
                self._repeat_a_refit(unfinished)
            self._start(recorder, opening)
            self._fit_what_is_missing(recorder, done)
            recorder.finish()
        except BaseException as error:
            self._placement.workers.close()
            recorder.interrupt()
            if recorder.is_resumable:
                kept = f"repeat the call with resume=True to continue run {run_id}"
                if isinstance(error, WarehouseError):
                    raise type(error)(f"{error}. Once that is put right, {kept}") from error
                if isinstance(error, KeyboardInterrupt):
                    _log.warning("Interrupted. The finished refits are kept: %s", kept)
            raise
        return run_id

    def _start(self, recorder: Recorder, opening: list[Record]) -> None:
        """A new file, new workers and the model's imports are most of a short run: overlap them."""
        model, n_refits = self._model, sum(len(e.plan.refits) for e in self._planned.values())
        recorder.start(opening)
        self._placement.workers.warm_up(model.library, n_refits, model.typical_seconds)
        if self._placement.driver_fits:
            import_module(model.library)
        recorder.wait_until_started()

    def _claim_unfinished(self, header: records.RunHeader) -> resume.Unfinished | None:
        wanted = self._options.resume
        if not wanted:
            return None
        fingerprints = {name: entry.fingerprint for name, entry in self._planned.items()}
        run_id = None if wanted is True else wanted
        return resume.claim_unfinished(self._store, header, fingerprints, run_id)

    def _repeat_a_refit(self, unfinished: resume.Unfinished) -> None:
        """The fingerprint does not see what the model imports, but its scores do."""
        stored = [
            (name, done.last_good_refit)
            for name in self._planned
            if (done := unfinished.done.get(name)) and done.last_good_refit is not None
        ]
        if not stored:
            return
        name, index = stored[-1]
        refit = self._planned[name].plan.refits[index]
        [call] = [call for step in self._fit({name: [refit]}) for call in step.calls]
        before = resume.stored_scores(self._store, unfinished.run_id, name, index)
        now = np.full(len(self._planned[name].y), np.nan)
        now[refit.positions()[1]] = np.nan if call.scores is None else call.scores
        if not same_scores(before["score"].to_numpy(), now[before["pos"].to_numpy()]):
            raise PamirError(
                f"cannot resume run {unfinished.run_id}: refit {index} of {name} no longer gives "
                f"its stored scores{f' ({call.error})' if call.error else ''}. If the model has "
                f"changed, run without resume; if it is random, pass resume='{unfinished.run_id}'"
            )

    def _fit_what_is_missing(self, recorder: Recorder, done: dict[str, resume.Done]) -> None:
        for entry in self._entries:
            if isinstance(entry, Unavailable):
                self._on_error(entry.name, str(entry.error), entry.error)
        missing = {}
        for name, entry in self._planned.items():
            if name in done and done[name].is_finished:
                continue
            stored = set(done[name].refits if name in done else ())
            if refits := [refit for refit in entry.plan.refits if refit.index not in stored]:
                missing[name] = refits
            else:
                recorder.add(name, entry.y, [], is_last=True)

        totals = {name: len(entry.plan.refits) for name, entry in self._planned.items()}
        progress = Progress(
            totals, missing, shown=self._options.verbose, spare_cores=self._placement.spare_cores
        )
        with closing(progress):
            for step in self._fit(missing):
                failed = next((call for call in step.calls if call.error), None)
                is_last = step.is_last or (failed is not None and self._options.on_error == "raise")
                recorder.add(
                    step.dataset, self._planned[step.dataset].y, step.calls, is_last=is_last
                )
                progress.advance(step.dataset, step.calls, is_last=is_last)
                if failed and failed.exception is not None:
                    message = f"refit {failed.refit.index} failed with {failed.error}"
                    failed.exception.add_note(
                        f"{REFIT_NOTE} {failed.refit.index} of {step.dataset}"
                    )
                    self._on_error(step.dataset, message, failed.exception)

    def _fit(self, refits: dict[str, list[Refit]]) -> Iterator[loop.Progressed]:
        def job(name: str) -> Job:
            entry = self._planned[name]
            dataset = entry.load()
            learner = self._model.on(dataset.X, dataset.categories)
            return Job(name, learner, entry.y, self._model.is_pure)

        return loop.run(
            ((job(name), wanted) for name, wanted in refits.items()),
            sum(map(len, refits.values())),
            self._placement.workers,
            driver_fits=self._placement.driver_fits,
            typical_seconds=self._model.typical_seconds,
        )

    def _on_error(self, dataset: str, message: str, exception: BaseException) -> None:
        if self._options.on_error == "raise":
            raise exception
        if self._options.on_error == "warn" and dataset not in self._warned:
            self._warned.add(dataset)
            hint = _TEXT_HINT if _TEXT_TROUBLE.search(message) else ""
            warn(f"{dataset} has no AUC: {message}{hint}")
