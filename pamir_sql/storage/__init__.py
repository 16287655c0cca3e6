"""The DuckDB file: connections, migrations, batches, loads and resume."""
