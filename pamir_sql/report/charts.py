"""A dataset's charts, as Plotly traces. The page's script draws them when they come into view."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pamir_sql.report.facts import Figures, Row
from pamir_sql.report.numbers import count, fixed, p_value, percent

_COLOURS = (
    *("#1b62b5", "#d9730d", "#188a66", "#b8408a", "#6f55c9"),
    *("#8a6d1a", "#2a9fc4", "#c43d3d", "#66811f", "#5f6b7a"),
)
_MOST_RUNS_WITH_INTERVALS = 3

Trace = dict[str, Any]


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    traces: list[Trace]
    layout: dict[str, Any] = field(default_factory=dict)


def colour(run: Row) -> str:
    return _COLOURS[int(run["place"]) % len(_COLOURS)]


def charts(runs: list[Figures]) -> list[Chart]:
    """Those that have something to show. The best run comes last, and so lies on top."""
    runs = runs[::-1]
    drawn = (
        _cumulative(runs),
        *_by_window(runs),
        _calibration(runs),
        _sensitivity(
            runs,
            "by_lag",
            "lag_effective",
            "Longer label delay",
            "lag (a longer one judges fewer loans)",
        ),
        _sensitivity(runs, "by_k_refit", "k_refit", "Rarer refits", "defaults between refits"),
    )
    return [chart for chart in drawn if any(trace["x"] for trace in chart.traces)]


def _cumulative(runs: list[Figures]) -> Chart:
    def hover(row: Row) -> str:
        return f"AUC {fixed(row['auc'])} on {count(row['n'])} loans"

    traces = [_trace(each.run, each.curve, "pos", "auc", hover, mode="lines") for each in runs]
    layout = {"xaxis": _axis("position in the book")}
    return Chart("Cumulative AUC", "Over all loans up to that point.", traces, layout)


def _by_window(runs: list[Figures]) -> list[Chart]:
    first = next((each.windows[0] for each in runs if each.windows), None)
    if first is None:
        return []
    if first["duration"]:
        axis = _axis(f"windows of {first['duration']}", type="date")
    else:
        axis = _axis(f"windows of {count(first['positions'])} loans")

    def auc(row: Row) -> str:
        interval = f"{fixed(row['auc_low'])} to {fixed(row['auc_high'])}"
        return f"AUC {fixed(row['auc'])} ({interval})<br>{_outcomes(row)}"

    def psi(row: Row) -> str:
        return f"PSI {fixed(row['psi'])}, {row['n_empty_bins']} empty bins<br>{_outcomes(row)}"

    aucs = [_trace(each.run, each.windows, "window_start", "auc", auc) for each in runs]
    shaded = runs if len(runs) <= _MOST_RUNS_WITH_INTERVALS else runs[-1:]
    bands = [_band(each) for each in shaded]
    whose = "" if len(shaded) == len(runs) else " of the first run"
    shifts = [_trace(each.run, each.windows, "window_start", "psi", psi) for each in runs]
    return [
        Chart("Rolling AUC", f"Shaded: the 95% interval{whose}.", bands + aucs, {"xaxis": axis}),
        Chart(
            "Stability of the scores",
            "PSI against the first window. Refits move it too.",
            shifts,
            {"xaxis": axis, "yaxis": {"rangemode": "tozero"}},
        ),
    ]


def _calibration(runs: list[Figures]) -> Chart:
    def hover(row: Row) -> str:
        return f"{_outcomes(row)}<br>Jeffreys p {p_value(row['p_value'], '=')}"

    traces = [_trace(each.run, each.calibration, "mean_pd", "default_rate", hover) for each in runs]
    if top := max((x for trace in traces for x in trace["x"]), default=0):
        line = {"color": "#98a2b0", "dash": "dash", "width": 1}
        diagonal = {"x": [0, top], "y": [0, top], "mode": "lines", "hoverinfo": "skip"}
        traces.insert(0, {**diagonal, "line": line})
    rates = {"tickformat": ".1~%", "rangemode": "tozero"}
    is_split = runs[0].validation[0]["split"] is not None
    return Chart(
        "Calibration" + ", first split" * is_split,
        "Above the diagonal, risk is understated.",
        traces,
        {"xaxis": _axis("predicted, by decile", **rates), "yaxis": _axis("defaulted", **rates)},
    )


def _sensitivity(runs: list[Figures], part: str, setting: str, title: str, axis: str) -> Chart:
    def hover(row: Row) -> str:
        return f"AUC {fixed(row['auc'])}, on arrival {fixed(row['auc_arrival'])}"

    traces = [
        _trace(each.run, getattr(each, part), setting, figure, hover, dash=dash)
        for each in runs
        for figure, dash in (("auc", "solid"), ("auc_arrival", "dot"))
    ]
    values = sorted({x for trace in traces for x in trace["x"]})
    note = "Solid: AUC. Dotted: on arrival. From replay."
    layout = {"xaxis": _axis(axis, tickvals=values)}
    return Chart(title, note, traces if len(values) > 1 else [], layout)


def _trace(
    run: Row,
    rows: list[Row],
    x: str,
    y: str,
    hover: Callable[[Row], str],
    mode: str = "lines+markers",
    dash: str = "solid",
) -> Trace:
    points = [row for row in rows if row[x] is not None and row[y] is not None]
    return {
        "x": [row[x] for row in points],
        "y": [round(row[y], 5) for row in points],
        # Plotly reads some HTML in its labels.
        "name": html.escape(run["label"], quote=False),
        "text": [hover(row) for row in points],
        "hovertemplate": "<b>%{fullData.name}</b><br>%{text}<extra></extra>",
        "mode": mode,
        "line": {"color": colour(run), "dash": dash, "width": 2},
        "marker": {"size": 5},
    }


def _band(figures: Figures) -> Trace:
    rows = [row for row in figures.windows if row["auc_se"] is not None]
    outline = [(row, "auc_low") for row in rows] + [(row, "auc_high") for row in reversed(rows)]
    return {
        "x": [row["window_start"] for row, _ in outline],
        "y": [round(row[end], 5) for row, end in outline],
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour(figures.run) + "1f",
        "hoverinfo": "skip",
    }


def _outcomes(row: Row) -> str:
    rates = f"defaulted {percent(row['default_rate'])}, predicted {percent(row['mean_pd'])}"
    return f"{count(row['n'])} loans: {rates}"


def _axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}
