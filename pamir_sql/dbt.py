"""Running the bundled dbt project on a warehouse."""

import os
import subprocess
import sys
from importlib import metadata
from importlib.resources import files

from pamir_sql.api.history import History
from pamir_sql.errors import missing_extra
from pamir_sql.storage.store import Store

# Frozen objects are not swept at exit, which spares a tenth of a build.
_START_DBT = """
import atexit, gc
atexit.register(gc.freeze)
from dbt.cli.main import cli
cli(prog_name="pamir-sql dbt")
"""


def run(*arguments: str, warehouse: str | os.PathLike[str] | History | None = None) -> int:
    """Run `dbt ARGUMENTS`, as in `run("build")`, and give its exit status.

    dbt keeps its artifacts and logs in the folder `<warehouse>.dbt`.
    """
    try:
        metadata.version("dbt-duckdb")
    except metadata.PackageNotFoundError:
        raise missing_extra("dbt", "dbt") from None
    store = (warehouse if isinstance(warehouse, History) else History(warehouse)).store
    settle(store)
    # In this process, dbt would keep the file locked. -P keeps the current folder out of imports.
    command = [sys.executable, "-P", "-c", _START_DBT, *arguments]
    return subprocess.run(command, env=_environment(store), check=False).returncode


def settle(store: Store) -> None:
    """Refuse what dbt could not open; else land the waiting batches and mark the dead runs."""
    with store.writing_alone("dbt"):
        pass


def _environment(store: Store) -> dict[str, str]:
    """The caller's, less the DBT_ variables, which are meant for a project of their own."""
    project = str(files("pamir_sql.dbt_project"))
    output = store.path.with_name(f"{store.path.name}.dbt")
    return {name: value for name, value in os.environ.items() if not name.startswith("DBT_")} | {
        "PAMIR_SQL_WAREHOUSE": str(store.path),
        "DBT_PROJECT_DIR": project,
        "DBT_PROFILES_DIR": project,
        "DBT_TARGET_PATH": str(output / "target"),
        "DBT_LOG_PATH": str(output / "logs"),
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    }
