"""A warehouse written by any release opens, whole, in this one."""

import json
import lzma
from pathlib import Path

import duckdb
import pytest
from fixtures.write_fixture import contents

from pamir_sql import evaluate
from pamir_sql.storage import schema

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("version", range(1, schema.current().version + 1))
def test_it_opens_whole_and_takes_new_runs(warehouse, version):
    warehouse.path.write_bytes(
        lzma.decompress((FIXTURES / f"format-{version}.duckdb.xz").read_bytes())
    )
    with duckdb.connect(warehouse.path) as connection:
        connection.execute("update _definitions set digest = 'older'")
    expected = json.loads((FIXTURES / f"format-{version}.json").read_text())

    assert contents(warehouse, expected["columns"]) == expected["contents"]
    assert warehouse.sql("from _definitions").item() == schema.current().digest
    assert set(warehouse.runs()["protocol"]) == {"stream", "iid", "import"}
    statuses = set(warehouse.sql("select status from run_results")["status"])
    assert statuses == {"scored", "failed", "too_short", "unavailable"}
    assert warehouse.sql("from leakage_audit").is_empty()
    stored = warehouse.results("gbdt")["auc"].to_list()
    assert warehouse.replay("gbdt")["auc"].to_list() == pytest.approx(stored, abs=1e-12)

    books = ["demo_cards", "demo_sme"]
    evaluate("logistic", books, lag=200, max_n=1500, name="new", warehouse=warehouse)
    assert warehouse.compare("new", "logistic")["auc_diff"].abs().max() < 1e-4
