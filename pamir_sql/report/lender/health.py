"""Part 2: is the champion healthy? Its lights, the book's vintages, and what drifts."""

from pamir_sql.names import counted
from pamir_sql.report import charts
from pamir_sql.report.document import (
    Block,
    Chart,
    Column,
    Light,
    LightsGrid,
    Model,
    Part,
    Row,
    Styled,
    Table,
    in_a_row,
    sentences,
)
from pamir_sql.report.lender.contest import Contest
from pamir_sql.report.lender.periods import PERIOD_NAMES, period_name
from pamir_sql.report.numbers import COUNT, FIGURE, P_VALUE, RATE, RATIO, fixed, percent
from pamir_sql.report.reader import grouped
from pamir_sql.report.runs import colour_of

_AGES = [3, 6, 9, 12, 18, 24]
_MOST_VINTAGES = 8
_SMALLEST_VINTAGE = 20
_RECENT_PERIODS = 4
_MOST_ATTRIBUTES_IN_GRID = 5
_UNLIT = {
    "too young": "Too young",
    "too small": "Too few loans",
    "reference": "The reference",
    "no reference": "No reference",
    "small reference": "Reference too small",
}
# Of each check: what its value is, and the styles of that value and of its reference.
_MEASURES = {
    "gini": ("Gini lost since the reference", FIGURE, FIGURE),
    "calibration": ("default rate over the predicted one", RATIO, RATE),
    "early_default": ("default rate over the reference's", RATIO, RATE),
    "drift": ("population stability index", FIGURE, FIGURE),
}


def part(contest: Contest) -> Part:
    if not contest.champion:
        return Part("Is the champion healthy?", "There is no score to watch.")
    title = f"Is {contest.label(contest.champion)} healthy?"
    if not contest.book["is_dated"]:
        return Part(title, "The loans have no dates, so the score cannot be followed through time.")
    months = contest.book["period_months"]
    findings = contest.attempt(
        "The lights",
        "lights",
        champion=contest.champion["run_id"],
        dataset=contest.champion["entry"]["dataset"],
        size=f"{months}mo",
    )
    findings = sorted((_described(row, months) for row in findings), key=_order)
    latest = [row for row in findings if row["is_latest"]]
    checks = [row for row in latest if not row["is_attribute"]]
    attributes = sorted((row for row in latest if row["is_attribute"]), key=_most_drift_first)
    blocks: list[Block] = [
        _grid(findings, [*checks, *attributes[:_MOST_ATTRIBUTES_IN_GRID]], months),
        _latest_checks(checks),
        charts.drawn(*_by_period(contest, months), _vintages(contest, months)),
        _drifting(attributes),
    ]
    return Part(title, _answer(findings, checks, attributes), blocks if findings else blocks[2:])


def _described(row: Row, months: int) -> Row:
    check, subject = row["check"], row["subject"]
    measure, style, reference_style = _MEASURES[check]
    names = {
        "gini": "Ranking",
        "calibration": "Level of risk",
        "early_default": f"Defaults by month {subject.removesuffix('mo')}",
        "drift": "Mix of scores" if subject == "score" else f"Mix of {subject}",
    }
    value, reference = row["value"], row.get("reference")
    return row | {
        "name": names[check],
        "measure": measure,
        "period": period_name(row["window_start"], months),
        "is_attribute": check == "drift" and subject != "score",
        "figure": None if value is None else Styled(value, style),
        "standard": None if reference is None else Styled(reference, reference_style),
        "state": light_of(row),
    }


def light_of(row: Row) -> Light:
    if row["light"]:
        return Light(row["light"].capitalize(), row["light"])
    return Light(_UNLIT.get(row["note"], "Not tested"))


def _order(row: Row) -> tuple[int, str]:
    return list(_MEASURES).index(row["check"]), row["subject"]


def _most_drift_first(row: Row) -> tuple[bool, float]:
    return row["light"] not in ("red", "amber"), -(row["value"] or 0)


def _answer(findings: list[Row], checks: list[Row], attributes: list[Row]) -> str:
    if not any(row["light"] for row in findings):
        return "It is too early to say: no period has enough loans, old enough, for a light."
    by_light = grouped(checks, "light")
    alarms = [
        f"{light} for {in_a_row(row['name'].lower() for row in by_light[light])}"
        for light in ("red", "amber")
        if by_light[light]
    ]
    lately = _recent_reds(findings, [row["name"] for row in by_light["green"]])
    drifting = [row["subject"] for row in attributes if row["light"] in ("red", "amber")]
    unlit = [row["name"].lower() for row in by_light[None]]
    if by_light["red"]:
        opening = "No."
    elif alarms or lately or drifting:
        opening = "It needs watching."
    else:
        opening = "As far as can be told." if unlit else "Yes."
    return sentences(
        opening,
        f"The latest light is {', and '.join(alarms)}."
        if alarms
        else "None of its own latest lights is red or amber.",
        *lately,
        unlit and f"There is no light yet for {in_a_row(unlit)}.",
        drifting and f"The mix of loans has moved in {in_a_row(drifting)}.",
    )


def _recent_reds(findings: list[Row], names: list[str]) -> list[str]:
    """One green period must not hide the red ones just before it."""
    lit = grouped((row for row in findings if row["light"]), "name")
    return [
        f"{name} was red in {in_a_row(periods)}."
        for name in names
        if (periods := [r["period"] for r in lit[name][-_RECENT_PERIODS:] if r["light"] == "red"])
    ]


def _finding_columns(name: Column, value: str) -> list[Column]:
    return [
        name,
        Column("Loans made in", "period"),
        Column("Loans", "n", COUNT),
        Column(value, "figure", FIGURE, is_main=True),
        Column("Reference", "standard", FIGURE),
        Column("p", "p_value", P_VALUE),
        Column("Light", "state"),
    ]


def _grid(findings: list[Row], shown: list[Row], months: int) -> LightsGrid:
    periods = [period_name(day, months) for day in sorted(grouped(findings, "window_start"))]
    found = {(row["check"], row["subject"], row["period"]): row for row in findings}

    def light(latest: Row, period: str) -> Light:
        row = found.get((latest["check"], latest["subject"], period))
        if row is None:
            return Light(f"{period}: no loans")
        figure = row["figure"] and f", {row['measure']} {row['figure'].style.text(row['value'])}"
        return Light(f"{period}: {row['state'].words}{figure or ''}", row["state"].tone)

    columns = _finding_columns(Column("Check", "name", remark="measure"), "Value")
    return LightsGrid(
        f"Lights by {PERIOD_NAMES[months]} in which the loans were made",
        "A light needs a change that is both large and more than chance. A period has none if it "
        "is too young or too small, or is itself the reference: the early loans that the later "
        "ones are held to.",
        periods,
        {row["name"]: [light(row, period) for period in periods] for row in shown},
        Table("Lights", columns, findings),
    )


def _latest_checks(checks: list[Row]) -> Table:
    columns = _finding_columns(Column("Check", "name", remark="measure"), "Value")
    return Table("Latest lights", columns, checks, title="The latest light of each check")


def _drifting(attributes: list[Row]) -> Table:
    return Table(
        "Drift",
        _finding_columns(Column("Attribute", "subject"), "Stability index"),
        attributes,
        title="What has changed about the loans",
        note="The population stability index (PSI) sets the latest loans against the reference. "
        "From 0.10 the mix has moved, and from 0.25 it has moved a lot.",
        fold_after=8,
    )


def _by_period(contest: Contest, months: int) -> list[Chart]:
    series = [
        (model, [row | {"period": period_name(row["window_start"], months)} for row in rows])
        for model, rows in contest.series("The periods", "periods", size=f"{months}mo")
    ]
    unit = PERIOD_NAMES[months]
    time = charts.axis(f"{unit} in which the loans were made", type="date")

    def gini(row: Row) -> str:
        interval = f"{fixed(row['gini_low'])} to {fixed(row['gini_high'])}"
        return f"{row['period']}: Gini {fixed(row['gini'])} ({interval})<br>{charts.outcomes(row)}"

    def rates(row: Row) -> str:
        return f"{row['period']}: {charts.outcomes(row)}"

    columns = [
        Column("Score", "model"),
        Column("Loans made in", "period"),
        Column("Loans", "n", COUNT),
        Column("Defaults", "n_defaults", COUNT),
        Column("Gini", "gini", FIGURE),
        Column("95% interval", "gini_low", FIGURE, upper="gini_high"),
        Column("Predicted", "mean_pd", RATE),
        Column("Defaulted", "default_rate", RATE),
    ]
    table = Table("Periods", columns, [row | {"model": m} for m, rows in series for row in rows])
    ranking = Chart(
        f"Gini by {unit}",
        f"With 95% intervals. A {unit} with fewer than 3 defaults has no point.",
        charts.legend(series),
        [
            charts.line(m, rows, "window_start", "gini", gini, interval=("gini_low", "gini_high"))
            for m, rows in series
        ],
        {"xaxis": time},
        table,
        is_wide=True,
    )
    observed = Model("Defaulted", "#d8c9a388")
    predicting = [(m, rows) for m, rows in series if any(row["mean_pd"] for row in rows)]
    level = Chart(
        "Default rate, seen and predicted" if predicting else "Default rate",
        f"The bars are the loans that {series[0][0].label} scored.",
        [observed, *charts.legend(predicting)],
        [
            charts.bars(observed, series[0][1], "window_start", "default_rate", rates),
            *(charts.line(m, rows, "window_start", "mean_pd", rates) for m, rows in predicting),
        ],
        {"xaxis": time, "yaxis": charts.rate_axis("")},
    )
    return [ranking, level]


def _vintages(contest: Contest, period_months: int) -> Chart | None:
    if not contest.book["has_default_times"]:
        return None
    months = 12 if contest.book["n_months"] > 36 else period_months
    rows = contest.attempt(
        "The vintages", "vintages", book=contest.book["id"], months=_AGES, size=f"{months}mo"
    )
    rows = [row | {"period": period_name(row["window_start"], months)} for row in rows]
    large = (row for row in rows if row["n"] >= _SMALLEST_VINTAGE)
    vintages = list(grouped(large, "period").items())[-_MOST_VINTAGES:]
    series = [
        (Model(period, _vintage_colour(place / max(len(vintages) - 1, 1))), ages)
        for place, (period, ages) in enumerate(vintages)
    ]

    def hover(row: Row) -> str:
        share = f"{percent(row['default_rate'])} of {counted(row['n'], 'loan')}"
        return f"{share} had defaulted by month {row['months']}"

    columns = [
        Column("Loans made in", "period"),
        Column("Months on the book", "months", COUNT),
        Column("Loans", "n", COUNT),
        Column("Defaults", "n_defaults", COUNT),
        Column("Defaulted", "default_rate", RATE),
    ]
    return Chart(
        "Vintage curves",
        f"The share of each {PERIOD_NAMES[months]}'s loans that had defaulted by each age.",
        charts.legend(series),
        [charts.line(model, ages, "months", "default_rate", hover) for model, ages in series],
        {"xaxis": charts.axis("months on the book", tickvals=_AGES), "yaxis": charts.rate_axis("")},
        Table("Vintages", columns, rows),
    )


def _vintage_colour(recency: float) -> str:
    """From pale for the oldest to deep for the latest."""
    return colour_of(hue=0.47 + 0.5 * recency, lightness=0.7 - 0.26 * recency)
