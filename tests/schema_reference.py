"""Writes docs/schema.md from the comments in a new warehouse."""

from pathlib import Path

from pamir_sql import Warehouse

PAGE = Path(__file__).parents[1] / "docs" / "schema.md"
TOP = """# Schema

The public views and macros of a warehouse. [SQL](sql.md) shows how to use them.

<!-- Generated from the database by `make docs`. -->
"""


def page():
    warehouse = Warehouse(":memory:")
    lines = []
    views = "select view_name, comment from duckdb_views() where not internal order by view_name"
    columns = """
        select column_name, lower(data_type), comment from duckdb_columns()
        where table_name = ? and not internal order by column_index
    """
    for view, comment in warehouse.sql(views).rows():
        if not view.startswith("_"):
            lines += ["", f"## {view}", "", comment, "", "| Column | Type | |", "|---|---|---|"]
            lines += [
                "| `{}` | {} | {} |".format(*row) for row in warehouse.sql(columns, [view]).rows()
            ]
    macros = """
        select function_name, array_to_string(arg_max(parameters, len(parameters)), ', '),
            if(function_type = 'table_macro', 'table', 'value'), max(comment)
        from duckdb_functions() where not internal and not starts_with(function_name, '_')
        group by function_name, function_type order by function_name
    """
    lines += ["", "## Macros", "", "| Macro | Gives a | |", "|---|---|---|"]
    for name, parameters, kind, comment in warehouse.sql(macros).rows():
        lines.append(f"| `{name}({parameters})` | {kind} | {' '.join(comment.split())} |")
    return TOP + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
