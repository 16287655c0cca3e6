"""One deterministic model through pamir 0.4.0 and through us: the largest difference in any AUC."""

import warnings
from collections.abc import Iterator

from benchmarks import tables
from benchmarks.harness import Row
from benchmarks.user_models import mean_difference as model


def gap(ours: float | None, theirs: float | None) -> float:
    if ours is None or theirs is None:
        return 0.0 if ours is theirs else float("inf")
    return abs(ours - theirs)


def measure() -> Iterator[Row]:
    tables.prepare()
    import pamir

    import pamir_sql

    warnings.simplefilter("ignore")
    warehouse = pamir_sql.Warehouse(":memory:")
    options = {"warehouse": warehouse, "verbose": False}
    for mode in ("refresh", "arrival"):
        gaps = []
        for table in tables.EIGHT:
            ours = pamir_sql.evaluate_one(model, table, mode=mode, **options)
            theirs = tables.peer(model, table, mode=mode)
            gaps.append(gap(ours["auc_final"], theirs["auc_final"]))
            for mine, other in zip(ours["refit_points"], theirs["refit_points"], strict=True):
                gaps += [gap(mine[name], other.get(name)) for name in mine]
            if mode == "arrival":
                query = "select budget, auc from auc_by_budget where run_id = ?"
                budgets = warehouse.sql(query, [ours["run_id"]]).rows()
                gaps += [gap(auc, theirs[f"auc_budget_{budget}"]) for budget, auc in budgets]
        yield Row(f"difference from pamir: {mode}, every refit", max(gaps), "limit", 1e-12, 1, "")
    gaps = [
        gap(*pair)
        for table in tables.EIGHT
        for pair in zip(
            pamir_sql.evaluate_iid_one(model, table, **options)["aucs"],
            pamir.evaluate_iid_one(model, table)["aucs"],
            strict=True,
        )
    ]
    yield Row("difference from pamir: i.i.d., every split", max(gaps), "limit", 1e-12, 1, "")
