"""The figures of a benchmark's runs, sorted by cohort and dataset."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

from pamir_sql.names import counted
from pamir_sql.report.document import Model, Row, in_a_row
from pamir_sql.report.reader import Reader, grouped
from pamir_sql.report.runs import Palette

# More lines than this cannot be told apart.
_MOST_CHARTED = 5
# A chart costs more than all the tables, so a cohort with over a million scores has fewer lines.
_MOST_CHARTED_IF_LARGE, _LARGE = 3, 1_000_000
_MOST_COHORTS_REPLAYED = 10
_MOST_DATASETS_NAMED = 4
_CURVE_POINTS = 50

ByDataset = defaultdict[tuple[str, str], list[Row]]


@dataclass(frozen=True)
class Figures:
    """The rows of all runs, by run_id and dataset. `validation` has a row for each split."""

    validation: ByDataset
    calibration: ByDataset
    curve: ByDataset
    windows: ByDataset
    replays: ByDataset


@dataclass(frozen=True)
class Rival:
    """The leader less this run: the mean over their datasets, and each of those."""

    run: Row
    mean: Row
    datasets: list[Row]
    # Imported scores have no settings, and so a cohort of their own.
    is_outsider: bool

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(row["verdict"] for row in self.datasets)


@dataclass(frozen=True)
class Cohort:
    """Runs with the same settings and data, best first."""

    runs: list[Row]
    rivals: list[Rival]
    models: dict[str, Model]
    figures: Figures

    @property
    def leader(self) -> Row | None:
        return _leader(self.runs)

    @property
    def runner_up(self) -> Rival | None:
        """The second of the cohort or, for a lone run, imported scores for one of its books."""
        rivals = sorted(self.rivals, key=lambda rival: rival.is_outsider)
        return next(
            (r for r in rivals if r.mean["auc_diff"] is not None and _may_lead(r.run)), None
        )

    @property
    def name(self) -> str:
        names = self.runs[0]["datasets"]
        few = len(names) <= _MOST_DATASETS_NAMED
        where = ", ".join(names) if few else counted(len(names), "dataset")
        return f"{where} · {self.runs[0]['setting']}"

    def model(self, run: Row) -> Model:
        return self.models[run["run_id"]]

    def label(self, run: Row) -> str:
        return self.model(run).label


def gather(reader: Reader, palette: Palette, runs: list[Row]) -> list[Cohort]:
    members = list(grouped(runs, "cohort").values())
    leaders = [leader["run_id"] for cohort in members if (leader := _leader(cohort))]
    ranked = [run for run in runs if run["rank"]]

    def ask(query: str, whose: list[Row], **params: Any) -> list[Row]:
        rows = reader.ask(f"benchmark/{query}", run_ids=[run["run_id"] for run in whose], **params)
        reader.say(f"done with the {query}")
        return rows

    drawn = [run for cohort in members for run in charted(cohort)]
    curves, replays, pairs, validation, windows, calibration = reader.together(
        partial(ask, "curves", drawn, n_points=_CURVE_POINTS),
        partial(_replays, reader, drawn),
        lambda: ask("comparisons", ranked, leaders=leaders) if leaders else [],
        partial(ask, "validation", runs),
        partial(ask, "stability", drawn),
        partial(ask, "calibration", drawn),
    )
    comparisons = grouped(pairs, "run_id_a", "run_id_b")
    figures = Figures(
        validation=grouped(validation, "run_id", "dataset"),
        calibration=grouped(calibration, "run_id", "dataset"),
        curve=grouped(curves, "run_id", "dataset"),
        windows=grouped(windows, "run_id", "dataset"),
        replays=grouped(replays, "run_id", "dataset"),
    )
    cohorts = []
    for cohort in members:
        leader = _leader(cohort)
        rivals = [
            Rival(
                run,
                mean=rows[-1],
                datasets=rows[:-1],
                is_outsider=run["cohort"] != leader["cohort"],
            )
            for run in runs
            if leader and (rows := comparisons.get((leader["run_id"], run["run_id"])))
        ]
        outsiders = [rival.run for rival in rivals if rival.is_outsider]
        cohorts.append(Cohort(cohort, rivals, palette.models(cohort + outsiders), figures))
    return cohorts


def charted(runs: list[Row]) -> list[Row]:
    n_scores = sum(entry["n_scored"] or 0 for run in runs for entry in run["entries"])
    most = _MOST_CHARTED_IF_LARGE if n_scores > _LARGE else _MOST_CHARTED
    return [run for run in runs if not run["is_repeated"]][:most]


def _may_lead(run: Row) -> bool:
    return bool(run["rank"]) and run["row_independent"] is not False


def _leader(runs: list[Row]) -> Row | None:
    return next(filter(_may_lead, runs), None)


def _replays(reader: Reader, runs: list[Row]) -> list[Row]:
    """The results at longer lags and at rarer refits."""
    plans = reader.ask("benchmark/replayable", run_ids=[run["run_id"] for run in runs])
    plan_of = {plan.pop("run_id"): plan for plan in plans}
    cohorts = list(grouped((run for run in runs if run["run_id"] in plan_of), "cohort").values())
    rows = []
    for cohort in cohorts[:_MOST_COHORTS_REPLAYED]:
        run_ids = [run["run_id"] for run in cohort]
        for varied, values in plan_of[run_ids[0]].items():
            grid = {"lags": None, "k_refits": None, varied: values}
            replayed = reader.attempt(_others(cohort), "benchmark/replay", run_ids=run_ids, **grid)
            rows += [row | {"varied": varied} for row in replayed]
    unfit = [run for run in runs if run["protocol"] == "stream" and run["run_id"] not in plan_of]
    beyond = [run for cohort in cohorts[_MOST_COHORTS_REPLAYED:] for run in cohort]
    for left_out, why in (
        (unfit, "They need a finished refresh run with a lag in loans and all its scores kept."),
        (beyond, f"A report replays {_MOST_COHORTS_REPLAYED} groups at most: name these runs."),
    ):
        if left_out:
            reader.omissions.append({"what": _others(left_out), "why": why})
    return rows


def _others(runs: list[Row]) -> str:
    return f"Other settings of {in_a_row(dict.fromkeys(run['model'] for run in runs))}"
