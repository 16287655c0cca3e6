"""The commands that answer for other settings from one run."""

from typing import Annotated

from typer import Option, Typer

import pamir_sql
from pamir_sql.cli import output
from pamir_sql.cli.options import (
    Format,
    Run,
    WarehousePath,
    listed,
)

app = Typer()

Values = Annotated[list[str] | None, Option(help="One value or several: repeat it, or use commas.")]

_REPLAY_COLUMNS = (
    *("dataset", "mode", "lag", "lag_effective", "k_refit", "n_refits", "status"),
    *("auc", "auc_arrival", "auc_final"),
)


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
        run, lag=_numbers("lag", lag), k_refit=_numbers("k-refit", k_refit), mode=listed(mode)
    )
    output.show(results, format, _REPLAY_COLUMNS)


def _numbers(option: str, values: list[str] | None) -> list[int] | None:
    parts = listed(values)
    if parts and not all(part.isdecimal() for part in parts):
        raise ValueError(f"--{option} takes whole numbers; got {', '.join(parts)}")
    return [int(part) for part in parts] if parts else None
