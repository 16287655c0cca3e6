"""Running the checks' SQL over frames."""

from typing import Any

import polars as pl


def query(name: str, **tables: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows of `sql/queries/datasets/<name>.sql`."""
    from pamir_sql import engine

    with engine.scratch() as connection:
        for table, frame in tables.items():
            connection.register(table, frame.to_arrow())
        return engine.frame(connection, engine.statement(f"datasets/{name}")).to_dicts()
