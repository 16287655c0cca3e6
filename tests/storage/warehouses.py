"""What the storage tests do to a warehouse, and how they look at it."""

import re
from contextlib import closing

import duckdb
from support import book, predict

from pamir_sql import evaluate


def run(warehouse, model=predict, **options):
    return evaluate(model, book(), lag=20, k_refit=3, warehouse=warehouse, verbose=False, **options)


def execute(path, statements):
    with closing(duckdb.connect(path)) as connection:
        return connection.execute(statements).fetchall()


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def everything(path):
    """Each definition and comment, and the rows of each table in their stored order."""
    catalog = """
        select schema_name, table_name, sql, comment from duckdb_tables()
        union all select schema_name, view_name, sql, comment from duckdb_views() where not internal
        union all select schema_name, index_name, sql, comment from duckdb_indexes()
        union all select schema_name, sequence_name, sql, comment from duckdb_sequences()
        union all select schema_name, function_name, macro_definition, comment
            from duckdb_functions() where not internal
        union all select schema_name, table_name, column_name, comment
            from duckdb_columns() where comment is not null
        order by all
    """
    with closing(duckdb.connect(path, read_only=True)) as connection:
        tables = connection.sql("select schema_name || '.' || table_name from duckdb_tables()")
        rows = {name: connection.sql(f"from {name}").fetchall() for (name,) in tables.fetchall()}
        entries = connection.sql(catalog).fetchall()
    # DuckDB prints the names of an EXCLUDE in no fixed order.
    return [(*name, sorted(re.findall(r"\w+", sql)), note) for *name, sql, note in entries], rows
