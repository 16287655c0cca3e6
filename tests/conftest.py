import os
from pathlib import Path

import pytest
from hypothesis import settings

from pamir_sql import Warehouse

# OpenMP threads spin while they wait, which cripples tests that run side by side.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test downloads anything, or touches the user's cache or warehouse."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAMIR_SQL_OFFLINE", "1")
        patch.setenv("PAMIR_SQL_CACHE", str(folder / "cache"))
        patch.setenv("PAMIR_SQL_WAREHOUSE", str(folder / "default.duckdb"))
        patch.setenv("COLUMNS", "100")
        patch.delenv("PAMIR_SQL_RAW", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real loan data beside the checkout, which the project does not ship."""
    if not (SHARED / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the data in ../shared")
    return SHARED


@pytest.fixture
def real_tables(shared, monkeypatch):
    monkeypatch.setenv("PAMIR_SQL_RAW", str(shared / "data" / "raw"))


@pytest.fixture(scope="session")
def memory():
    """One warehouse for the many tests that only look at their own run."""
    return Warehouse(":memory:")


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "runs.duckdb")
