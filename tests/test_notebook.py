"""DuckDB behaves differently in a Jupyter kernel, which it knows by IPython's configuration."""

from processes import python

KERNEL_WITHOUT_WIDGETS = """
import sys, types
shell = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
sys.modules["ipywidgets"] = None

import duckdb, polars as pl, pamir_sql, pamir_sql.eval

try:
    duckdb.connect().execute("set enable_progress_bar = false")
except duckdb.InvalidInputException:
    print("refused")
scores = pl.DataFrame({"y": [0, 1] * 20, "pd": [0.2, 0.7] * 20})
warehouse = pamir_sql.Warehouse(sys.argv[1])
warehouse.import_scores(scores, name="m", score="pd", dataset="book", target="y")
print(pamir_sql.eval.auc(warehouse.scores("m"), "m")["auc"].item())
print(pamir_sql.eval.auc(pamir_sql.eval.structs(scores, target="y", m="pd"), "m")["auc"].item())
"""


def test_a_kernel_needs_no_widgets(tmp_path):
    with python(KERNEL_WITHOUT_WIDGETS, tmp_path / "runs.duckdb") as kernel:
        printed, errors = kernel.communicate()
    assert printed.split() == ["refused", "1.0", "1.0"], errors
