"""The report on an own book, in a lender's words and in Gini: a module for each of its parts."""

from pamir_sql.report.document import Chapter, Light
from pamir_sql.report.lender import basis, evidence, health, refitting, verdict
from pamir_sql.report.lender.contest import Contest


def chapter(contest: Contest) -> Chapter:
    say = contest.reader.say
    say(f"setting the challengers against the champion on {contest.name}")
    opening = verdict.table(contest)
    parts = []
    for part in (health, evidence, refitting, basis):
        say(f"{contest.name}, {part.STEP}")
        parts.append(part.part(contest))
    return Chapter(
        name=contest.name,
        question=verdict.question(contest),
        scope=basis.scope(contest),
        tags=[Light("Backtest", "amber")] if contest.is_backtest else [],
        headline=verdict.headline(contest),
        lede=verdict.lede(contest),
        tiles=verdict.tiles(contest),
        blocks=opening,
        parts=parts,
    )
