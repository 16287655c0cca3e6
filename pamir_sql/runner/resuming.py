"""Making sure that a resumed run still has the model that it began with."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from pamir_sql.errors import PamirError
from pamir_sql.models.outputs import same_scores
from pamir_sql.protocols.refits import Call, Refit, Scores
from pamir_sql.runner.planning import Planned
from pamir_sql.spelling import option
from pamir_sql.storage import resume
from pamir_sql.storage.store import Store


def repeat_a_refit(
    store: Store,
    unfinished: resume.Unfinished,
    planned: Mapping[str, Planned],
    fit: Callable[[str, Refit], Call],
    *,
    is_named: bool,
) -> None:
    """The fingerprint does not see what the model imports, but its scores do.

    A random model cannot pass this check, so its run goes on only if the user names it.
    """
    stored = [
        (name, done.last_good_refit)
        for name in planned
        if (done := unfinished.done.get(name)) and done.last_good_refit is not None
    ]
    if not stored:
        return
    name, index = stored[-1]
    before = resume.stored_scores(store, unfinished.run_id, name, index)
    refit = planned[name].plan.refits[index]
    refit = replace(refit, probe=False)
    if (n_extra := refit.train_n - before["train_n"][0]) > 0:
        # An earlier release could end a refit's training rows in the middle of a date.
        refit = replace(refit, train=refit.train[:-n_extra])
    pos = planned[name].loans.pos[refit.positions()[1]]

    def scores_of(call: Call) -> Scores:
        scores = np.full(max(pos.max(), before["pos"].to_numpy().max()) + 1, np.nan)
        scores[pos] = np.nan if call.scores is None else call.scores
        return np.take(scores, before["pos"].to_numpy())

    again = fit(name, refit)
    if same_scores(before["score"].to_numpy(), scores_of(again)):
        return
    is_random = not again.error and not same_scores(scores_of(again), scores_of(fit(name, refit)))
    if is_random and is_named:
        return
    cause = f" ({again.error})" if again.error else ""
    way_out = (
        f"The model is random: if it has not changed, pass {option('resume', unfinished.run_id)}"
        if is_random
        else f"The model has changed: run it without {option('resume')}"
    )
    raise PamirError(
        f"cannot resume run {unfinished.run_id}: refit {index} of {name} no longer gives its "
        f"stored scores{cause}. {way_out}"
    )
