"""A hash of a model's own code and parameters, the same from one process to the next.

What a model imports counts by name only, and what it writes to, such as a counter or a cache, is
state and not a parameter. Resuming repeats a refit to catch what this cannot see.
"""

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "put", "setdefault", "update"}
_PLAIN = str | bytes | int | float | complex | range | PurePath | np.generic | None


def fingerprint(model: Any) -> str:
    description = _Describer({getattr(model, "__module__", None)}).value(model)
    return hashlib.sha256(repr(description).encode()).hexdigest()[:16]


@contextmanager
def fingerprinted(model: Any) -> Iterator[str]:
    """Give the fingerprint, and keep it through what the model does to itself in the block."""
    yield fingerprint(model)


@dataclass
class _Describer:
    own_modules: set[str | None]
    open_ids: set[int] = field(default_factory=set)

    def value(self, thing: Any) -> object:
        if isinstance(thing, _PLAIN):
            return thing
        if id(thing) in self.open_ids:
            return "itself"
        self.open_ids.add(id(thing))
        try:
            return self._compound(thing)
        except Exception:  # Users' objects answer in their own ways; that must not stop a run.
            return type(thing).__qualname__
        finally:
            self.open_ids.remove(id(thing))

    def _compound(self, thing: Any) -> object:
        match thing:
            case Mapping():
                return sorted(repr(self.value(item)) for item in thing.items())
            case set() | frozenset():
                return sorted(repr(self.value(item)) for item in thing)
            case list() | tuple():
                return [self.value(item) for item in thing]
            case np.ndarray():
                return self.value(thing.tolist())
            case ModuleType():
                return thing.__name__
            case CodeType():
                return thing.co_code, thing.co_names, self.value(thing.co_consts)
            case partial():
                return self.value((thing.func, thing.args, thing.keywords))
            case MethodType():
                return self.value((thing.__func__, thing.__self__))
            case FunctionType() if self._is_own(thing):
                return self._function(thing)
            case type() if self._is_own(thing):
                return thing.__name__, self.value((thing.__bases__, _members(thing)))
            case FunctionType() | BuiltinFunctionType() | type():
                return thing.__qualname__
        return self.value(type(thing)), self.value(self._parameters(thing))

    def _is_own(self, definition: Any) -> bool:
        file = getattr(sys.modules.get(definition.__module__), "__file__", None) or ""
        is_library = file.startswith(_LIBRARIES) or definition.__module__ == "builtins"
        return definition.__module__ in self.own_modules or not is_library

    def _function(self, function: FunctionType) -> object:
        code = function.__code__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used = {name: cell.cell_contents for name, cell in cells if cell != CellType()}
        for name in _globals_read(code) & function.__globals__.keys():
            thing = function.__globals__[name]
            imported = isinstance(thing, FunctionType | type) and (
                thing.__module__ != function.__module__
            )
            used[name] = thing.__qualname__ if imported else thing
        for name in _written(code):
            used.pop(name, None)
        return self.value((code, function.__defaults__, function.__kwdefaults__, used))

    def _parameters(self, instance: Any) -> Mapping[str, Any]:
        if hasattr(type(instance), "get_params"):
            with suppress(TypeError):
                return dict(instance.get_params(deep=False))
        if not self._is_own(type(instance)):
            return {"name": getattr(instance, "__name__", None)}
        state = {
            name
            for method_name, method in _members(type(instance)).items()
            if isinstance(method, FunctionType) and method_name != "__init__"
            for name in _written(method.__code__)
        }
        attributes = getattr(instance, "__dict__", {})
        return {name: thing for name, thing in attributes.items() if name not in state}


def _members(cls: type) -> dict[str, Any]:
    return {
        name: getattr(member, "__func__", member)
        for name, member in vars(cls).items()
        if not name.startswith(("__", "_abc")) or name in {"__init__", "__call__"}
    }


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _globals_read(code: CodeType) -> set[str]:
    return {step.argval for step in _instructions(code) if step.opname == "LOAD_GLOBAL"}


def _written(code: CodeType) -> set[str]:
    """The names in `name = ...`, `name.append(...)`, `name[key] = ...` and `name[key] += ...`."""
    steps = list(_instructions(code))
    return {
        step.argval
        for step, second, third in zip(steps, steps[1:], [*steps[2:], steps[-1]], strict=False)
        if step.opname in {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"}
        or (
            step.opname in {"LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR"}
            and (
                (second.opname in {"LOAD_ATTR", "LOAD_METHOD"} and second.argval in _MUTATORS)
                or third.opname == "STORE_SUBSCR"
                or (third.opname, third.arg) == ("COPY", 2)
            )
        )
    }
