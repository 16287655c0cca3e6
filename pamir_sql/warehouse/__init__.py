"""The DuckDB file: connections, migrations, appends and queries."""

from pamir_sql.warehouse.history import History
from pamir_sql.warehouse.scores import StoredScores

__all__ = ["History", "StoredScores"]
