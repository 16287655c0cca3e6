"""How results and the leaderboard are presented."""

from typing import TYPE_CHECKING

import pamir_sql
from pamir_sql.cli.output import say, show

if TYPE_CHECKING:
    import polars as pl

_RESULT_COLUMNS = (
    *("dataset", "n_rows", "n_defaults", "lag_effective", "n_calls", "n_failures", "status"),
    *("auc", "auc_arrival", "auc_final", "auc_std"),
)
_LEADERBOARD_COLUMNS = (
    *("rank", "model", "auc", "auc_low", "auc_high", "auc_arrival", "n_datasets", "coverage"),
    *("is_benchmark", "status", "run_id"),
)
_MOST_NAMES = 8


def show_results(results: "pl.DataFrame", format: str, *, finished: bool = True) -> None:
    show(results, format, _RESULT_COLUMNS)
    if results.is_empty():
        return
    mean = _about_the_mean(results) if finished else "No fleet mean: the run has not finished."
    say(f"\nRun {results['run_id'][0]}. {mean}".rstrip())
    name_synthetic(results)


def name_synthetic(results: "pl.DataFrame") -> None:
    if synthetic := results.filter(kind="demo")["dataset"].to_list():
        say(f"Synthetic data: {', '.join(synthetic)}.")


def show_leaderboard(board: "pl.DataFrame", format: str) -> None:
    """As a table, each cohort stands by itself: only its own runs can be compared."""
    if format != "table":
        show(board, format)
        return
    if board.is_empty():
        say("The warehouse holds no runs.")
    for place, cohort in enumerate(board.partition_by("cohort", maintain_order=True)):
        first = cohort.row(0, named=True)
        names = first["datasets"]
        where = ", ".join(names) if len(names) <= _MOST_NAMES else f"{len(names)} datasets"
        heading = f"{where}{' (synthetic)' * first['is_synthetic']}: {first['setting']}"
        if place:
            print()
        show(cohort, format, _LEADERBOARD_COLUMNS, heading)


def _about_the_mean(results: "pl.DataFrame") -> str:
    summary = pamir_sql.fleet_summary(results)
    on_benchmark = "benchmark" in results["kind"]
    n, scored = summary["n_datasets"], summary["n_scored"]
    if summary["auc_mean"] is not None:
        if n == 1:
            return ""
        arrival = summary["auc_arrival_mean"]
        beside = "" if arrival is None else f" (on arrival {arrival:.4f})"
        kind = "Benchmark" if summary["is_benchmark"] else "Fleet"
        return f"{kind} mean over {n} datasets: AUC {summary['auc_mean']:.4f}{beside}."
    if summary["complete"]:
        return "No fleet mean: the model's scores depend on the other rows of their batch."
    return (
        f"No fleet mean: it needs an AUC on every dataset of the fleet, and has {scored} of {n}."
        + " A benchmark table brings all 19 into the fleet." * on_benchmark
    )
