"""The commands about the benchmark's tables: datasets and fetch."""

from typing import Annotated

from typer import Argument, Exit, Typer

import pamir_sql
from pamir_sql.cli.options import Format
from pamir_sql.cli.output import say, show

app = Typer()


@app.command()
def datasets(format: Format = "table") -> None:
    """List the datasets, with their terms and whether they are cached."""
    import polars as pl

    from pamir_sql.catalog import is_cached, list_demo_books

    facts = ("id", "n_rows", "n_defaults", "n_features", "cached", "product", "terms")
    rows = [
        pamir_sql.dataset_info(id) | {"cached": is_cached(id)}
        for id in pamir_sql.list_datasets() + list_demo_books()
    ]
    listing = pl.DataFrame({name: [row[name] for row in rows] for name in (*facts, "homepage")})
    show(listing, format, facts)


@app.command()
def fetch(
    datasets: Annotated[list[str] | None, Argument(help="Ids. Default: the 19 tables.")] = None,
) -> None:
    """Download tables, check them and cache them."""
    from pamir_sql.catalog import check_id

    ids = datasets or pamir_sql.list_datasets()
    for id in ids:
        check_id(id)
    failed = False
    for id in ids:
        try:
            say(f"{id}: {len(pamir_sql.load_dataset(id)):,} rows, cached")
        except pamir_sql.PamirError as error:
            say(f"error: {error}")
            failed = True
    raise Exit(int(failed))
