"""How a message names an option: `horizon='12mo'` in Python, `--horizon 12mo` in a shell."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Speller = Callable[[str, object], str]


def _as_keyword(name: str, value: object) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


# Not a context variable: messages are also made on other threads.
_spellers: list[Speller] = [_as_keyword]


def option(name: str, value: object = None) -> str:
    """The option `name`, with `value` if there is one, as this user would type it."""
    return _spellers[-1](name, value)


@contextmanager
def spelled_by(speller: Speller) -> Iterator[None]:
    _spellers.append(speller)
    try:
        yield
    finally:
        _spellers.pop()
