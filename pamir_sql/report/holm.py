"""Why an undecided verdict may stand beside an interval that leaves out zero."""

from pamir_sql.report.document import Row, in_a_row
from pamir_sql.report.numbers import p_value


def is_undecided_by_holm(row: Row) -> bool:
    return bool(row["verdict"] == "undecided" and row["ci_low"] * row["ci_high"] > 0)


def holm_note(comparisons: dict[str, Row], family: str) -> str:
    """Nothing, unless one of the named `comparisons` is such a case."""
    cases = [
        f"{name} (p {p_value(row['p_value'], '=')} by itself)"
        for name, row in comparisons.items()
        if is_undecided_by_holm(row)
    ]
    if not cases:
        return ""
    return (
        f"The interval leaves out zero for {in_a_row(cases)}, yet the verdict is undecided: an "
        f"interval is for one test alone, and among {family} a gap of that size can come by chance."
    )
