"""Part 1: keep the champion, or replace it?"""

from pamir_sql.names import counted
from pamir_sql.report.document import (
    WHISKER,
    Block,
    Column,
    Light,
    Note,
    Row,
    Table,
    Tile,
    Tone,
    in_a_row,
    sentences,
    whiskers,
)
from pamir_sql.report.holm import holm_note, is_undecided_by_holm
from pamir_sql.report.lender.contest import Contest
from pamir_sql.report.lender.periods import cadence_in_words
from pamir_sql.report.numbers import (
    COUNT,
    FIGURE,
    LEAD,
    P_VALUE,
    count,
    fixed,
    gap,
    signed,
)

# The policy at which the headline counts savings.
APPROVAL = 0.8
ROWS_BEFORE_FOLD = 10

_LIGHTS = {
    "a": Light("Better", "green"),
    "b": Light("Worse", "red"),
    "undecided": Light("Undecided"),
    None: Light("Too few loans"),
}


def question(contest: Contest) -> str:
    return "Keep or replace?" if contest.has_champion else "Which score is best?"


def headline(contest: Contest) -> str:
    if not contest.champion:
        return f"No score can be judged on {contest.name}"
    champion, best = contest.label(contest.champion), contest.best
    if not best:
        gini = contest.scores[contest.champion["run_id"]]["gini"]
        if gini is None:
            return f"Too few loans have an outcome to judge {champion}"
        if contest.challengers:
            return f"{champion} shares too few loans with any challenger for a test"
        return f"{champion} has a Gini of {fixed(gini)}, and no challenger"
    challenger, lead, verdict = contest.label(best), best["lead"], best["verdict"]
    if not contest.has_champion:
        if lead == 0:
            return f"{champion} and {challenger} are level"
        ahead, behind = (challenger, champion) if lead > 0 else (champion, challenger)
        luck = "could be luck" if verdict == "undecided" else "is more than luck"
        return f"{ahead} leads {behind} by {gap(lead)} Gini, which {luck}"
    if verdict == "a":
        return f"Replace {champion}: {challenger} ranks loans better, by {gap(lead)} Gini"
    if verdict == "b":
        return f"Keep {champion}: it beats {challenger}, its best challenger, by {gap(lead)} Gini"
    if lead > 0:
        return f"Keep {champion}: {challenger} leads by {gap(lead)} Gini, which could be luck"
    return f"Keep {champion}: no challenger ranks loans better"


def lede(contest: Contest) -> str:
    if not contest.champion:
        return "Every run on this book had to be set aside, for the reasons below."
    no_champion = not contest.has_champion and (
        "No score in production is among these runs, so the one with the highest Gini stands in "
        "for a champion."
    )
    if not (best := contest.best):
        return sentences(
            no_champion, "Evaluate another model on this book to have it tested against this one."
        )
    n_tried, challenger = len(contest.tested), contest.label(best)
    cadence = contest.runs[best["run_id"]]["refit_every"]
    return sentences(
        f"Of the {n_tried:,} challengers that were tried, {challenger} did best, and the verdict "
        "allows for the luck of picking it."
        if n_tried > 1
        else f"One challenger was tried, {challenger}.",
        f"It is set against {contest.label(contest.champion)} on the same "
        f"{counted(best['n'], 'loan')}, of which {count(best['n_defaults'])} defaulted.",
        is_undecided_by_holm(best) and "Had it been the only one, the gap would count.",
        best["lead"] > 0
        and cadence not in (None, "never")
        and f"{challenger} was refitted {cadence_in_words(cadence)}, and may lose its lead if that "
        "stops.",
        no_champion,
    )


def tiles(contest: Contest) -> list[Tile]:
    if not contest.champion:
        return []
    best, own = contest.best, contest.scores[contest.champion["run_id"]]
    if not best:
        if own["gini"] is None:
            return []
        loans = Tile("Judged on", counted(own["n"], "loan"), counted(own["n_defaults"], "default"))
        return [_gini_tile(contest.label(own), own["gini"], own), loans]
    # Each row of a curve carries the interval of its Gini.
    (champion, champion_curve), (challenger, challenger_curve) = contest.curves
    roles = ("Champion: ", "Best challenger: ") if contest.has_champion else ("", "")
    tone = _LIGHTS[best["verdict"]].tone
    interval = f"95% interval {signed(best['lead_low'])} to {signed(best['lead_high'])}"
    policy = [row for row in contest.cutoffs if row["approval"] == APPROVAL]
    return [
        _gini_tile(roles[0] + champion.label, best["gini_b"], champion_curve[0]),
        _gini_tile(roles[1] + challenger.label, best["gini_a"], challenger_curve[0]),
        Tile(f"Lead of {challenger.label}", signed(best["lead"]), interval, tone),
        *(_savings(row, champion.label, challenger.label, tone) for row in policy),
    ]


def table(contest: Contest) -> list[Block]:
    blocks: list[Block] = []
    if contest.champion and contest.challengers:
        blocks.append(_challengers(contest, contest.label(contest.champion)))
    reasons = [
        # An engine's own message is for the last part.
        f"{contest.models[run_id].label} ({why.partition(':')[0]})"
        for run_id, why in contest.set_aside.items()
    ]
    if reasons:
        blocks.append(Note(f"Set aside: {in_a_row(reasons)}. Part 5 has the details."))
    return blocks


def judged(rows: list[Row]) -> list[Row]:
    """Comparisons with the `light` and whisker that `lead_columns` show."""
    lights = [_LIGHTS[row["verdict"]] for row in rows]
    colours = [f"var(--{light.tone})" for light in lights]
    rows = [row | {"light": light} for row, light in zip(rows, lights, strict=True)]
    return whiskers(rows, ("lead", "lead_low", "lead_high"), colours, around_zero=True)


def lead_columns() -> list[Column]:
    return [
        Column("Lead", "lead", LEAD, is_main=True),
        Column("95% interval", "lead_low", LEAD, upper="lead_high"),
        WHISKER,
        Column("Adjusted p", "p_holm", P_VALUE),
        Column("Verdict", "light"),
    ]


def _challengers(contest: Contest, champion: str) -> Table:
    rows = [
        row
        | {
            "model": contest.models[row["run_id"]],
            "params": contest.runs[row["run_id"]]["differing_params"],
        }
        for row in judged(contest.challengers)
    ]
    named = {contest.label(row): row for row in rows}
    columns = [
        Column("Challenger", "model", remark="params"),
        Column("Shared loans", "n", COUNT),
        Column("Its Gini", "gini_a", FIGURE),
        Column(f"Gini of {champion}", "gini_b", FIGURE),
        *lead_columns(),
    ]
    note = sentences(
        "Gini says how well a score tells the loans that default from those that do not: 0 is a "
        "coin toss, and 1 is perfect. Each lead has a paired test at the 5% level, adjusted for "
        "the number of challengers by Holm's method.",
        holm_note(named, counted(len(contest.tested), "challenger")),
    )
    return Table("Challengers", columns, rows, note=note, fold_after=ROWS_BEFORE_FOLD)


def _gini_tile(title: str, gini: float, ends: Row) -> Tile:
    interval = f"95% interval {fixed(ends['gini_low'])} to {fixed(ends['gini_high'])}"
    return Tile(title, f"Gini {fixed(gini)}", interval)


def _savings(cutoff: Row, champion: str, challenger: str, verdict: Tone) -> Tile:
    """Coloured only if the saving points the same way as a verdict that is sure."""
    defaults, loss = round(cutoff["defaults_saved"]), cutoff["loss_saved"]
    figure = counted(abs(defaults), f"{'more' if defaults < 0 else 'fewer'} default")
    remark = f"than with {champion}"
    if loss is not None:
        remark = f"and {count(abs(loss))} {'more' if loss < 0 else 'less'} lost {remark}"
    agrees = defaults > 0 if verdict == "green" else defaults < 0
    title = f"Approving {APPROVAL:.0%} with {challenger}"
    return Tile(title, figure, remark, verdict if agrees else "plain")
