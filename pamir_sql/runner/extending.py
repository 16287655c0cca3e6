"""Adding the new loans of a later export to a finished run.

Nothing is written until every refit has succeeded, so the run is never left half extended, and one
failed call cannot cost it the figures that it has.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pamir_sql.datasets import Dataset
from pamir_sql.datasets.fit_checks import check_fit
from pamir_sql.errors import PamirError, WarehouseError, warn
from pamir_sql.models.outputs import same_scores
from pamir_sql.protocols.extension import SAMPLE_SIZE, Extension, digest
from pamir_sql.protocols.refits import Call, Refit, Scores
from pamir_sql.protocols.stream import Stream
from pamir_sql.runner.fitting import Fitter, noted
from pamir_sql.runner.options import Options
from pamir_sql.runner.planning import Fleet, refuse_too_many_scores
from pamir_sql.runner.progress import Progress, say
from pamir_sql.spelling import option
from pamir_sql.storage import extension
from pamir_sql.storage.call_records import Loans
from pamir_sql.storage.membership import membership
from pamir_sql.storage.records import RunHeader
from pamir_sql.storage.store import Store

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class _Sample:
    """A stored refit that can be repeated, and the scores that it gave."""

    refit: Refit
    scores: Scores


@dataclass(frozen=True)
class _ToDo:
    dataset: Dataset
    loans: Loans
    refits: list[Refit]
    sample: _Sample | None


def extend(
    header: RunHeader, stream: Stream, fleet: Fleet, fitter: Fitter, options: Options, store: Store
) -> str | None:
    """Extend the latest run that matches `header`, and give its id. None if there is none."""
    for name, source in fleet.sources.items():
        if isinstance(source, str) or source.id is None or not store.exists():
            raise extension.not_a_stored_book(name)
    datasets = [fleet.load(name) for name in fleet.sources]
    with ExitStack() as held:
        # The checks take about as long as the planning, and need no warehouse.
        checks = held.enter_context(ThreadPoolExecutor(1))
        checked = checks.map(partial(check_fit, as_stream=True), fleet.books)
        with store.reading() as connection:
            run = extension.latest_match(connection, header, datasets)
            if run is None:
                return None
            held.callback(store.let_go, _claim(store, run.run_id))
            planned = {each.name: _plan(run, stream, each, store) for each in datasets}
        list(checked)
        if options.verbose:
            is_due = any(work.refits for work in planned.values())
            state = "is being extended" if is_due else "has scored every loan already"
            say(f"Run {run.run_id} of {header.model!r} {state}")
        _carry_out(run, planned, fitter, options, store)
    return run.run_id


def _claim(store: Store, run_id: str) -> "BaseFileLock":
    with store.explaining_failures():
        lock = store.claim(run_id)
    if lock is None:
        raise WarehouseError(f"run {run_id} is being changed: wait until that is done")
    return lock


def _carry_out(
    run: extension.Finished,
    planned: dict[str, _ToDo],
    fitter: Fitter,
    options: Options,
    store: Store,
) -> None:
    to_do = {name: work for name, work in planned.items() if work.refits}
    if not to_do:
        return
    refits = {name: work.refits for name, work in to_do.items()}
    refuse_too_many_scores([refit for each in refits.values() for refit in each], run.keep)
    for work in to_do.values():
        _refuse_another_model(run, work, fitter)
    calls = _fit(refits, fitter, verbose=options.verbose)
    additions = [
        extension.Addition(work.dataset, work.loans, calls[name]) for name, work in to_do.items()
    ]
    extension.add(store, run, additions, options.tags)


def _plan(run: extension.Finished, stream: Stream, dataset: Dataset, store: Store) -> _ToDo:
    stored = run.books[dataset.name]
    with membership(store, dataset) as member:
        if member.pos is None:  # Only a book of the user's own is looked up.
            raise extension.not_a_stored_book(dataset.name)
        planner = Extension(stream, dataset, member.history, run.keep, stored.refits)
        is_scored = np.isin(member.pos, stored.scores["pos"].to_numpy())
        refits = planner.refits(is_scored)
        # Scores that depend on their batch, or on chance, would not come again.
        is_repeatable = refits and stored.row_independent
        rows = pl.DataFrame({"pos": member.pos}).with_row_index("row")
        sample = _sample(planner, stored.scores, rows) if is_repeatable else None
    return _ToDo(dataset, Loans.of(dataset, member.pos), refits, sample)


def _sample(planner: Extension, scores: pl.DataFrame, rows: pl.DataFrame) -> _Sample | None:
    """The call of `first_sample`, as the run made it at its start."""
    first = scores.filter("is_original").filter(pl.col("refit") == pl.col("refit").min())
    chosen = first.join(rows, on="pos").sort("row").head(SAMPLE_SIZE)
    refit = planner.repeated(first["refit"][0], chosen["row"].to_numpy().astype(np.intp))
    return _Sample(refit, chosen["score"].to_numpy()) if refit else None


def _refuse_another_model(run: extension.Finished, work: _ToDo, fitter: Fitter) -> None:
    """The fingerprint does not see what the model imports, but its scores do."""
    name, sample = work.dataset.name, work.sample
    if sample is None:
        return

    def scores_now() -> Scores:
        call = fitter.fit_one(name, sample.refit)
        if call.scores is None:
            raise noted(name, call)
        return call.scores

    again = scores_now()
    # A model that does not even agree with itself is random, and its scores tell nothing.
    if same_scores(sample.scores, again) or not same_scores(again, scores_now()):
        return
    finding = f"refit {sample.refit.index} of {name} no longer gives its stored scores"
    if digest(work.dataset, sample.refit) == run.books[name].sample_digest:
        raise PamirError(
            f"cannot extend run {run.run_id}: {finding}. The model has changed: leave out "
            f"{option('extend')} to start a new run"
        )
    warn(
        f"{finding}, but its loans have other features or another order in this export. So the "
        "model is taken to be the same, as its code and parameters are."
    )


def _fit(refits: dict[str, list[Refit]], fitter: Fitter, *, verbose: bool) -> dict[str, list[Call]]:
    calls: dict[str, list[Call]] = {name: [] for name in refits}
    totals = {name: len(each) for name, each in refits.items()}
    progress = Progress(totals, refits, shown=verbose, spare_cores=fitter.placement.spare_cores)
    with closing(progress):
        for step in fitter.fit(refits):
            if failed := next((call for call in step.calls if call.error), None):
                raise noted(step.dataset, failed)
            calls[step.dataset] += step.calls
            progress.advance(step.dataset, step.calls, is_last=step.is_last)
    return calls
