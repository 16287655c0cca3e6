"""What a reader finds in a report's page and workbook."""

import html
import json
import re

import fastexcel
import numpy as np
import pytest


def words(page):
    body = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def assert_says(page, *sentences):
    text = words(page)
    for sentence in sentences:
        assert sentence in text, sentence
    assert not re.search(r"\b(None\b(?! of)|nan\b|inf\b|False\b)", text)


def charts(page):
    """The first chart of each title: its note, its legend's colours, and its traces by name."""
    found = {}
    for figure in reversed(re.findall(r"<figure.*?</figure>", page, flags=re.S)):
        title, note = re.search(r"<b>(.*?)</b><small>(.*?)</small>", figure).groups()
        plot = json.loads(re.search(r'json">(.*?)</script>', figure)[1])
        found[title] = {
            "note": note,
            "layout": plot["layout"],
            "legend": {name: colour for colour, name in coloured_names(figure)},
            "traces": {trace["name"]: trace for trace in plot["data"] if "name" in trace},
        }
    return found


def coloured_names(page):
    return re.findall(r'<i style="background: (#\w+)"></i>([^<]+)</span>', page)


def table(page, name):
    """The text of the cells of all tables of this name, by heading."""
    columns = {}
    for body in re.findall(rf'<table aria-label="{name}".*?</table>', page, flags=re.S):
        for heading, cell in re.findall(r'data-heading="(.*?)".*?>(.*?)</td>', body, flags=re.S):
            columns.setdefault(heading.replace("\n", ": "), []).append(words(cell))
    return columns


def sheet(path, name):
    """Its columns by heading, down to the empty row before the note."""
    frame = fastexcel.read_excel(path).load_sheet(name, skip_rows=0).to_polars()
    n_rows = next((i for i, row in enumerate(frame.rows()) if not any(row) and 0 not in row), None)
    return frame[:n_rows].to_dict(as_series=False)


def assert_rounds_to(text, value):
    """`text` is `value` to the last digit that it shows."""
    if value is None:
        assert text in ("\N{EN DASH}", "")
        return
    digits = re.sub(r"[^\d.-]", "", text.replace("\N{MINUS SIGN}", "-"))
    value *= 100 if "%" in text else 1
    if text.startswith("<"):
        assert value < float(digits)
    else:
        assert float(digits) == pytest.approx(
            value, abs=0.501 / 10 ** len(digits.partition(".")[2])
        )


def assert_shown(page, workbook, name, expected):
    """Both show the `expected` columns. A pair of columns is an interval; `page` may be None."""
    cells, texts = sheet(workbook, name), page and table(page, name)
    for heading, figures in expected.items():
        is_interval = isinstance(figures, tuple)
        ends = zip((", from", ", to"), figures, strict=True) if is_interval else [("", figures)]
        for place, (suffix, values) in enumerate(ends):
            assert len(values)
            found, wanted = (np.array(list(v), float) for v in (cells[heading + suffix], values))
            np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-12, err_msg=heading)
            for text, value in zip(texts[heading], values, strict=True) if page else ():
                assert_rounds_to(text.split(" to ")[place * (value is not None)], value)
