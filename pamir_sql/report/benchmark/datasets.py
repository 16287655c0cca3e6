"""A cohort's figures and charts, dataset by dataset."""

from datetime import UTC, datetime

from pamir_sql.names import counted
from pamir_sql.report import charts
from pamir_sql.report.benchmark.cohorts import ByDataset, Cohort, charted
from pamir_sql.report.charts import Series
from pamir_sql.report.document import Block, Chart, Column, Fold, Part, Row, Table
from pamir_sql.report.numbers import (
    COUNT,
    FIGURE,
    FINE_FIGURE,
    RATE,
    ROUGH_FIGURE,
    count,
    fixed,
    percent,
)
from pamir_sql.report.runs import trouble_with

_MOST_OPEN = 3
_MOST_RUNS_WITH_INTERVALS = 2
_ROWS_BEFORE_FOLD = 12
_COLUMNS = [
    Column("Model", "model", remark="trouble"),
    Column("Split", "split", COUNT),
    Column("Loans", "n", COUNT),
    Column("AUC", "auc", FIGURE, is_main=True),
    Column("95% interval", "auc_low", FIGURE, upper="auc_high"),
    Column("Gini", "gini", FIGURE),
    Column("KS", "ks", FIGURE),
    Column("Brier", "brier", FINE_FIGURE),
    Column("Log loss", "log_loss", FINE_FIGURE),
    Column("Mean PD", "mean_pd", RATE),
    Column("Defaulted", "default_rate", RATE),
    Column("Spiegel\N{SOFT HYPHEN}halter z", "spiegelhalter_z", ROUGH_FIGURE),
    Column("Loans on arrival", "n_arrival", COUNT),
    Column("AUC on arrival", "auc_arrival", FIGURE),
]


def part(cohort: Cohort) -> Part:
    validation = cohort.figures.validation
    names = dict.fromkeys(
        name for run in cohort.runs for name in run["datasets"] if validation[run["run_id"], name]
    )
    folds: list[Block] = [
        _dataset(cohort, name, is_open=place == 0 or len(names) <= _MOST_OPEN)
        for place, name in enumerate(names)
    ]
    n_charted = len(charted(cohort.runs))
    answer = f"The charts show the best {counted(n_charted, 'run')}."
    return Part("By dataset", answer if n_charted < len(cohort.runs) else "", folds)


def _dataset(cohort: Cohort, name: str, *, is_open: bool) -> Fold:
    figures = cohort.figures
    entries = [(run, e) for run in cohort.runs for e in run["entries"] if e["dataset"] == name]
    rows = [
        row | {"model": cohort.model(run), "trouble": _trouble(run, entry, row)}
        for run, entry in entries
        for row in figures.validation[run["run_id"], name]
    ]

    def series(part: ByDataset) -> Series:
        return [(cohort.model(run), part[run["run_id"], name]) for run in charted(cohort.runs)]

    first, lag = rows[0], entries[0][1]["lag_effective"]
    facts = [
        first["n"] and f"{counted(first['n'], 'loan')}, {percent(first['default_rate'])} defaulted",
        f"{first['mode']} scores",
        None if lag is None else f"lag {lag}",
    ]
    calibration = "Calibration by decile"
    if first["split"] is not None:
        calibration += ", first split"
    drawn = charts.drawn(
        _cumulative(series(figures.curve)),
        *_by_window(series(figures.windows)),
        charts.calibration(calibration, series(figures.calibration)),
        _longer_delay(series(figures.replays)),
        _rarer_refits(series(figures.replays)),
    )
    table = Table(
        "By dataset", _COLUMNS, rows, about={"Dataset": name}, fold_after=_ROWS_BEFORE_FOLD
    )
    return Fold(name, " · ".join(filter(None, facts)), [table, drawn], is_open)


def _trouble(run: Row, entry: Row, row: Row) -> str | None:
    if row["n"] is not None:
        return None
    return f"No figures: {trouble_with(run, entry) or 'no loan was both scored and resolved'}"


def _cumulative(series: Series) -> Chart:
    def hover(row: Row) -> str:
        figure = f"AUC {fixed(row['auc'])} on {count(row['n'])} loans"
        return f"Up to position {count(row['pos'])}: {figure}"

    traces = [charts.line(m, rows, "pos", "auc", hover, mode="lines") for m, rows in series[::-1]]
    layout = {"xaxis": charts.axis("position in the book")}
    note = "Over all loans up to that point."
    return Chart("Cumulative AUC", note, charts.legend(series), traces, layout)


def _by_window(series: Series) -> list[Chart]:
    first = next((rows[0] for _, rows in series if rows), None)
    if first is None:
        return []
    if first["duration"]:
        axis = charts.axis(f"windows of {first['duration']}", type="date")
    else:
        axis = charts.axis(f"windows of {count(first['positions'])} loans")

    def window(row: Row) -> str:
        if row["duration"]:
            return f"From {datetime.fromtimestamp(row['window_start'] / 1000, UTC):%Y-%m-%d}"
        return f"From position {count(row['window_start'])}"

    def auc(row: Row) -> str:
        interval = f"{fixed(row['auc_low'])} to {fixed(row['auc_high'])}"
        return f"{window(row)}: AUC {fixed(row['auc'])} ({interval})<br>{charts.outcomes(row)}"

    def psi(row: Row) -> str:
        return f"{window(row)}: PSI {fixed(row['psi'])} on {counted(row['n_scored'], 'loan')}"

    mature = [(model, [row for row in rows if row["n"]]) for model, rows in series]
    with_intervals = series if len(series) <= _MOST_RUNS_WITH_INTERVALS else series[:1]
    ends = {model: ("auc_low", "auc_high") for model, _ in with_intervals}
    whose = "" if len(ends) == len(series) else f" of {series[0][0].label}"
    return [
        Chart(
            "Rolling AUC",
            f"With the 95% intervals{whose}. A window needs 3 defaults.",
            charts.legend(series),
            [
                charts.line(model, rows, "window_start", "auc", auc, interval=ends.get(model))
                for model, rows in mature[::-1]
            ],
            {"xaxis": axis},
        ),
        Chart(
            "Stability of the scores",
            "PSI against the development sample, or else the earliest windows. Refits move it too.",
            charts.legend(series),
            [charts.line(m, rows, "window_start", "psi", psi) for m, rows in series[::-1]],
            {"xaxis": axis, "yaxis": {"rangemode": "tozero"}},
        ),
    ]


def _longer_delay(series: Series) -> Chart | None:
    return _replayed(series, "lag_effective", "lags", "Longer label delay", "lag, in loans")


def _rarer_refits(series: Series) -> Chart | None:
    return _replayed(series, "k_refit", "k_refits", "Rarer refits", "defaults between refits")


def _replayed(series: Series, setting: str, varied: str, title: str, unit: str) -> Chart | None:
    """On the loans that every setting judges: a longer lag judges fewer."""
    series = [(m, [row for row in rows if row["varied"] == varied]) for m, rows in series]
    model, rows = next((each for each in series if each[1]), series[0])
    values = sorted({row[setting] for row in rows})
    if len(values) < 2:
        return None

    def hover(row: Row) -> str:
        figure = f"AUC {fixed(row['auc_common'])} on {count(row['n_common'])} loans"
        return f"{unit.capitalize()}: {count(row[setting])}<br>{figure}"

    first, last = rows[0], rows[-1]
    note = (
        f"AUC on arrival, on the same {counted(first['n_common'], 'loan')}. From "
        f"{count(first[setting])} to {count(last[setting])}, {model.label} goes from "
        f"{fixed(first['auc_common'])} to {fixed(last['auc_common'])}."
    )
    traces = [charts.line(m, rows, setting, "auc_common", hover) for m, rows in series[::-1]]
    layout = {"xaxis": charts.axis(unit, tickvals=values)}
    return Chart(title, note, charts.legend(series), traces, layout)
