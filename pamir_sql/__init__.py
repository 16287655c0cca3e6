"""A DuckDB warehouse for evaluating credit-risk models under delayed labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pamir_sql.api.evaluation import evaluate as evaluate
    from pamir_sql.api.evaluation import evaluate_iid as evaluate_iid
    from pamir_sql.api.evaluation import evaluate_iid_one as evaluate_iid_one
    from pamir_sql.api.evaluation import evaluate_one as evaluate_one
    from pamir_sql.api.fleet import fleet_summary as fleet_summary
    from pamir_sql.api.warehouse import Warehouse as Warehouse
    from pamir_sql.catalog import dataset_info as dataset_info
    from pamir_sql.catalog import demo_book as demo_book
    from pamir_sql.catalog import demo_export as demo_export
    from pamir_sql.catalog import list_datasets as list_datasets
    from pamir_sql.catalog import load_dataset as load_dataset
    from pamir_sql.datasets import Dataset as Dataset
    from pamir_sql.errors import PamirError as PamirError
    from pamir_sql.models.baselines import gbdt_baseline as gbdt_baseline
    from pamir_sql.models.baselines import logistic_baseline as logistic_baseline
    from pamir_sql.models.encoding import encode_features as encode_features

# Names load on first use, so that `--help` and a starting worker import only what they need.
_EXPORTS = {
    "api.fleet": ("fleet_summary",),
    "api.evaluation": ("evaluate", "evaluate_iid", "evaluate_iid_one", "evaluate_one"),
    "api.warehouse": ("Warehouse",),
    "catalog": ("dataset_info", "demo_book", "demo_export", "list_datasets", "load_dataset"),
    "datasets": ("Dataset",),
    "errors": ("PamirError",),
    "models.baselines": ("gbdt_baseline", "logistic_baseline"),
    "models.encoding": ("encode_features",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "eval":
        return import_module(f"{__name__}.eval")
    if name == "__version__":
        return import_module("importlib.metadata").version("pamir-sql")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "eval"]
