"""The commands over past runs."""

from typing import Annotated

from typer import Argument, Option, Typer, confirm

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.options import Format, Run, WarehousePath
from pamir_sql.cli.results import show_leaderboard, show_results

app = Typer()

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Values = Annotated[list[str] | None, Option(help="One value or several: repeat it, or use commas.")]

_RUN_COLUMNS = ("run_id", "model", "status", "setting", "datasets")
_REPLAY_COLUMNS = (
    *("dataset", "mode", "lag", "lag_effective", "k_refit", "n_refits", "status"),
    *("auc", "auc_arrival", "auc_final"),
)


@app.command()
def runs(warehouse: WarehousePath = None, format: Format = "table") -> None:
    """List the stored runs."""
    output.show(pamir_sql.Warehouse(warehouse).runs(), format, _RUN_COLUMNS)


@app.command()
def show(run: Run, warehouse: WarehousePath = None, format: Format = "table") -> None:
    """Show a run's results and failures."""
    history = pamir_sql.Warehouse(warehouse)
    facts = history.run(run)
    output.say(f"{facts['model']}, {facts['status']}: {facts['setting']}")
    show_results(history.results(facts["run_id"]), format, finished=facts["status"] == "finished")
    for dataset, error, times, _ in history.failures(facts["run_id"]).rows():
        output.say(f"{dataset} failed {'once' if times == 1 else f'{times} times'}: {error}")


@app.command()
def leaderboard(warehouse: WarehousePath = None, format: Format = "table") -> None:
    """Rank the runs that share their settings and data."""
    show_leaderboard(pamir_sql.Warehouse(warehouse).leaderboard(), format)


@app.command()
def sql(
    query: Annotated[str, Argument(help="A read-only query.")],
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Query the warehouse."""
    output.show(pamir_sql.Warehouse(warehouse).sql(query), format)


@app.command()
def replay(
    run: Run,
    lag: Values = None,
    k_refit: Values = None,
    mode: Values = None,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Give a run's results at other settings, with no refit."""
    results = pamir_sql.Warehouse(warehouse).replay(
        run, lag=_numbers("lag", lag), k_refit=_numbers("k-refit", k_refit), mode=_split(mode)
    )
    output.show(results, format, _REPLAY_COLUMNS)


@app.command()
def delete(run: Run, yes: Yes = False, warehouse: WarehousePath = None) -> None:
    """Remove a run."""
    history = pamir_sql.Warehouse(warehouse)
    history.delete(run_id := _confirmed(history, run, "Delete", yes))
    output.say(f"Deleted run {run_id}.")


@app.command()
def prune(run: Run, yes: Yes = False, warehouse: WarehousePath = None) -> None:
    """Remove a run's superseded scores, which only replay needs."""
    history = pamir_sql.Warehouse(warehouse)
    history.prune(run_id := _confirmed(history, run, "Remove the superseded scores of", yes))
    output.say(f"Pruned run {run_id}.")


def _confirmed(history: "pamir_sql.Warehouse", run: str, action: str, yes: bool) -> str:
    facts = history.run(run)
    if not yes:
        confirm(f"{action} run {facts['run_id']} of {facts['model']!r}?", abort=True, err=True)
    return str(facts["run_id"])


def _split(values: list[str] | None) -> list[str] | None:
    return [part.strip() for value in values for part in value.split(",")] if values else None


def _numbers(option: str, values: list[str] | None) -> list[int] | None:
    parts = _split(values)
    if parts and not all(part.isdecimal() for part in parts):
        raise ValueError(f"--{option} takes whole numbers; got {', '.join(parts)}")
    return [int(part) for part in parts] if parts else None
