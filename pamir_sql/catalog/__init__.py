"""The datasets that have an id: the 19 benchmark tables and the demo books."""

from pamir_sql.catalog.demo import demo_book
from pamir_sql.catalog.demo_lender import demo_export
from pamir_sql.catalog.index import (
    check_id,
    dataset_info,
    is_cached,
    list_datasets,
    list_demo_books,
    load_dataset,
)

__all__ = [
    "check_id",
    "dataset_info",
    "demo_book",
    "demo_export",
    "is_cached",
    "list_datasets",
    "list_demo_books",
    "load_dataset",
]
