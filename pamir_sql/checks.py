"""Checks of option values, whose errors name the option and what it allows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

from pamir_sql.names import suggestion

MODES = ("refresh", "arrival")
_LARGEST = 2**60


def whole(option: str, value: object, least: int = 1, most: int = _LARGEST) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{option} must be a whole number of at least {least}; got {value!r}")
    if int(value) > most:
        raise ValueError(f"{option} must be at most {most:,}; got {value!r}")
    return int(value)


def fraction(option: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{option} must be a number above 0 and below 1; got {value!r}")
    return float(value)


def correlation(value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(f"correlation must be at least 0 and below 1, such as 0.04; got {value!r}")
    return float(value)


def one_of(option: str, value: object, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{option} must be one of {', '.join(map(repr, allowed))}; got {value!r}")
    return value


def flag(option: str, value: object) -> bool:
    if value not in (True, False):
        raise ValueError(f"{option} must be True or False; got {value!r}")
    return bool(value)


def text(option: str, value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{option} must be text that is not empty; got {value!r}")
    return value


def known_options(function: str, given: Iterable[str], known: Sequence[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise TypeError(
            f"{function}() has no option {unknown[0]!r}.{suggestion(unknown[0], known)}"
        )


def tags(value: object) -> dict[str, Any] | None:
    if value is None:
        return None
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        with suppress(TypeError, ValueError):
            return dict(json.loads(json.dumps(dict(value), allow_nan=False)))
    raise ValueError(f"tags must be a dict from names to text, numbers or booleans; got {value!r}")
