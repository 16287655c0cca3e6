"""Every example in the docs runs, on a warehouse that holds the demo's two runs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import schema_reference
from oldest_duckdb import assert_same_in_duckdb_1_4

from pamir_sql import evaluate
from pamir_sql.catalog import list_demo_books

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(python|sql|sh)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL
    )


@pytest.fixture(scope="module")
def demo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "pamir.duckdb"
    for model in ("logistic", "gbdt"):
        evaluate(model, list_demo_books(), warehouse=path)
    return path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_examples_run(page, demo_file, tmp_path, monkeypatch):
    path = shutil.copy(demo_file, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAMIR_SQL_WAREHOUSE", path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "example"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "sh":
            subprocess.run(["sh", "-ec", code], check=True)
        else:
            with duckdb.connect(path, read_only=True) as connection:
                assert connection.sql(code).pl().height, code
    if queries := [code for language, code in blocks(page) if language == "sql"]:
        assert_same_in_duckdb_1_4(path, queries)


def test_duckdb_1_4_reads_every_view(demo_file):
    with duckdb.connect(demo_file, read_only=True) as connection:
        views = connection.sql("select view_name from duckdb_views() where not internal").fetchall()
    assert_same_in_duckdb_1_4(demo_file, [f"from {view}" for (view,) in views])


def test_the_schema_reference_is_current():
    assert schema_reference.PAGE.read_text() == schema_reference.page(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
