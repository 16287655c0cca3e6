"""The command that hands its arguments to dbt."""

from typing import Annotated

from typer import Argument, Exit, Typer

from pamir_sql.cli.options import WarehousePath

app = Typer()


@app.command(context_settings={"ignore_unknown_options": True})
def dbt(
    args: Annotated[list[str], Argument(help="For dbt, such as: build. -h shows dbt's own help.")],
    warehouse: WarehousePath = None,
) -> None:
    """Run dbt on the bundled project, which builds the schema `reporting`."""
    from pamir_sql.dbt import run

    raise Exit(run(*args, warehouse=warehouse))
