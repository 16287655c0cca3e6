"""Listing, describing and loading datasets by id."""

from copy import deepcopy
from typing import Any

from pamir_sql import checks
from pamir_sql.catalog import benchmark, demo
from pamir_sql.datasets.dataset import Dataset
from pamir_sql.names import suggestion

_FACTS = ("name", "geography", "product", "homepage", "source", "terms", "citation")


def list_datasets() -> list[str]:
    """The ids of the 19 benchmark tables."""
    return list(benchmark.recipes())


def list_demo_books() -> list[str]:
    """The ids of the synthetic books, which need no network."""
    return list(demo.BOOKS)


def check_id(id: str) -> None:
    """Raise a `ValueError` unless `load_dataset` knows `id`. Reads no data."""
    known = list_datasets() + list_demo_books()
    if not isinstance(id, str) or id not in known:
        hint = suggestion(str(id), known) or f" The ids are {', '.join(known)}."
        raise ValueError(
            f"Unknown dataset {id!r}.{hint} A book of your own, stored or not, is read from its "
            "export: pass a Dataset, or --file on the command line."
        )


def dataset_info(id: str) -> dict[str, Any]:
    """A dataset's size, source, terms and citation. Downloads nothing."""
    check_id(id)
    if id in demo.BOOKS:
        book = load_dataset(id)
        facts = dict.fromkeys(_FACTS) | demo.BOOKS[id].facts
        kind, n_rows, n_defaults, n_features = "demo", len(book), int(book.y.sum()), book.X.width
    else:
        recipe = benchmark.recipes()[id]
        facts = {fact: deepcopy(recipe[fact]) for fact in _FACTS}
        kind, n_rows, n_defaults = "benchmark", recipe["n_rows"], recipe["n_defaults"]
        n_features = len(recipe["numeric"] + recipe["categorical"])
    size = {"n_rows": n_rows, "n_defaults": n_defaults, "n_features": n_features}
    return {"id": id, "kind": kind, **size, "DR": n_defaults / n_rows, **facts}


def is_cached(id: str) -> bool:
    """Whether the table is in the cache. A demo book needs none, and counts as cached."""
    check_id(id)
    return id in demo.BOOKS or benchmark.cache_path(id).is_file()


def load_dataset(id: str, max_n: int | None = None) -> Dataset:
    """A benchmark table or demo book, cut to its first `max_n` rows.

    A table that is not cached is built from `$PAMIR_SQL_RAW` or downloaded. If that fails, or
    the file is not the pinned one, the error is a `DatasetUnavailableError`.
    """
    check_id(id)
    if max_n is not None:
        checks.whole("max_n", max_n)
    dataset = demo.fixed_book(id) if id in demo.BOOKS else benchmark.load(id)
    return dataset if max_n is None else dataset.head(max_n)
