"""The values that a function takes from around it."""

from contextlib import suppress
from types import FunctionType
from typing import Any

# `inspect.getclosurevars` misses the globals of inner functions and comprehensions.
from cloudpickle.cloudpickle import _extract_code_globals


def variables_of(function: FunctionType) -> dict[str, Any]:
    return globals_of(function) | closure_of(function)


def globals_of(function: FunctionType) -> dict[str, Any]:
    names = _extract_code_globals(function.__code__)
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def closure_of(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            values[name] = cell.cell_contents
    return values
