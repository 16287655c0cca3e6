"""How the report writes numbers, in the page and in the workbook."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

DASH = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"


def fixed(value: float | None, digits: int = 3) -> str:
    return DASH if value is None else f"{value:z,.{digits}f}".replace("-", _MINUS)


def gap(value: float) -> str:
    """The size of a difference, in a sentence."""
    return "less than 0.001" if 0 < abs(value) < 0.0005 else fixed(abs(value))


def signed(value: float | None, digits: int = 3) -> str:
    is_positive = value is not None and round(value, digits) > 0
    return f"+{fixed(value, digits)}" if is_positive else fixed(value, digits)


def count(value: float | None) -> str:
    return fixed(value, 0)


def percent(value: float | None) -> str:
    if value is None:
        return DASH
    return "< 0.01%" if 0 < value < 0.00005 else f"{value:.2%}"


def p_value(value: float, sign: str = "") -> str:
    """`sign` comes before a value that is given in full, as in "p = 0.03"."""
    return "< 0.001" if value < 0.001 else f"{sign} {value:.3f}".strip()


def day(value: date) -> str:
    return f"{value.day} {value:%B %Y}"


def _score(value: float) -> str:
    """A score may be of any size."""
    return count(value) if abs(value) >= 1000 else f"{value:.4g}".replace("-", _MINUS)


@dataclass(frozen=True)
class Style:
    """A kind of value: as text for the page, and as a number format for the workbook."""

    text: Callable[[Any], str]
    number_format: str = "General"
    is_number: bool = True


TEXT = Style(str, is_number=False)
DAY = Style(day, "d mmmm yyyy", is_number=False)
MONTH = Style("{:%b %Y}".format, "mmm yyyy", is_number=False)
COUNT = Style(count, "#,##0")
SIGNED_COUNT = Style(partial(signed, digits=0), "+#,##0;-#,##0;0")
FIGURE = Style(fixed, "0.000")
FINE_FIGURE = Style(partial(fixed, digits=4), "0.0000")
ROUGH_FIGURE = Style(partial(fixed, digits=1), "0.0")
LEAD = Style(signed, "+0.000;-0.000;0.000")
FINE_LEAD = Style(partial(signed, digits=4), "+0.0000;-0.0000;0.0000")
RATE = Style(percent, "0.00%")
SHARE = Style("{:.0%}".format, "0%")
RATIO = Style("{:.2f}\N{MULTIPLICATION SIGN}".format, '0.00"\N{MULTIPLICATION SIGN}"')
P_VALUE = Style(p_value, '[<0.001]"< 0.001";0.000')
SCORE = Style(_score)
