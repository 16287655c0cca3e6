"""Choosing the runs, and filling the templates."""

import json
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from pamir_sql.api.replaying import Replaying
from pamir_sql.report import charts, numbers
from pamir_sql.report.facts import Row, gather


def write_report(
    history: Replaying, path: str | os.PathLike[str], runs: str | Iterable[str] | None
) -> Path:
    target = Path(path).expanduser().resolve()
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the report's path must end in .html; got {os.fspath(path)!r}")
    page = _environment().get_template("report.html")
    text = page.render(
        facts=gather(history, _chosen(history, runs)),
        warehouse=history.path.name,
        written=datetime.now(UTC),
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, encoding="utf-8")
    return target


def _chosen(history: Replaying, runs: str | Iterable[str] | None) -> dict[str, Row]:
    if runs is None:
        rows = history.runs().to_dicts()
    else:
        rows = [history.run(run) for run in ([runs] if isinstance(runs, str) else runs)]
        if not rows:
            raise ValueError("runs must not be an empty list; None means all runs")
    return {row["run_id"]: row for row in rows}


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pamir_sql.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        numbers.FILTERS, colour=charts.colour, charts=charts.charts, from_json=json.loads
    )
    environment.globals["plotly_js"] = lambda: Markup(get_plotlyjs())
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
