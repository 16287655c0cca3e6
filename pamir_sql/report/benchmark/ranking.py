"""A cohort's leaderboard, and its comparisons against the leader."""

from pamir_sql.report.benchmark.cohorts import Cohort, Rival
from pamir_sql.report.benchmark.verdict import tally
from pamir_sql.report.document import (
    WHISKER,
    Block,
    Column,
    Fold,
    Note,
    Part,
    Row,
    Table,
    in_a_row,
    sentences,
    whiskers,
)
from pamir_sql.report.holm import holm_note
from pamir_sql.report.numbers import COUNT, FIGURE, FINE_LEAD, P_VALUE, ROUGH_FIGURE, signed
from pamir_sql.report.runs import trouble_with

_ROWS_BEFORE_FOLD = 12


def leaderboard(cohort: Cohort) -> Table:
    rows = [
        run
        | {
            "model": cohort.model(run),
            "remark": sentences(run["differing_params"], _caveat(run)),
            "covered": f"{run['n_scored']} of {run['n_datasets']}",
        }
        for run in cohort.runs
    ]
    colours = [row["model"].colour for row in rows]
    columns = [
        Column("Model", "model", remark="remark"),
        Column("Rank", "rank", COUNT),
        Column("AUC", "auc", FIGURE, is_main=True),
        Column("95% interval", "auc_low", FIGURE, upper="auc_high"),
        WHISKER,
        Column("On arrival", "auc_arrival", FIGURE),
        Column("Coverage", "covered"),
    ]
    note = sentences(
        "AUC is the chance that a defaulted loan was scored as riskier than a repaid one: 0.5 is a "
        "coin toss. It is the mean over the datasets.",
        cohort.rivals and "Intervals that overlap need not mean a tie: the paired test decides.",
        cohort.runs[0]["mode"] == "refresh"
        and "Loans are rescored until their outcome is known; “on arrival” uses the score that a "
        "lender had when deciding.",
    )
    rows = whiskers(rows, ("auc", "auc_low", "auc_high"), colours, around_zero=False)
    return Table("Leaderboard", columns, rows, note=note, fold_after=_ROWS_BEFORE_FOLD)


def _caveat(run: Row) -> str:
    reads_ahead = "its scores depend on other rows of their batch"
    if run["rank"]:
        return f"Cannot lead: {reads_ahead}" if run["row_independent"] is False else ""
    if run["is_repeated"]:
        return "Not ranked: it was run again later"
    troubles = dict.fromkeys(trouble_with(run, entry) for entry in run["entries"] or [None])
    short = [entry["dataset"] for entry in run["entries"] if entry["status"] == "too_short"]
    reasons = [trouble for trouble in troubles if trouble]
    if short:
        reasons.append(f"too few loans in {in_a_row(short)}")
    return f"Not ranked: {in_a_row(reasons, limit=3) or reads_ahead}"


def rivals(cohort: Cohort) -> Part:
    title, leader = "Against the leader", cohort.leader
    if not leader or not cohort.rivals:
        return Part(title)
    folds: list[Block] = [
        _rival(cohort, leader, rival, is_open=rival is cohort.runner_up) for rival in cohort.rivals
    ]
    if len(folds) > _ROWS_BEFORE_FOLD:
        rest = folds[_ROWS_BEFORE_FOLD:]
        folds[_ROWS_BEFORE_FOLD:] = [Fold(f"{len(rest):,} more", "", rest)]
    note = Note(
        "Paired DeLong tests at the 5% level, with each dataset's p adjusted by Holm's method. "
        "Brier evidence is the log e-value that a run's probabilities are the more accurate; from "
        "3.0 it is decisive."
    )
    return Part(title, blocks=[*folds, note])


def _rival(cohort: Cohort, leader: Row, rival: Rival, *, is_open: bool) -> Fold:
    sides = {"a": cohort.model(leader), "b": cohort.model(rival.run)}
    compared = [*rival.datasets, rival.mean] if len(rival.datasets) > 1 else rival.datasets
    rows = [
        row
        | {
            "name": dataset_name(row["dataset"] or "Mean", row["split"]),
            "winner": sides.get(row["verdict"], row["verdict"] or "not tested"),
        }
        for row in compared
    ]
    colours = [
        sides[r["verdict"]].colour if r["verdict"] in sides else "var(--plain)" for r in rows
    ]
    columns = [
        Column("Dataset", "name"),
        Column("Loans", "n", COUNT),
        Column("AUC lead", "auc_diff", FINE_LEAD, is_main=True),
        Column("95% interval", "ci_low", FINE_LEAD, upper="ci_high"),
        WHISKER,
        Column("Adjusted p", "p_holm", P_VALUE),
        Column("Brier evidence, leader", "log_e_a", ROUGH_FIGURE),
        Column("Brier evidence, rival", "log_e_b", ROUGH_FIGURE),
        Column("Ranks better", "winner"),
    ]
    table = Table(
        "Against the leader",
        columns,
        whiskers(rows, ("auc_diff", "ci_low", "ci_high"), colours, around_zero=True),
        note=holm_note({row["name"]: row for row in rows}, f"{len(rival.datasets)} datasets"),
        about={"Leader": sides["a"], "Rival": sides["b"]},
    )
    title = f"{sides['a'].label} against {sides['b'].label}"
    if rival.is_outsider:
        title += " (imported)"
    lead = f"{signed(rival.mean['auc_diff'], 4)} AUC"
    summary = f"{lead} · {tally(cohort, leader, rival)} · {rival.mean['mode']} scores"
    return Fold(title, summary, [table], is_open)


def dataset_name(name: str, split: int | None) -> str:
    return name if split is None else f"{name}, split {split}"
