"""What a run records about its model for people to read: parameters and library versions."""

import hashlib
import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from pamir_sql.models.variables import variables_of

Param = str | int | float | bool | None

MOST_PARAMS = 500
LONGEST_TEXT = 200
_DEEPEST = 8
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_PACKAGE_OF_MODULE = {"sklearn": "scikit-learn"}


def params_of(model: Any) -> dict[str, Param]:
    """Nested parameters are named as scikit-learn names them: `step__parameter`."""
    return {_shortened(name): _as_param(value) for name, value in _settings(model).items()}


def versions_of(model: Any) -> dict[str, str]:
    """The libraries that the model and its steps come from, or that its function names."""
    parts = [model, *_settings(model).values()]
    function = model.func if isinstance(model, partial) else model
    if isinstance(function, FunctionType):
        parts += [function, *variables_of(function).values()]
    modules = {module.partition(".")[0] for part in parts for module in _modules_of(part)}
    versions = {}
    for module in sorted(modules - sys.stdlib_module_names - {"__main__", "pamir_sql"}):
        if isinstance(version := getattr(sys.modules.get(module), "__version__", None), str):
            versions[_PACKAGE_OF_MODULE.get(module, module)] = version
    return versions


def _settings(model: Any) -> dict[str, Any]:
    return dict(islice(_flattened(model), MOST_PARAMS))


def _flattened(thing: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    own = _own_settings(thing) if depth < _DEEPEST else {}
    for name, value in own.items():
        # A dictionary of settings is told by its entries alone.
        if not (isinstance(value, dict) and value):
            yield f"{prefix}{name}", value
        if not _is_estimator(value) or not _is_estimator(thing):  # `deep=True` has gone there.
            yield from _flattened(value, f"{prefix}{name}__", depth + 1)


def _own_settings(thing: Any) -> Mapping[Any, Any]:
    if isinstance(thing, dict):
        return thing
    if isinstance(thing, partial):
        return thing.keywords
    if _is_estimator(thing):
        # A user's own `get_params` may take no argument, or fail; that must not stop a run.
        for arguments in ({"deep": True}, {}):
            with suppress(Exception):
                return dict(thing.get_params(**arguments))
    return {}


def _is_estimator(thing: Any) -> bool:
    return hasattr(type(thing), "get_params")


def _modules_of(part: Any) -> list[str]:
    if isinstance(part, ModuleType):
        return [part.__name__]
    if isinstance(part, FunctionType):
        return [str(part.__module__)]
    if isinstance(part, type):
        return [part.__module__]
    if not _is_estimator(part):
        return []
    # A subclass belongs to the library of the class that does its fitting, too.
    fitters = [base for base in type(part).__mro__ if "fit" in vars(base)]
    return [cls.__module__ for cls in (type(part), *fitters)]


def _as_param(value: Any) -> Param:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return _shortened(value if isinstance(value, str) else _as_text(value))


def _as_text(value: Any, depth: int = 0) -> str:
    if depth == _DEEPEST:
        return "..."
    inner = partial(_as_text, depth=depth + 1)
    match value:
        case np.ndarray() | np.generic() if value.size <= LONGEST_TEXT:
            return inner(value.tolist())
        case list() | tuple():
            return f"[{', '.join(map(inner, value))}]"
        case set() | frozenset():
            return f"{{{', '.join(sorted(map(inner, value)))}}}"
        case dict():
            return f"{{{', '.join(f'{inner(k)}: {inner(v)}' for k, v in value.items())}}}"
        case partial():
            return inner(value.func)
        case FunctionType() | type():
            return value.__name__
    if not _is_estimator(value):
        with suppress(Exception):
            if not _ADDRESS.search(text := repr(value)):
                return text
    return type(value).__name__


def _shortened(text: str) -> str:
    """Long texts that differ only after the cut still differ in the hash that ends them."""
    encoded = text.encode(errors="replace")
    if len(text) <= LONGEST_TEXT:
        return encoded.decode()
    ending = f"... {hashlib.sha256(encoded).hexdigest()[:8]}"
    return encoded.decode()[: LONGEST_TEXT - len(ending)] + ending
