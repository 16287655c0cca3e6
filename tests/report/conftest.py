import warnings
from types import SimpleNamespace

import pytest
from report.lenders import ROLES, least_squares

from pamir_sql import Dataset, Warehouse, demo_export, evaluate


@pytest.fixture(scope="session")
def lender(tmp_path_factory):
    """The demo lender's stored book with a champion and two challengers, and its report."""
    folder = tmp_path_factory.mktemp("lender")
    wh, export = Warehouse(folder / "runs.duckdb"), demo_export(n=12_000)
    roles = ROLES | {"as_of": "2025-12-31"}
    with warnings.catch_warnings(action="ignore"):
        wh.load(export, book="loans", **roles)
        features = ["bureau_score", "debt_to_income", "inquiries", "utilisation", "online"]
        book = Dataset.from_frame(export, name="loans", features=features, trust="online", **roles)
    scores = {"dataset": "loans", "score": "pd", "kind": "probability"}
    wh.import_scores(export, name="prod", trained_until="2019-12-31", **scores)
    wh.import_scores(export, name="bureau", dataset="loans", score="bureau_score", kind="points")
    cadence = {"refit_every": "6mo", "train_window": "24mo", "start": "2020-01-01"}
    evaluate(least_squares, book, name="fresh", warehouse=wh, verbose=False, **cadence)
    return SimpleNamespace(
        wh=wh,
        page=wh.report(folder / "report.html", verbose=False).read_text("utf-8"),
        workbook=wh.report(folder / "report.xlsx", verbose=False),
    )
