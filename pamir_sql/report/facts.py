"""What the report says, read from the warehouse and sorted by cohort and dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pamir_sql.api.replaying import Replaying

Row = dict[str, Any]

_CURVE_POINTS = 50


@dataclass(frozen=True)
class Figures:
    """One run on one dataset. `validation` has a row for each split."""

    run: Row
    validation: list[Row]
    calibration: list[Row]
    curve: list[Row]
    windows: list[Row]
    by_lag: list[Row]
    by_k_refit: list[Row]


@dataclass(frozen=True)
class Rival:
    """The leader less this run: the mean over their datasets, and each of those."""

    run: Row
    mean: Row
    datasets: list[Row]

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(row["verdict"] for row in self.datasets)


@dataclass(frozen=True)
class Cohort:
    """Runs with the same settings and data, best first."""

    runs: list[Row]
    rivals: list[Rival]
    datasets: dict[str, list[Figures]]

    @property
    def leader(self) -> Row | None:
        return self.runs[0] if self.runs[0]["rank"] else None

    @property
    def runner_up(self) -> Rival | None:
        """The second of the cohort or, for a lone run, imported scores for one of its books."""
        insiders = [rival for rival in self.rivals if rival.run in self.runs]
        candidates = (r for r in insiders + self.outsiders if r.mean["auc_diff"] is not None)
        return next(candidates, None)

    @property
    def outsiders(self) -> list[Rival]:
        """Imported scores, which have no settings and so a cohort of their own."""
        return [rival for rival in self.rivals if rival.run not in self.runs]

    @property
    def judged(self) -> list[Row]:
        """The leader's row of each dataset, on the first split if there are several."""
        everyone = (figures for dataset in self.datasets.values() for figures in dataset)
        return [figures.validation[0] for figures in everyone if figures.run is self.leader]


@dataclass(frozen=True)
class Facts:
    runs: dict[str, Row]
    cohorts: list[Cohort]
    failures: list[Row]
    replay_refusals: dict[str, str]


def gather(history: Replaying, runs: dict[str, Row]) -> Facts:
    if not runs:
        return Facts({}, [], [], {})

    def ask(query: str, **params: Any) -> list[Row]:
        return history.query(f"report/{query}", run_ids=[*runs], **params).to_dicts()

    board = {row["run_id"]: row for row in ask("leaderboard")}
    members = list(_grouped(board.values(), "cohort").values())
    leaders = [cohort[0]["run_id"] for cohort in members]
    comparisons = _grouped(ask("comparisons", leaders=leaders), "run_id_a", "run_id_b")
    by_lag, by_k_refit, refusals = _replays(history, ask("replayable"))
    validation, *others = (
        _grouped(rows, "run_id", "dataset")
        for rows in (
            *(ask("validation"), ask("calibration"), ask("curves", n_points=_CURVE_POINTS)),
            *(ask("stability"), by_lag, by_k_refit),
        )
    )

    cohorts = []
    for leader, entries in zip(leaders, members, strict=True):
        _label(entries)
        datasets = defaultdict(list)
        for run in entries:
            for dataset in run["datasets"]:
                if (key := (run["run_id"], dataset)) in validation:
                    parts = (part.get(key, []) for part in others)
                    datasets[dataset].append(Figures(run, validation[key], *parts))
        rivals = [
            Rival(run, mean=rows[-1], datasets=rows[:-1])
            for run_id, run in board.items()
            if (rows := comparisons.get((leader, run_id)))
        ]
        cohorts.append(Cohort(entries, rivals, dict(datasets)))
    return Facts(runs, cohorts, ask("failures"), refusals)


def _replays(history: Replaying, plans: list[Row]) -> tuple[list[Row], list[Row], dict[str, str]]:
    """The results at longer lags and at rarer refits, and why a run has none."""
    by_lag: list[Row] = []
    by_k_refit: list[Row] = []
    refusals = {}
    for plan in plans:
        run_id = plan["run_id"]
        stored = history.results(run_id).to_dicts()
        try:
            if longer := plan["lags"][1:]:
                by_lag += stored + history.replay(run_id, lag=longer).to_dicts()
            by_k_refit += stored + history.replay(run_id, k_refit=plan["k_refits"]).to_dicts()
        except ValueError as refusal:
            refusals[run_id] = str(refusal)
    return by_lag, by_k_refit, refusals


def _label(entries: list[Row]) -> None:
    """Give each run of a cohort its place, and a name that no other of them has."""
    names = Counter(run["model"] for run in entries)
    for place, run in enumerate(entries):
        suffix = f" (…{run['run_id'][-6:]})" if names[run["model"]] > 1 else ""
        run.update(place=place, label=run["model"] + suffix)


def _grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return dict(groups)
