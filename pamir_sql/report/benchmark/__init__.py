"""The report on benchmark tables and demo books, in AUC: a chapter for each cohort of runs."""

from pamir_sql.report import provenance
from pamir_sql.report.benchmark import datasets, ranking, verdict
from pamir_sql.report.benchmark.cohorts import gather
from pamir_sql.report.document import Chapter, Part, Row
from pamir_sql.report.reader import Reader
from pamir_sql.report.runs import Palette


def chapters(reader: Reader, palette: Palette, runs: list[Row]) -> tuple[list[Chapter], Part]:
    """The chapters, and the part that closes the report with the runs' settings."""
    cohorts = gather(reader, palette, runs)
    written = [
        Chapter(
            name=cohort.name,
            scope=verdict.scope(cohort),
            tags=verdict.tags(cohort),
            headline=verdict.headline(cohort),
            lede=verdict.lede(cohort),
            tiles=verdict.tiles(cohort),
            blocks=[ranking.leaderboard(cohort)],
            parts=[part for part in (ranking.rivals(cohort), datasets.part(cohort)) if part.blocks],
        )
        for cohort in cohorts
    ]
    shown = [run | {"shown_as": cohort.model(run)} for cohort in cohorts for run in cohort.runs]
    blocks = [provenance.settings(shown), *provenance.features(shown), *provenance.versions(shown)]
    return written, Part("Settings and versions", blocks=blocks)
