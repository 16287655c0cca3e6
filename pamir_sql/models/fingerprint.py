"""A hash of a model's code and of every value that it holds or names, the same in any process.

joblib hashes an object by pickling it. Pickle writes a function or a class as its name alone,
which is enough for an installed library's but not for the user's own: those are spelled out here.
"""

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from site import getsitepackages, getusersitepackages
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from pamir_sql.models.estimators import unfitted
from pamir_sql.models.variables import closure_of, globals_of

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    getusersitepackages(),
    *getsitepackages(),
    str(Path(__file__).parents[1]),
)
_CachedFunction = type(cache(print))

# From the hash that a run left its model with, to the fingerprint that the run began with.
_began_as: dict[str, str] = {}


def fingerprint(model: Any) -> str:
    digest = _hash(model)
    return _began_as.get(digest, digest)


@contextmanager
def fingerprinted(model: Any) -> Iterator[str]:
    """Give the fingerprint, and keep it through what the model does to itself in the block.

    A model that counts its calls, fills a cache or refits one estimator is still the same model.
    """
    before = fingerprint(model)
    try:
        yield before
    finally:
        _began_as.setdefault(_hash(model), before)


def _hash(model: Any) -> str:
    # Each refit starts from an unfitted copy of an estimator, so an earlier fit is no part of it.
    if hasattr(type(model), "fit"):
        with suppress(Exception):  # The refits will report it.
            model = unfitted(model)
    return str(_Hasher(hash_name="sha256").hash(model))[:16]


class _Hasher(NumpyHasher):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        contents = _contents(thing)
        # As an object's state, the contents may lead back to it, as a recursive function's do.
        return NotImplemented if contents is None else (object, (), contents)

    def save(self, thing: Any) -> None:
        try:
            super().save(set(thing) if type(thing) is frozenset else thing)  # joblib sorts sets.
        except Exception:  # A lock or a connection cannot be pickled, and must not stop a run.
            self.save_reduce(object, (), _outline(thing), obj=thing)

    def memoize(self, thing: Any) -> None:
        # Whether two equal tuples are one object depends on how the code was compiled.
        if type(thing) is not tuple:
            super().memoize(thing)


def _contents(thing: Any) -> tuple[Any, ...] | None:
    """What stands for a thing that pickle would only name, or refuse."""
    match thing:
        case FunctionType():
            return _function_contents(thing)
        case CodeType():
            signature = thing.co_varnames, thing.co_argcount, thing.co_kwonlyargcount
            body = thing.co_code, thing.co_consts, thing.co_names, thing.co_exceptiontable
            return signature, body
        case type() if not _is_library(thing.__module__):
            return thing.__name__, thing.__bases__, _members(thing)
        case ModuleType():
            return (thing.__name__,)
        case property():
            return thing.fget, thing.fset
        case staticmethod() | classmethod():
            return (thing.__func__,)
        case MappingProxyType():
            return (dict(thing),)
    return (thing.__wrapped__,) if isinstance(thing, _CachedFunction) else None


def _function_contents(function: FunctionType) -> tuple[Any, ...]:
    code = function.__code__
    defaults = function.__defaults__, function.__kwdefaults__
    if _is_library(function.__module__) and "<locals>" not in function.__qualname__:
        return function.__module__, function.__qualname__, code
    # A library's decorator takes on the module of what it wraps, but keeps its own globals.
    is_library_code = _is_library(function.__globals__.get("__name__"))
    variables = closure_of(function) | ({} if is_library_code else globals_of(function))
    from_own_modules = {
        (name, attribute): vars(module)[attribute]
        for name, module in variables.items()
        if isinstance(module, ModuleType) and not _is_library(module.__name__)
        for attribute in _names_in(code) & vars(module).keys()
    }
    return code, defaults, variables, from_own_modules, vars(function)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _members(cls: type) -> dict[str, Any]:
    """Python's own notes on a class, such as `__firstlineno__`, say nothing of what it does."""
    return {
        name: member
        for name, member in vars(cls).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }


def _outline(thing: Any) -> tuple[str, dict[str, Any]]:
    """What can be told of a thing that cannot be pickled."""
    if isinstance(thing, type):
        return thing.__qualname__, {}
    try:
        return type(thing).__qualname__, dict(vars(thing))
    except Exception:
        return type(thing).__qualname__, {}


@cache
def _is_library(module: str | None) -> bool:
    if module in sys.builtin_module_names:
        return True
    # Under `python -m ipykernel` or `pytest`, the file of `__main__` may be a library's.
    file = (
        None if module == "__main__" else getattr(sys.modules.get(module or ""), "__file__", None)
    )
    return file is not None and any(Path(file).is_relative_to(at) for at in _LIBRARY_FOLDERS)
