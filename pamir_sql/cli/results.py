"""How results and the leaderboard are presented."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pamir_sql
from pamir_sql.cli.options import SelectionOptions
from pamir_sql.cli.output import say, show

if TYPE_CHECKING:
    import polars as pl

_RESULT_COLUMNS = (
    *("dataset", "n_rows", "n_defaults", "lag_effective", "n_calls", "status"),
    *("auc", "auc_arrival", "auc_final", "auc_std"),
)
_LEADERBOARD_COLUMNS = (
    *("rank", "model", "auc", "auc_low", "auc_high", "auc_arrival", "coverage"),
    *("status", "run_id"),
)
_MOST_NAMES = 8


def show_results(results: "pl.DataFrame", format: str, *, finished: bool = True) -> None:
    filled = [name for name in _RESULT_COLUMNS if name in results and results[name].count()]
    shown = {*filled, "dataset", "auc"} - _idle(results)
    show(results, format, [name for name in _RESULT_COLUMNS if name in shown])
    if results.is_empty():
        return
    mean = _about_the_mean(results) if finished else "No fleet mean: the run has not finished."
    say(f"\nRun {results['run_id'][0]}. {mean}".rstrip())
    name_synthetic(results)


def _idle(results: "pl.DataFrame") -> set[str]:
    """An import calls no model, and its AUC is on arrival, as is that of an arrival run."""
    protocols = set(results["protocol"])
    if protocols == {"import"}:
        return {"n_calls", "auc_arrival"}
    if protocols == {"stream"} and set(results["mode"]) == {"arrival"}:
        return {"auc_arrival"}
    return set()


def show_figures(
    figures: "pl.DataFrame",
    format: str,
    selection: SelectionOptions,
    *,
    hidden: Sequence[str] = (),
    sides: tuple[str, str] | None = None,
) -> None:
    """A table leaves out what is `hidden` or idle, and names the two `sides` for a and b.

    The selection's attributes are the user's, and stay as they are whatever their names.
    """
    shared, n_rows = [], figures.height
    if format == "table" and n_rows:
        by = selection.segments_among(figures.columns)
        ours = figures.select(column for column in figures if column.name not in by)
        shared = [ours[name] for name in ("dataset", "mode") if name in ours]
        shared = [column for column in shared if column.n_unique() == 1]
        unwanted = {"run_id", "model", *hidden, *(column.name for column in shared)}
        if "mode" in ours and set(ours["mode"]) == {"arrival"}:
            unwanted |= {"auc_arrival", "auc_arrival_a", "auc_arrival_b"}
        figures = figures.drop(
            column.name for column in ours if column.name in unwanted or not _says_anything(column)
        )
        if sides:
            figures = _with_names(figures, *sides, by)
    show(figures, format, heading=", ".join(column[0] for column in shared))
    if not n_rows:
        say("No loan is selected, scored and mature on a dataset that finished without a failure.")


def _says_anything(column: "pl.Series") -> bool:
    usual = {"coverage": 1, "backtest": False, "status": "scored"}
    if column.name in usual:
        return bool((column != usual[column.name]).any())
    return column.count() > 0


def _with_names(figures: "pl.DataFrame", a: str, b: str, by: Sequence[str]) -> "pl.DataFrame":
    """`auc_a` becomes `auc[gbdt]`."""
    names = {"a": a, "b": b if b != a else f"{b} again"}
    if "verdict" in figures and "verdict" not in by:
        figures = figures.with_columns(figures["verdict"].replace(names))
    return figures.rename(
        {
            column: re.sub(r"_([ab])$", lambda side: f"[{names[side[1]]}]", column)
            for column in figures.columns
            if column not in by
        }
    )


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
        if first["is_synthetic"]:
            where += " (synthetic)"
        heading = f"{where}: {first['setting']}"
        if cohort["is_benchmark"].any():
            heading += " (the reference setting)"
        if place:
            print()
        # These two say something only of a run that has no rank.
        quiet = ("coverage", "status") if cohort["auc"].count() == len(cohort) else ()
        show(cohort, format, [name for name in _LEADERBOARD_COLUMNS if name not in quiet], heading)
        if cohort["differing_params"].count():
            print()
            told_apart = cohort.drop_nulls("differing_params")
            show(told_apart, format, ["rank", "model", "differing_params"])
    listed = board.unique("cohort")["datasets"].to_list()
    if max(Counter(name for names in listed for name in names).values(), default=0) > 1:
        say("\nTwo tables may judge different loans. To weigh a run from each, use compare.")


def _about_the_mean(results: "pl.DataFrame") -> str:
    summary = pamir_sql.fleet_summary(results)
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
    why = f"No fleet mean: it needs an AUC on every dataset of the fleet, and has {scored} of {n}."
    if "benchmark" in results["kind"]:
        why += " A benchmark table brings all 19 into the fleet."
    return why
