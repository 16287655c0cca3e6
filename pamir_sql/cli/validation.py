"""The commands that compare and validate."""

import shlex
from typing import Annotated

from typer import Exit, Option, Typer

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.options import (
    AcrossSettings,
    Alpha,
    Format,
    Run,
    SelectionOptions,
    WarehousePath,
    with_groups,
)
from pamir_sql.cli.results import name_synthetic, show_figures

app = Typer()

_ONLY_IN_FILES = (
    *("auc_se", "se", "p_value", "gini_low", "gini_high", "average_precision", "log_loss"),
    *("run_id_a", "run_id_b"),
)


@app.command()
@with_groups
def validate(
    run: Run,
    *,
    alpha: Alpha = 0.05,
    initial_auc: Annotated[float | None, Option(help="Test for a fall from this AUC.")] = None,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Show how well a run ranks, and how right its probabilities are."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.validate(run, alpha=alpha, initial_auc=initial_auc, **selection.keywords())
    show_figures(figures, format, selection, hidden=_ONLY_IN_FILES)
    name_synthetic(history.results(run))


@app.command()
@with_groups
def compare(
    a: Run,
    b: Run,
    *,
    alpha: Alpha = 0.05,
    across_settings: AcrossSettings = False,
    selection: SelectionOptions,
    warehouse: WarehousePath = None,
    format: Format = "table",
) -> None:
    """Test whether two runs differ by more than noise."""
    history = pamir_sql.Warehouse(warehouse)
    figures = history.compare(
        a, b, alpha=alpha, across_settings=across_settings, **selection.keywords()
    )
    show_figures(figures, format, selection, hidden=_ONLY_IN_FILES, sides=(a, b))
    verdicts = figures["verdict"].drop_nulls().to_list()
    output.say(
        f"\nOf {len(verdicts)} tested at alpha {alpha:g}: {verdicts.count('a')} for {a}, "
        f"{verdicts.count('b')} for {b}, {verdicts.count('undecided')} undecided."
        if verdicts
        else "\nNothing was tested."
    )
    results = {
        a: history.results(figures["run_id_a"][0]),
        b: history.results(figures["run_id_b"][0]),
    }
    failed = [
        f"{run} failed on {dataset}, so that was not tested: see pamir-sql show {shlex.quote(run)}"
        for run, rows in results.items()
        for dataset, status in rows.select("dataset", "status").rows()
        if status in {"failed", "unavailable"}
    ]
    for line in failed:
        output.say(line)
    name_synthetic(results[a])
    raise Exit(int(bool(failed)))
