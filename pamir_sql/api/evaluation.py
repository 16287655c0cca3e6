"""`evaluate` and `evaluate_iid`, and their forms for one dataset."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any, Literal

import polars as pl

from pamir_sql.api.warehouse import Warehouse
from pamir_sql.datasets import Dataset
from pamir_sql.errors import warn
from pamir_sql.protocols.splits import Splits
from pamir_sql.protocols.stream import Stream
from pamir_sql.runner.options import Options
from pamir_sql.runner.run import run_protocol
from pamir_sql.spelling import option

Datasets = str | Dataset | Iterable[str | Dataset] | None
Location = str | os.PathLike[str] | Warehouse | None
OnError = Literal["warn", "ignore", "raise"]
Frame = Literal["pandas", "polars", "numpy"]


def evaluate(
    model: Any,
    datasets: Datasets = None,
    *,
    lag: int | str | timedelta | None = None,
    refit_every: str | timedelta | None = None,
    train_window: str | timedelta | None = None,
    start: str | date | None = None,
    k_refit: int | None = None,
    max_n: int | Literal["auto"] | None = "auto",
    min_defaults: int | None = None,
    on_error: OnError = "warn",
    mode: Literal["refresh", "arrival"] | None = None,
    max_lag_frac: float | None = None,
    keep: Literal["all", "committed"] = "all",
    name: str | None = None,
    tags: Mapping[str, Any] | None = None,
    warehouse: Location = None,
    frame: Frame = "pandas",
    n_jobs: int | None = None,
    client: Any = None,
    timeout: float | None = None,
    resume: bool | str = False,
    extend: bool = False,
    verbose: bool = True,
) -> pl.DataFrame:
    """Replay each dataset as a stream with delayed labels, and give one row of results for each.

    Args:
        model: "logistic", "gbdt", a scikit-learn style estimator,
            `predict_fn(X_train, y_train, X_test) -> scores`, or
            `fit_fn(X_train, y_train) -> scorer`.
        datasets: Ids or `Dataset`s. The default is the 19 benchmark tables.
        lag: How late a label comes: in rows, or a duration such as "12mo". The default is
            the book's horizon, or 1,000 rows for a book with no dates.
        refit_every: The time between refits, such as "3mo", or "never" to fit only once.
            With a calendar lag and no `k_refit`, the default is "1mo".
        train_window: Train only on the loans of this long a time. The default is all of them.
        start: The day of the first refit, from the 1st to the 28th of a month. The default is
            the first day of the first month that has enough to train on.
        k_refit: Refit after this many newly resolved defaults, and not on the calendar. With a
            lag in rows, the default is 10.
        max_n: Cut each stream here. "auto" cuts only benchmark tables, at 20,000 rows.
        min_defaults: Defaults, and non-defaults, that a refit needs; by default 30 on the
            calendar, and else 3.
        on_error: What a failed model call or download does, besides being stored.
        mode: "refresh" rescores a row until its label resolves; "arrival" scores it once.
            The default is "refresh", or "arrival" with a calendar lag or a book of your own.
        max_lag_frac: Cap the lag at this share of each stream's length.
        keep: Store "all" scores, which replay needs, or only the "committed" ones.
        name: The model's name in the warehouse. The default is its function's or class's name.
        tags: Your own notes on the run, such as {"ticket": "R-17"}.
        warehouse: A path, a `Warehouse` or ":memory:". The default is $PAMIR_SQL_WAREHOUSE,
            else warehouse/pamir.duckdb.
        frame: The kind of table that the model is handed.
        n_jobs: Worker processes; 1 for none, -1 for one a core. By default a callable runs in
            this process, and baselines and estimators use the cores that their work repays.
        client: A `dask.distributed.Client` to run the refits on.
        timeout: The seconds after which a refit counts as failed. It implies workers.
        resume: Continue the latest matching unfinished run, or the run with this id.
        extend: On a later export of a stored book, score only the new loans, and add them to
            the latest run of this name, model and settings. With no such run, start one.
        verbose: Show progress on stderr.
    """
    settings = {
        "mode": mode,
        "lag": lag,
        "refit_every": refit_every,
        "train_window": train_window,
        "start": start,
        "k_refit": k_refit,
        "min_defaults": min_defaults,
        "max_lag_frac": max_lag_frac,
    }
    options = Options(
        max_n=max_n,
        on_error=on_error,
        keep=keep,
        name=name,
        tags=tags,
        frame=frame,
        n_jobs=n_jobs,
        client=client,
        timeout=timeout,
        resume=resume,
        extend=extend,
        verbose=verbose,
    )
    history = _opened(warehouse)
    return _results(
        history, run_protocol(model, datasets, Stream, settings, options, history.store)
    )


def evaluate_iid(
    model: Any,
    datasets: Datasets = None,
    *,
    train_frac: float | None = None,
    n_seeds: int | None = None,
    max_n: int | None = None,
    on_error: OnError = "warn",
    name: str | None = None,
    tags: Mapping[str, Any] | None = None,
    warehouse: Location = None,
    frame: Frame = "pandas",
    n_jobs: int | None = None,
    client: Any = None,
    timeout: float | None = None,
    resume: bool | str = False,
    verbose: bool = True,
) -> pl.DataFrame:
    """Score `n_seeds` (5) random splits of each dataset, trained on `train_frac` (0.7) of it.

    The other arguments are those of `evaluate`.
    """
    settings = {"train_frac": train_frac, "n_seeds": n_seeds}
    options = Options(
        max_n=max_n,
        on_error=on_error,
        name=name,
        tags=tags,
        frame=frame,
        n_jobs=n_jobs,
        client=client,
        timeout=timeout,
        resume=resume,
        verbose=verbose,
    )
    history = _opened(warehouse)
    return _results(
        history, run_protocol(model, datasets, Splits, settings, options, history.store)
    )


def evaluate_one(model: Any, dataset: str | Dataset, **options: Any) -> dict[str, Any]:
    """`evaluate` on one dataset: its row, plus the distinct `errors` and the `refit_points`."""
    warehouse = _opened(options.pop("warehouse", None))
    row = _with_errors(evaluate(model, [dataset], warehouse=warehouse, **options), warehouse)
    points = warehouse.query("history/refit_points", run=row["run_id"])
    return {**row, "refit_points": points.to_dicts()}


def evaluate_iid_one(model: Any, dataset: str | Dataset, **options: Any) -> dict[str, Any]:
    """`evaluate_iid` on one dataset: its row, plus the distinct `errors` and the splits' `aucs`."""
    warehouse = _opened(options.pop("warehouse", None))
    row = _with_errors(evaluate_iid(model, [dataset], warehouse=warehouse, **options), warehouse)
    return {
        **row,
        "aucs": warehouse.query("history/split_aucs", run=row["run_id"])["auc"].to_list(),
    }


def _results(warehouse: Warehouse, run_id: str) -> pl.DataFrame:
    results = warehouse.results(run_id)
    for row in results.filter(status="too_short").iter_rows(named=True):
        warn(f"{row['dataset']} has no AUC: {_why_too_short(row)}")
    return results


def _why_too_short(row: dict[str, Any]) -> str:
    lag = row.get("lag_effective")
    if lag is not None and row["n_rows"] <= lag:
        return f"its {row['n_rows']:,} rows resolve no label at a lag of {lag:,}; use a shorter lag"
    if row.get("refit_every") and not row["n_refits"]:
        return (
            f"on no refit date up to its last loan were {row['min_defaults']:,} defaults and as "
            f"many other loans there to train on; lower {option('min_defaults')}, or check "
            f"{option('lag')}, {option('start')} and {option('train_window')}"
        )
    at_lag = f" at a lag of {row['calendar_lag']}" if row.get("calendar_lag") else ""
    return (
        f"of its {row['n_rows']:,} rows with {row['n_defaults']:,} defaults, too few are both "
        f"scored and resolved{at_lag} (an AUC needs 11 rows, 3 defaults and 1 non-default)"
    )


def _opened(warehouse: Location) -> Warehouse:
    return warehouse if isinstance(warehouse, Warehouse) else Warehouse(warehouse)


def _with_errors(results: pl.DataFrame, warehouse: Warehouse) -> dict[str, Any]:
    row = results.row(0, named=True)
    failed = row["status"] in {"failed", "unavailable"}
    return {**row, "errors": warehouse.failures(row["run_id"])["error"].to_list() if failed else []}
