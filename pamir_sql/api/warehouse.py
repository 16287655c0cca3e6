"""`Warehouse`: everything that can be asked of past runs, a topic to a base class."""

from pamir_sql.api.blending import Blending
from pamir_sql.api.books import Books
from pamir_sql.api.deciding import Deciding
from pamir_sql.api.importing import Importing
from pamir_sql.api.replaying import Replaying
from pamir_sql.api.reporting import Reporting
from pamir_sql.api.validation import Validation
from pamir_sql.api.watching import Watching


class Warehouse(Reporting, Books, Importing, Blending, Validation, Watching, Replaying, Deciding):
    """A DuckDB file of runs: at `path`, else $PAMIR_SQL_WAREHOUSE, else warehouse/pamir.duckdb.

    A `run` is a run_id, or a model's name for its latest finished run. Every figure takes the
    keywords `by`, `period`, `as_of`, `horizon`, `weighted` and `mode`, which select its loans.
    """
