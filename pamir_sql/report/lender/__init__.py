"""The report on an own book, in a lender's words and in Gini: a module for each of its parts."""

from collections.abc import Callable
from functools import partial

from pamir_sql.report.document import Chapter, Light, Part
from pamir_sql.report.lender import basis, evidence, health, refitting, verdict
from pamir_sql.report.lender.contest import Contest


def chapter(contest: Contest) -> Chapter:
    reader = contest.reader
    reader.say(f"{contest.name}, the challengers against the champion")
    contest.prepare()

    def write(part: Callable[[Contest], Part]) -> Part:
        written = part(contest)
        reader.say(f"{contest.name}, done with {written.title!r}")
        return written

    writers = (health.part, evidence.part, refitting.part, basis.part)
    parts = reader.together(*(partial(write, part) for part in writers))
    return Chapter(
        name=contest.name,
        question=verdict.question(contest),
        scope=basis.scope(contest),
        tags=[Light("Backtest", "amber")] if contest.is_backtest else [],
        headline=verdict.headline(contest),
        lede=verdict.lede(contest),
        tiles=verdict.tiles(contest),
        blocks=verdict.table(contest),
        parts=parts,
    )
