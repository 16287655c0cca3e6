"""Charts as Plotly's traces. The page's script draws them when they come into view."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from pamir_sql.names import counted
from pamir_sql.report.document import Chart, Charts, Model, Row, Table, in_a_row, sentences
from pamir_sql.report.numbers import p_value, percent

Series = Sequence[tuple[Model, list[Row]]]

_GUIDE = {"color": "#98a2b0", "dash": "dash", "width": 1}


def line(
    model: Model,
    rows: list[Row],
    x: str,
    y: str,
    hover: Callable[[Row], str],
    *,
    mode: str = "lines+markers",
    dash: str = "solid",
    interval: tuple[str, str] | None = None,
) -> Row:
    """A row without a value leaves a gap."""
    trace = {
        "x": [row[x] for row in rows],
        "y": [_rounded(row[y]) for row in rows],
        # Plotly reads some HTML in its labels.
        "name": html.escape(model.label, quote=False),
        "text": ["" if row[y] is None else hover(row) for row in rows],
        "hovertemplate": "<b>%{fullData.name}</b><br>%{text}<extra></extra>",
        "mode": mode,
        "line": {"color": model.colour, "dash": dash, "width": 2},
        "marker": {"size": 5},
    }
    if interval:
        below, above = (
            [None if row[end] is None else _rounded(abs(row[end] - row[y])) for row in rows]
            for end in interval
        )
        look = {"color": model.colour + "38", "thickness": 5, "width": 0}
        trace["error_y"] = {"symmetric": False, "arrayminus": below, "array": above, **look}
    return trace


def bars(model: Model, rows: list[Row], x: str, y: str, hover: Callable[[Row], str]) -> Row:
    look = {"type": "bar", "textposition": "none", "marker": {"color": model.colour}}
    return line(model, rows, x, y, hover) | look


def diagonal(low: float, high: float) -> Row:
    return {
        "x": [low, high],
        "y": [low, high],
        "mode": "lines",
        "line": _GUIDE,
        "hoverinfo": "skip",
    }


def axis(title: str, **options: Any) -> Row:
    return {"title": {"text": title}, **options}


def rate_axis(title: str, **options: Any) -> Row:
    return axis(title, **{"tickformat": ".2~%", "rangemode": "tozero", **options})


def drawn(*charts: Chart | None) -> Charts:
    """Those of `charts` in which some model has a point."""

    def has_points(trace: Row) -> bool:
        return "name" in trace and any(y is not None for y in trace["y"])

    return Charts([chart for chart in charts if chart and any(map(has_points, chart.traces))])


def legend(series: Series) -> list[Model]:
    return [model for model, rows in series if rows]


def calibration(title: str, series: Series, table: Table | None = None) -> Chart | None:
    """On log scales, where small probabilities can be told apart. A zero is put at their edge."""
    lacking = [model.label for model, rows in series if rows and rows[0]["mean_pd"] is None]
    series = [(model, rows) for model, rows in series if model.label not in lacking]
    rates = [row[key] for _, rows in series for row in rows for key in ("mean_pd", "default_rate")]
    if not any(rates):
        return None
    edge = min(filter(None, rates)) / 2

    def hover(row: Row) -> str:
        name = html.escape(row.get("grade") or f"Bin {row['bin']}", quote=False)
        return f"{name}: {outcomes(row)}<br>Jeffreys p {p_value(row['p_value'], '=')}"

    traces = [diagonal(edge, max(rates))]
    for model, rows in reversed(series):
        points = [
            row | {"x": row["mean_pd"] or edge, "y": row["default_rate"] or edge} for row in rows
        ]
        symbols = ["circle" if row["default_rate"] else "triangle-down-open" for row in rows]
        marker = {"size": 7, "symbol": symbols}
        traces.append(line(model, points, "x", "y", hover) | {"marker": marker})
    scale = {"type": "log", "dtick": 1 if max(rates) > 100 * edge else "D2", "tickformat": ".1~p"}
    note = sentences(
        "Above the diagonal, risk is understated. Log scales.",
        not all(rates) and "A triangle had no default.",
        lacking and f"There are no probabilities from {in_a_row(lacking)}.",
    )
    layout = {"xaxis": axis("predicted", **scale), "yaxis": axis("defaulted", **scale)}
    return Chart(title, note, legend(series), traces, layout, table)


def outcomes(row: Row) -> str:
    predicted = "" if row["mean_pd"] is None else f", predicted {percent(row['mean_pd'])}"
    return f"{counted(row['n'], 'loan')}, defaulted {percent(row['default_rate'])}{predicted}"


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.6g}")
