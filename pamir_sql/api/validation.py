"""Judging, comparing and validating stored runs."""

from dataclasses import asdict, replace
from typing import Unpack

import polars as pl

from pamir_sql import checks, engine
from pamir_sql.api.history import History
from pamir_sql.api.selection import Selecting, Selection
from pamir_sql.storage.lookups import find_run, numeric_attributes
from pamir_sql.storage.stored_scores import StoredScores


class Validation(History):
    def judged(self, run: str, **selection: Unpack[Selecting]) -> pl.DataFrame:
        """The scores that count, a row each, with their labels and weights."""
        return self.figures("validation/judged", Selection.checked("judged", selection), run=run)

    def validate(
        self,
        run: str,
        *,
        alpha: float = 0.05,
        initial_auc: float | None = None,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """How well the run ranks and how right its probabilities are, a row per dataset.

        `initial_auc` is the AUC at the model's approval: `p_initial` tests for a fall since.
        """
        if initial_auc is not None:
            initial_auc = checks.fraction("initial_auc", initial_auc)
        return self.figures(
            "validation/validate",
            Selection.checked("validate", selection),
            run=run,
            alpha=checks.fraction("alpha", alpha),
            initial_auc=initial_auc,
        )

    def compare(
        self,
        a: str,
        b: str,
        *,
        alpha: float = 0.05,
        across_settings: bool = False,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """Paired tests of two runs on the rows that both scored, a row per dataset.

        Runs at different settings are refused, unless `across_settings` says that is the point.
        """
        return self.figures(
            "validation/compare",
            Selection.checked("compare", selection),
            run=checks.text("a", a),
            run_b=checks.text("b", b),
            alpha=checks.fraction("alpha", alpha),
            across_settings=checks.flag("across_settings", across_settings),
        )

    def scores(self, *runs: str, **selection: Unpack[Selecting]) -> StoredScores:
        """A lazy source for `pamir_sql.eval`, with one prediction struct for each run.

        It holds the loans that are judged in all of the runs. Beside imported scores, a refresh
        run gives its arrival scores, as in `compare`.
        """
        if not runs:
            raise ValueError("scores() needs at least one run")
        chosen = Selection.checked("scores", selection)
        with self.store.reading() as connection, engine.refusals():
            run_ids = {run: find_run(connection, run, chosen.as_of) for run in runs}
            ids = list(run_ids.values())
            facts = engine.rows(connection, engine.statement("history/together"), {"run_ids": ids})
            by = chosen.by or []
            are_numbers = numeric_attributes(connection, by, ids[0]) if by else []
        [(protocols, n_train_fracs, clash)] = facts
        if n_train_fracs > 1:
            raise ValueError("i.i.d. runs go only with other i.i.d. runs of the same train_frac")
        if clash:
            raise ValueError(f"the runs had different data under the name {clash}")
        if "import" in protocols:
            chosen = replace(chosen, mode=chosen.mode or "arrival")
        return StoredScores(
            store=self.store,
            run_ids=run_ids,
            selection=asdict(chosen),
            segments=dict(zip(by, are_numbers, strict=True)),
            by_split="iid" in protocols,
        )
