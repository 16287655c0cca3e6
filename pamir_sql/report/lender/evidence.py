"""Part 3: the evidence. Curves, grades, segments, cut-offs and the swap set."""

import re

from pamir_sql.names import counted
from pamir_sql.report import charts
from pamir_sql.report.document import (
    WHISKER,
    Block,
    Chart,
    Column,
    Part,
    Row,
    Styled,
    Table,
    in_a_row,
    sentences,
    whiskers,
)
from pamir_sql.report.holm import holm_note
from pamir_sql.report.lender import verdict
from pamir_sql.report.lender.contest import Contest
from pamir_sql.report.lender.health import light_of
from pamir_sql.report.numbers import (
    COUNT,
    FIGURE,
    P_VALUE,
    RATE,
    SCORE,
    SHARE,
    SIGNED_COUNT,
    TEXT,
    Style,
    count,
    percent,
)

_GRADE_NAME = re.compile("grade|rating", re.IGNORECASE)
_MOST_GRADES = 30
_MOST_SEGMENTS = 12
_MOST_SEGMENTINGS = 3
_LOANS, _DEFAULTS = Column("Loans", "n", COUNT), Column("Defaults", "n_defaults", COUNT)


def part(contest: Contest) -> Part:
    title = "The evidence"
    if not contest.champion or contest.scores[contest.champion["run_id"]]["gini"] is None:
        return Part(title, "Too few loans have both a score and an outcome.")
    sizes = contest.reader.ask("lender/attributes", book=contest.book["id"])
    n_values = {row["name"]: row["n_values"] for row in sizes if row["n_values"] > 1}
    scales = (
        name for name, n in n_values.items() if _GRADE_NAME.search(name) and n <= _MOST_GRADES
    )
    scale = None if contest.champion["grades"] else next(scales, None)
    segmentings = [name for name, n in n_values.items() if n <= _MOST_SEGMENTS and name != scale]
    grades = contest.series("The grades", "grades", grades=scale)
    blocks: list[Block] = [
        _scores(contest),
        charts.drawn(*_curves(contest), charts.calibration("Predicted and seen", grades)),
        _grades(contest, grades, scale),
        _segments(contest, segmentings[:_MOST_SEGMENTINGS]),
        _cutoffs(contest),
    ]
    if contest.best:
        blocks.append(_swaps(contest))
    return Part(title, sentences(_understated(grades), _swap_in_words(contest)), blocks)


def _scores(contest: Contest) -> Table:
    rows = [
        contest.scores[run_id] | {"model": model}
        for run_id, model in contest.models.items()
        if run_id in contest.scores
    ]
    colours = [row["model"].colour for row in rows]
    columns = [
        Column("Score", "model"),
        _LOANS,
        _DEFAULTS,
        Column("Gini", "gini", FIGURE, is_main=True),
        Column("95% interval", "gini_low", FIGURE, upper="gini_high"),
        WHISKER,
        Column("KS", "ks", FIGURE),
        Column("Predicted", "mean_pd", RATE),
        Column("Defaulted", "default_rate", RATE),
    ]
    caveat = "These are not all the same loans, so the verdict rests on the leads of part 1."
    return Table(
        "Scores",
        columns,
        whiskers(rows, ("gini", "gini_low", "gini_high"), colours, around_zero=False),
        title="Each score on all the loans that it can be judged on",
        note=caveat if len({row["n"] for row in rows}) > 1 else "",
        fold_after=verdict.ROWS_BEFORE_FOLD,
    )


def _curves(contest: Contest) -> list[Chart]:
    series = contest.curves

    def hover(row: Row) -> str:
        return (
            f"The riskiest {row['cum_loans']:.0%} of the loans hold<br>"
            f"{row['cum_defaults']:.1%} of the defaults and {row['cum_repaid']:.1%} of the others"
        )

    def curve(title: str, note: str, x: str, x_title: str, table: Table | None = None) -> Chart:
        start = {"cum_loans": 0, "cum_defaults": 0, "cum_repaid": 0}
        lines = [
            charts.line(model, [start, *rows], x, "cum_defaults", hover, mode="lines")
            for model, rows in series
            if rows
        ]
        layout = {"xaxis": charts.rate_axis(x_title), "yaxis": charts.rate_axis("defaults caught")}
        traces = [charts.diagonal(0, 1), *lines]
        return Chart(title, note, charts.legend(series), traces, layout, table)

    columns = [
        Column("Score", "model"),
        Column("Bin, riskiest first", "bin", COUNT),
        _LOANS,
        _DEFAULTS,
        Column("Defaulted", "default_rate", RATE),
        Column("Lift", "lift", FIGURE),
        Column("Share of loans so far", "cum_loans", RATE),
        Column("Share of defaults so far", "cum_defaults", RATE),
        Column("Share of the others so far", "cum_repaid", RATE),
    ]
    gains = Table("Gains", columns, [row | {"model": m} for m, rows in series for row in rows])
    note = sentences("The higher, the better.", len(series) > 1 and "Both are on the same loans.")
    return [
        curve("CAP curve", note, "cum_loans", "loans declined, riskiest first", gains),
        curve("ROC curve", note, "cum_repaid", "good loans declined"),
    ]


def _grade_name(row: Row) -> str:
    return str(row["bin"] if row["grade"] is None else row["grade"])


def _understated(grades: charts.Series) -> str:
    findings = []
    for model, rows in grades:
        noun = "grade" if any(row["grade"] for row in rows) else "band"
        if alarms := [_grade_name(row) for row in rows if row["light"] in ("red", "amber")]:
            if len(alarms) > 1:
                noun += "s"
            findings.append(f"{model.label} understates the risk of {noun} {in_a_row(alarms, 8)}.")
        elif any(row["light"] for row in rows):
            findings.append(f"No {noun} of {model.label} defaults markedly more than predicted.")
    return sentences(*findings)


def _grades(contest: Contest, grades: charts.Series, scale: str | None) -> Table:
    rows = []
    for run, (model, bins) in zip(contest.featured, grades, strict=True):
        style = _score_style(contest, run)
        for row in bins:
            shown = {
                "model": model,
                "name": "(none)" if scale and row["grade"] is None else _grade_name(row),
                "state": None if row["p_value"] is None else light_of(row),
            }
            if not run["grades"]:
                shown["own_score_low"] = Styled(row["score_low"], style)
                shown["own_score_high"] = Styled(row["score_high"], style)
            rows.append(row | shown)
    has_grades = any(row["grade"] for row in rows)
    columns = [
        Column("Grade" if has_grades else "Band", "name"),
        Column("Scores", "own_score_low", SCORE, upper="own_score_high"),
        _LOANS,
        _DEFAULTS,
        Column("Predicted", "mean_pd", RATE),
        Column("Defaulted", "default_rate", RATE, is_main=True),
        Column("p", "p_value", P_VALUE),
        Column("Light", "state"),
    ]
    untested = [model.label for model, bins in grades if not any(row["mean_pd"] for row in bins)]
    note = sentences(
        scale and f"The grades are the book's own, from {scale}, so a score may fall in several.",
        len(untested) < len(grades)
        and "A small p (Jeffreys' test) says that the risk is understated. The light also needs a "
        "default rate of 1.25 times the predicted one for amber, and 1.5 times for red.",
        untested
        and f"There is no test for {in_a_row(untested)}, whose scores are not probabilities.",
    )
    title = "Do the grades hold?" if has_grades else "Do the scores hold, band by band?"
    return Table("Grades", columns, rows, title=title, note=note, group=Column("Score", "model"))


def _segments(contest: Contest, attributes: list[str]) -> Table:
    rows = []
    for attribute in attributes:
        for row in contest.segments(attribute):
            *_, segment = row.values()
            rows.append(row | {"attribute": attribute, "segment": segment or "(missing)"})
    champion, challenger = (contest.label(contest.featured[side]) for side in (0, -1))
    columns = [
        Column("Segment", "segment"),
        _LOANS,
        _DEFAULTS,
        Column(f"Gini of {champion}", "gini_b", FIGURE),
    ]
    title, note = "Does it rank in every segment?", ""
    if contest.best:
        rows = verdict.judged(rows)
        columns += [Column(f"Gini of {challenger}", "gini_a", FIGURE), *verdict.lead_columns()]
        title = f"Where {challenger} is better or worse than {champion}"
        note = holm_note({row["segment"]: row for row in rows}, "several segments")
    group = Column("Attribute", "attribute")
    return Table("Segments", columns, rows, title=title, note=note, group=group)


def _score_style(contest: Contest, run: Row) -> Style:
    return SCORE if contest.scores[run["run_id"]]["mean_pd"] is None else RATE


def _cutoffs(contest: Contest) -> Table:
    columns = [
        Column("Approve the safest", "approval", SHARE),
        Column("Loans", "n_approved_b", COUNT),
    ]
    for run, side in zip(contest.featured, "ba", strict=False):
        cutoff = ("cutoff_grade", TEXT) if run["grades"] else ("cutoff", _score_style(contest, run))
        columns += [
            Column(
                f"{contest.label(run)}\n{heading}",
                f"{key}_{side}",
                style,
                is_main=key == "default_rate",
            )
            for heading, key, style in (
                ("cut-off", *cutoff),
                ("defaulted", "default_rate", RATE),
                ("lent", "exposure", COUNT),
                ("lost", "loss", COUNT),
            )
        ]
    return Table(
        "Cut-offs",
        columns,
        contest.cutoffs,
        title="What each cut-off would have approved",
        note="The book holds only loans that were made. These are shares of those, and say nothing "
        "of the applicants who were declined. Loans that tie at a cut-off are approved in part.",
    )


def _swaps(contest: Contest) -> Table:
    champion, challenger = map(contest.label, contest.featured)
    columns = [
        Column("Approve the safest", "approval", SHARE),
        Column("Swapped", "n_swapped_in", COUNT),
        Column(
            f"Defaulted, of those that only {champion} approves", "default_rate_swapped_out", RATE
        ),
        Column(
            f"Defaulted, of those that only {challenger} approves", "default_rate_swapped_in", RATE
        ),
        Column("Defaults saved", "defaults_saved", SIGNED_COUNT, is_main=True),
        Column("Losses saved", "loss_saved", SIGNED_COUNT, is_main=True),
    ]
    return Table(
        "Swap set", columns, contest.cutoffs, title=f"The swap set: {challenger} for {champion}"
    )


def _swap_in_words(contest: Contest) -> str:
    row = next((row for row in contest.cutoffs if row["approval"] == verdict.APPROVAL), None)
    if not contest.best or not row or round(row["n_swapped_in"]) == 0:
        return ""
    champion, challenger = map(contest.label, contest.featured)
    n_swapped = round(row["n_swapped_in"])
    declined, taken = (percent(row[f"default_rate_swapped_{way}"]) for way in ("out", "in"))
    return (
        f"Approving {verdict.APPROVAL:.0%}, {challenger} would decline "
        f"{counted(n_swapped, 'loan')} that {champion} approves, of which {declined} defaulted, "
        f"and take {count(n_swapped)} others, of which {taken} did."
    )
