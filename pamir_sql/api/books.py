"""The books that a warehouse keeps from month to month."""

import polars as pl

from pamir_sql.api.history import History


class Books(History):
    def books(self) -> pl.DataFrame:
        """The stored books, a row each."""
        return self.query("books/stored")
