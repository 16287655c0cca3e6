"""The MODEL argument: a baseline, `package.module:name` or `file.py:name`."""

import importlib
import importlib.util
import sys
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any


def load_model(reference: str) -> tuple[Any, str]:
    """The model and its name."""
    place, colon, name = reference.rpartition(":")
    if not colon:
        if reference not in {"logistic", "gbdt"}:
            raise ValueError(
                "MODEL must be logistic, gbdt, package.module:name or file.py:name; "
                f"got {reference!r}"
            )
        return reference, reference
    try:
        module = _from_file(Path(place)) if place.endswith(".py") else _from_module(place)
        model = attrgetter(name)(module)
        # A command line has no way to call a class, as in lightgbm:LGBMClassifier.
        return model() if isinstance(model, type) else model, name
    except Exception as error:
        raise ValueError(f"cannot load {reference}: {type(error).__name__}: {error}") from error


def _from_module(name: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    return importlib.import_module(name)


def _from_file(path: Path) -> ModuleType:
    import cloudpickle

    sys.path.insert(0, str(path.resolve().parent))
    # A name of its own, so that a file called lightgbm.py or random.py replaces no library.
    spec = importlib.util.spec_from_file_location("_pamir_sql_model", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # Workers, above all on other machines, do not have the file.
    cloudpickle.register_pickle_by_value(module)
    return module
