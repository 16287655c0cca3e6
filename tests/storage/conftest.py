import shutil

import pytest
from storage.warehouses import run


@pytest.fixture(scope="session")
def file_with_a_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "runs.duckdb"
    run(path, name="earlier")
    return path


@pytest.fixture
def stored(warehouse, file_with_a_run):
    """A warehouse that holds the finished run `earlier`."""
    shutil.copy(file_with_a_run, warehouse.path)
    return warehouse
