"""Loan books as `Dataset`s: the benchmark tables, the demo books and users' own files."""

from pamir_sql.datasets.catalog import (
    check_id,
    dataset_info,
    is_cached,
    list_datasets,
    list_demo_books,
    load_dataset,
)
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.demo import demo_book
from pamir_sql.datasets.scores import read_table, scored_book, scores_by_id

__all__ = [
    "Dataset",
    "check_id",
    "dataset_info",
    "demo_book",
    "is_cached",
    "list_datasets",
    "list_demo_books",
    "load_dataset",
    "read_table",
    "scored_book",
    "scores_by_id",
]
