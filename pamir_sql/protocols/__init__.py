"""Settings in, refits out, as plain data. Nothing here knows a model or DuckDB."""
