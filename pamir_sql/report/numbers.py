"""How the report writes numbers. One that is undefined is a dash."""

_DASH = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"


def fixed(value: float | None, digits: int = 3) -> str:
    return _DASH if value is None else f"{value:z.{digits}f}".replace("-", _MINUS)


def gap(value: float) -> str:
    """The size of a difference of AUCs, in a sentence."""
    return "less than 0.001" if 0 < abs(value) < 0.0005 else fixed(abs(value))


def signed(value: float | None, digits: int = 3) -> str:
    return "+" * (value is not None and round(value, digits) > 0) + fixed(value, digits)


def count(value: int | None) -> str:
    return _DASH if value is None else f"{value:,}"


def counted(value: int, noun: str) -> str:
    return f"{count(value)} {noun}{'s' * (value != 1)}"


def percent(value: float | None) -> str:
    return _DASH if value is None else f"{value:.2%}"


def p_value(value: float | None, sign: str = "") -> str:
    """`sign` comes before a value that is given in full, as in "p = 0.03"."""
    if value is None:
        return _DASH
    return "< 0.001" if value < 0.001 else f"{sign} {value:.3f}".strip()


def along(value: float, low: float, high: float) -> str:
    """Where `value` lies between `low` and `high`, as a CSS length."""
    return f"{(value - low) / (high - low):.2%}" if high > low else "50%"


FILTERS = {f.__name__: f for f in (fixed, gap, signed, count, counted, percent, p_value, along)}
