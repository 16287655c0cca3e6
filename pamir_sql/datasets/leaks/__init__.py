"""Finding the features that were recorded after the loan was made, from the data alone."""

from pamir_sql.datasets.leaks.suspects import find_suspects

__all__ = ["find_suspects"]
