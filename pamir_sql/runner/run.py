"""One run from start to end: plan, start or resume, fit, record."""

import logging
import re
from contextlib import closing
from dataclasses import replace
from typing import Any

from pamir_sql.errors import ModelError, PamirError, warn
from pamir_sql.models.fingerprint import fingerprinted
from pamir_sql.models.forms import as_model
from pamir_sql.protocols.splits import Splits
from pamir_sql.protocols.stream import Stream
from pamir_sql.runner.extending import extend
from pamir_sql.runner.fitting import Fitter, noted
from pamir_sql.runner.options import Options
from pamir_sql.runner.placement import place
from pamir_sql.runner.planning import Fleet, Planned, Unavailable, refuse_too_many_scores
from pamir_sql.runner.progress import Progress
from pamir_sql.runner.resuming import repeat_a_refit
from pamir_sql.spelling import option
from pamir_sql.storage import records, resume
from pamir_sql.storage.record import Record
from pamir_sql.storage.recorder import Recorder
from pamir_sql.storage.store import Store

_log = logging.getLogger("pamir_sql")
_TEXT_TROUBLE = re.compile(r"convert string to float|bad pandas dtypes|dtypes for data must be")
_TEXT_HINT = ". Encode the text columns in a pipeline, or with pamir_sql.encode_features"


def run_protocol(
    source: Any,
    datasets: Any,
    protocol_type: type[Stream | Splits],
    settings: dict[str, Any],
    options: Options,
    store: Store,
) -> str:
    """Carry out the run, and give its id. A setting that is None gets its default."""
    settings = _given(settings)
    fleet = Fleet.checked(datasets, options.max_n)
    if isinstance(options.resume, str):
        # Defaults may have changed since the run began, and it must go on as it did.
        stored = resume.stored_run(store, options.resume)
        settings = _given(protocol_type.options_of(stored)) | settings
        options = options.continuing(stored)
        if options.max_n == "auto" and fleet.longest_cut != stored["max_n"]:
            fleet = replace(fleet, max_n=stored["max_n"])
    protocol = protocol_type.checked(fleet.books, **settings)
    model = as_model(source, options.frame)
    placement = place(model, options.n_jobs, options.client, options.timeout)
    with fingerprinted(model.source) as fingerprint, closing(placement.workers):
        header = records.RunHeader(
            model=options.name or model.name,
            protocol=protocol.protocol,
            datasets=list(fleet.sources),
            fleet_size=fleet.size,
            settings=protocol.settings() | {"max_n": fleet.longest_cut},
            keep=options.keep,
            on_error=options.on_error,
            frame=options.frame,
            model_fingerprint=fingerprint,
            params=model.params,
            tags=options.tags,
            versions=model.versions,
        )
        fitter = Fitter(model, placement, fleet.load)
        if options.extend:
            assert isinstance(protocol, Stream)
            if run_id := extend(header, protocol, fleet, fitter, options, store):
                return run_id
        entries = fleet.plan(protocol, options.keep, store)
        return _Run(fitter, options, store, entries).complete(header)


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


class _Run:
    def __init__(
        self,
        fitter: Fitter,
        options: Options,
        store: Store,
        entries: list[Planned | Unavailable],
    ) -> None:
        self._fitter, self._options, self._store = fitter, options, store
        self._entries = entries
        self._planned = {entry.name: entry for entry in entries if isinstance(entry, Planned)}
        self._warned: set[str] = set()
        self._refits = [refit for entry in self._planned.values() for refit in entry.plan.refits]
        refuse_too_many_scores(self._refits, options.keep)

    def complete(self, header: records.RunHeader) -> str:
        unfinished = self._claim_unfinished(header)
        done = unfinished.done if unfinished else {}
        run_id = unfinished.run_id if unfinished else records.new_run_id()
        opening = [Record("reopen", {})] if unfinished else records.run(header)
        opening += [record for e in self._entries if e.name not in done for record in e.opening]
        lock = unfinished.lock if unfinished else None
        recorder = Recorder(self._store, run_id, header.keep, lock)
        try:
            if unfinished:
                is_named = isinstance(self._options.resume, str)
                repeat_a_refit(
                    self._store, unfinished, self._planned, self._fitter.fit_one, is_named=is_named
                )
            self._start(recorder, opening)
            self._fit_what_is_missing(recorder, done)
            recorder.finish()
        except BaseException as error:
            self._fitter.placement.workers.close()
            recorder.interrupt()
            if recorder.is_resumable:
                kept = f"repeat the call with {option('resume', True)} to continue run {run_id}"
                if isinstance(error, PamirError) and not isinstance(error, ModelError):
                    raise type(error)(f"{error}. Once that is put right, {kept}") from error
                if isinstance(error, KeyboardInterrupt):
                    _log.warning("Interrupted. The finished refits are kept: %s", kept)
            raise
        return run_id

    def _start(self, recorder: Recorder, opening: list[Record]) -> None:
        """A new file, new workers and the model's imports are most of a short run: overlap them."""
        recorder.start(opening)
        self._fitter.warm_up(len(self._refits))
        recorder.wait_until_started()

    def _claim_unfinished(self, header: records.RunHeader) -> resume.Unfinished | None:
        wanted = self._options.resume
        if not wanted:
            return None
        work = {
            name: resume.Work(entry.fingerprint, len(entry.plan.refits), entry.stored_book)
            for name, entry in self._planned.items()
        }
        run_id = None if wanted is True else wanted
        return resume.claim_unfinished(self._store, header, work, run_id)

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
                recorder.add(name, entry.loans, [], is_last=True)

        totals = {name: len(entry.plan.refits) for name, entry in self._planned.items()}
        progress = Progress(
            totals,
            missing,
            shown=self._options.verbose,
            spare_cores=self._fitter.placement.spare_cores,
        )
        with closing(progress):
            for step in self._fitter.fit(missing):
                failed = next((call for call in step.calls if call.error), None)
                is_last = step.is_last or (failed is not None and self._options.on_error == "raise")
                recorder.add(
                    step.dataset, self._planned[step.dataset].loans, step.calls, is_last=is_last
                )
                progress.advance(step.dataset, step.calls, is_last=is_last)
                if failed:
                    message = f"refit {failed.refit.index} failed with {failed.error}"
                    self._on_error(step.dataset, message, noted(step.dataset, failed))

    def _on_error(self, dataset: str, message: str, exception: BaseException) -> None:
        if self._options.on_error == "raise":
            raise exception
        if self._options.on_error == "warn" and dataset not in self._warned:
            self._warned.add(dataset)
            hint = _TEXT_HINT if _TEXT_TROUBLE.search(message) else ""
            warn(f"{dataset} has no AUC: {message}{hint}")
