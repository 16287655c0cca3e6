"""The page in real Chromium, with no network: on a desk, on a phone in the dark, and on paper."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from analyses import stored
from report.reading import words

HOSTILE = "<script>alert(1)</script>"
HOSTILE_BOOK = "</script><img src=x onerror=alert(2)>"

# The frames are so tall that every chart is near the screen.
FRAMES = """
<iframe src="lender.html" width="1280" height="20000"></iframe>
<iframe src="lender.html" width="390" height="20000" style="color-scheme: dark"></iframe>
<iframe src="benchmark.html" width="390" height="20000"></iframe>
"""
AS_A_READER = """<script>
window.alert = () => console.error("an alert ran");
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  all("details").forEach((details) => (details.open = true));
  all(".chart").forEach(draw);
  const isHostile = (trace) => /alert/.test(trace.name);
  const chart = all(".chart").find((each) => each.data.some(isHostile));
  const point = { curveNumber: chart?.data.findIndex(isHostile), pointNumber: 0 };
  if (chart) Plotly.Fx.hover(chart, [point]);
  const isCut = (each) => each.getBoundingClientRect().right > innerWidth;
  const isLost = (each) => !each.checkVisibility() || isCut(each);
  console.info("seen " + JSON.stringify({
    width: innerWidth,
    ink: getComputedStyle(document.body).color,
    lost: all("td:not(.empty), .main-svg, .tile").filter(isLost).length,
    blank: all(".chart:not(:has(.js-line))").length,
    hover: chart?.querySelector(".hovertext").textContent,
  }));
});
</script>"""


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on PATH")
    return path


def chromium(path, *options):
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", "--host-resolver-rules=MAP * ~NOTFOUND"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
        f"--user-data-dir={path.with_name('profile')}",
    ]
    command = [program("chromium", "chromium-browser"), *flags, *options, path.as_uri()]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=180)


def test_on_screens(lender, warehouse, tmp_path):
    book = replace(stored.BOOKS[0], name=HOSTILE_BOOK)
    stored.run(warehouse, stored.sharp, book, name=HOSTILE)
    benchmark = warehouse.report(tmp_path / "benchmark.html").read_text("utf-8")
    assert HOSTILE in words(benchmark)
    assert HOSTILE_BOOK in words(benchmark)
    for name, page in (("lender", lender.page), ("benchmark", benchmark)):
        watched = page.replace("</head>", AS_A_READER + "</head>", 1)
        (tmp_path / f"{name}.html").write_text(watched, "utf-8")
    (tmp_path / "frames.html").write_text(FRAMES)
    log = chromium(tmp_path / "frames.html", "--dump-dom").stderr
    console = [line for line in log.splitlines() if ":CONSOLE" in line]
    seen = [json.loads(found) for found in re.findall(r"seen (\{.*\})", log)]
    assert len(console) == len(seen) == 3, console
    assert sorted(frame["width"] for frame in seen) == [390, 390, 1280]
    assert [(frame["lost"], frame["blank"]) for frame in seen] == [(0, 0)] * 3
    assert len({frame["ink"] for frame in seen}) == 2
    assert any(HOSTILE in frame.get("hover", "") for frame in seen)


def test_on_paper(lender, tmp_path):
    pdftotext, pdf = program("pdftotext"), tmp_path / "report.pdf"
    (tmp_path / "report.html").write_text(lender.page, "utf-8")
    chromium(tmp_path / "report.html", f"--print-to-pdf={pdf}", "--no-pdf-header-footer")
    printed = subprocess.check_output([pdftotext, "-raw", pdf, "-"], encoding="utf-8")
    printed = "".join(printed.split())
    intervals = re.findall(r"\S?\d\.\d+%? to \S?\d+\.\d+", words(lender.page))
    assert len(intervals) > 20
    # The last ticks of the vintage curves, and the last column of the widest table.
    edges = ["12 18 24", f"{lender.wh.cutoffs('fresh')['loss'][-1]:,.0f}"]
    assert [text for text in intervals + edges if text.replace(" ", "") not in printed] == []
