"""What a warehouse stores must work in DuckDB 1.4, which `make test` installs beside ours."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

# Each query's count of rows and the sum of each column of numbers, which do not depend on order.
SUMMARISE = """
import duckdb, json, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
summaries = []
for query in json.load(sys.stdin):
    columns = list(zip(*connection.sql(query).fetchall()))
    sums = [sum(cell for cell in column if isinstance(cell, int | float)) for column in columns]
    summaries.append([len(columns[0]) if columns else 0, *sums])
print(json.dumps([duckdb.__version__, summaries]))
"""


def assert_same_in_duckdb_1_4(path, queries):
    old = Path(sys.prefix) / "duckdb-1.4"
    if not old.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make test` installs DuckDB 1.4")

    def summaries(**environment):
        command = [sys.executable, "-c", SUMMARISE, path]
        printed = subprocess.check_output(
            command, input=json.dumps(queries), env=os.environ | environment, text=True
        )
        return json.loads(printed.splitlines()[-1])

    (version, found), (_, expected) = summaries(PYTHONPATH=str(old)), summaries()
    assert version.startswith("1.4.")
    for query, theirs, ours in zip(queries, found, expected, strict=True):
        assert theirs == pytest.approx(ours, rel=1e-9, abs=1e-9), query
