"""A loan book as a `Dataset`: its roles, labels and clock, and the checks before a fit."""

from pamir_sql.datasets.dataset import Dataset
from pamir_sql.tables.reading import read_table

__all__ = ["Dataset", "read_table"]
