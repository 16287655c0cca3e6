"""The commands over past runs."""

from typing import Annotated

from typer import Argument, Typer, confirm

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.options import Format, Run, WarehousePath, Yes
from pamir_sql.cli.results import show_leaderboard, show_results

app = Typer()


_RUN_COLUMNS = ("run_id", "model", "status", "setting", "datasets")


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


@app.command()
def compact(warehouse: WarehousePath = None) -> None:
    """Shrink the file, and erase what was deleted."""
    before, after = pamir_sql.Warehouse(warehouse).compact()
    output.say(f"Compacted the warehouse from {before / 1e6:,.1f} MB to {after / 1e6:,.1f} MB.")


def _confirmed(history: "pamir_sql.Warehouse", run: str, action: str, yes: bool) -> str:
    facts = history.run(run)
    if not yes:
        confirm(f"{action} run {facts['run_id']} of {facts['model']!r}?", abort=True, err=True)
    return str(facts["run_id"])
