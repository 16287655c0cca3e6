"""Matching the names that users type to the names that exist."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


def plain_name(name: str) -> str:
    """`name` without what people vary freely: letter case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", name.casefold())


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question that offers the nearest of `known`, or nothing if none is near."""
    by_plain_name = {plain_name(candidate): candidate for candidate in known}
    near = get_close_matches(plain_name(name), by_plain_name, n=1)
    return f" Did you mean {by_plain_name[near[0]]!r}?" if near else ""
