"""The figures of a benchmark's runs, sorted by cohort and dataset."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from pamir_sql.names import counted
from pamir_sql.report.document import Model, Row
from pamir_sql.report.reader import Reader, grouped
from pamir_sql.report.runs import Palette

# More lines than this cannot be told apart.
MOST_CHARTED = 5
_MOST_REPLAYED = 15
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
    by_lag: ByDataset
    by_k_refit: ByDataset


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
    ranked = [run["run_id"] for run in runs if run["rank"]]
    reader.say("testing each run against its leader")
    pairs = reader.ask("benchmark/comparisons", run_ids=ranked, leaders=leaders) if leaders else []
    comparisons = grouped(pairs, "run_id_a", "run_id_b")
    figures = _figures(reader, runs, [run for cohort in members for run in charted(cohort)])
    cohorts = []
    for cohort in members:
        leader = _leader(cohort)
        rivals = [
            Rival(run, rows[-1], rows[:-1], is_outsider=run["cohort"] != leader["cohort"])
            for run in runs
            if leader and (rows := comparisons.get((leader["run_id"], run["run_id"])))
        ]
        outsiders = [rival.run for rival in rivals if rival.is_outsider]
        cohorts.append(Cohort(cohort, rivals, palette.models(cohort + outsiders), figures))
    return cohorts


def charted(runs: list[Row]) -> list[Row]:
    return [run for run in runs if not run["is_repeated"]][:MOST_CHARTED]


def _may_lead(run: Row) -> bool:
    return bool(run["rank"]) and run["row_independent"] is not False


def _leader(runs: list[Row]) -> Row | None:
    return next(filter(_may_lead, runs), None)


def _figures(reader: Reader, runs: list[Row], drawn: list[Row]) -> Figures:
    def ask(query: str, whose: list[Row], **params: int) -> list[Row]:
        return reader.ask(f"benchmark/{query}", run_ids=[run["run_id"] for run in whose], **params)

    reader.say("validating each run")
    validation = ask("validation", runs)
    reader.say("drawing the curves")
    curves = ask("calibration", drawn), ask("curves", drawn, n_points=_CURVE_POINTS)
    windows = ask("stability", drawn)
    reader.say("replaying other settings")
    replays = _replays(reader, drawn, ask("replayable", drawn))
    parts = (validation, *curves, windows, *replays)
    return Figures(*(grouped(rows, "run_id", "dataset") for rows in parts))


def _replays(reader: Reader, runs: list[Row], plans: list[Row]) -> tuple[list[Row], list[Row]]:
    """The results at longer lags and at rarer refits."""
    by_lag: list[Row] = []
    by_k_refit: list[Row] = []
    plan_of = {plan["run_id"]: plan for plan in plans}
    n_replayed = 0
    for run in runs:
        what, plan = f"Other settings of {run['model']}", plan_of.get(run["run_id"])
        if plan and n_replayed < _MOST_REPLAYED:
            n_replayed += 1
            for rows, lags, k_refits in (
                (by_lag, plan["lags"], None),
                (by_k_refit, None, plan["k_refits"]),
            ):
                params = {"run_id": run["run_id"], "lags": lags, "k_refits": k_refits}
                rows += reader.attempt(what, "benchmark/replay", **params)
        elif run["protocol"] == "stream":
            why = (
                f"A report replays {_MOST_REPLAYED} runs at most. Name this one to see them."
                if plan
                else "They need a finished refresh run with a lag in loans and all its scores kept."
            )
            reader.omissions.append({"what": what, "why": why})
    return by_lag, by_k_refit
