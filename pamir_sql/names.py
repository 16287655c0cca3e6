"""Matching the names that users type to the names that exist."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def plain_name(name: str) -> str:
    """`name` without what people vary freely: letter case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", name).casefold())


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question that offers the nearest of `known`, or nothing if none is near."""
    by_plain_name = {plain_name(candidate): candidate for candidate in known}
    near = get_close_matches(plain_name(name), by_plain_name, n=1)
    return f" Did you mean {by_plain_name[near[0]]!r}?" if near else ""


def listing(items: Iterable[str], limit: int = 12) -> str:
    """The first few of `items`, and how many more there are."""
    everything = list(items)
    more = f" and {len(everything) - limit:,} more" if len(everything) > limit else ""
    return ", ".join(everything[:limit]) + more


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def as_names(value: str | Iterable[str] | None) -> tuple[str, ...]:
    """An option that takes one name or several."""
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (str(value),)
    return tuple(map(str, value))


def no_such_column(name: str, columns: Sequence[str], source: str) -> ValueError:
    named = [column for column in columns if column]
    hint = suggestion(name, named) or f" Its columns are {listing(map(repr, named))}."
    return ValueError(f"{source} has no column {name!r}.{hint}")


def resolve(name: str, columns: Sequence[str], source: str) -> str:
    """The one of `columns` that a user means by `name`."""
    if name in columns:
        return name
    matches = [column for column in columns if plain_name(column) == plain_name(name)]
    if not matches:
        raise no_such_column(name, columns, source)
    if len(matches) > 1:
        choices = " or ".join(map(repr, matches))
        raise ValueError(f"{source}: {name!r} could be {choices}. Write it exactly.")
    return matches[0]
