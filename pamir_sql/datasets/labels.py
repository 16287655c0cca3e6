"""From a status column to what became of each loan."""

from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from pamir_sql.datasets.roles import Roles
from pamir_sql.names import as_names, counted, listing, suggestion
from pamir_sql.spelling import option
from pamir_sql.tables.cells import as_text
from pamir_sql.tables.table import NO_VALUE, Table

REPAID, DEFAULT, NEITHER = 0, 1, 2
_MOST_VALUES = 10_000


def status_key(value: str) -> str | float:
    """The same for "1", "1.0" and "True", and for any letter case."""
    text = " ".join(value.split()).casefold()
    with suppress(ValueError):
        return float({"true": "1", "false": "0"}.get(text, text).replace(",0", ".0"))
    return text


def _digits(value: str) -> str:
    return "".join(filter(str.isdigit, value))


def read_statuses(table: Table, roles: Roles, notes: list[str]) -> tuple[pl.Series, dict[str, int]]:
    """`DEFAULT`, `REPAID` or `NEITHER` for each row, and for each spelling that the target holds.

    A row with no label gets null.
    """
    cells = table[str(roles.target)]
    cells = cells if cells.dtype.is_numeric() or cells.dtype == pl.Boolean else as_text(cells)
    where = f"{table.source}: column {cells.name!r}"
    tally = cells.drop_nulls().alias("value").value_counts().sort("count", "value", descending=True)
    if len(tally) > _MOST_VALUES:
        raise ValueError(f"{where} has {len(tally):,} different values, so it is not the label.")
    stated = {DEFAULT: as_names(roles.positive), REPAID: as_names(roles.negative)}
    absent = {*NO_VALUE, *table.options.missing} - {*stated[DEFAULT], *stated[REPAID]}
    spellings = [(text or "").strip() for text in as_text(tally["value"])]
    counts: dict[str, int] = {}
    for spelling, count in zip(spellings, tally["count"], strict=True):
        if spelling not in absent:
            counts[spelling] = counts.get(spelling, 0) + count
    if not counts:
        raise ValueError(
            f"{where} holds no labels. Name the column that does in {option('target')}."
        )

    if stated[DEFAULT]:
        meaning = _stated_meaning(counts, stated, where, roles.outcome_time is not None, notes)
    else:
        meaning = _plain_meaning(counts, table, cells)
    codes = pl.Series([meaning.get(spelling) for spelling in spellings], dtype=pl.Int8)
    status = cells.replace_strict(tally["value"], codes, default=None, return_dtype=pl.Int8)
    if status.has_nulls():
        notes.append(f"Left out {counted(status.null_count(), 'row')} with no {cells.name!r}.")
    return status, meaning


def _described(values: Iterable[str], counts: dict[str, int]) -> str:
    return listing(f"{value!r} ({counts[value]:,})" for value in values)


def _plain_meaning(counts: dict[str, int], table: Table, cells: pl.Series) -> dict[str, int]:
    others = [value for value in counts if status_key(value) not in (0, 1)]
    if others:
        text = as_text(cells).str.strip_chars()
        table.refuse(
            text,
            text.is_in(others),
            "is not 0, 1 or a boolean",
            f"The values are {_described(counts, counts)}. Name those that mean default in "
            f"{option('positive')}, and those that mean repaid in {option('negative')}.",
        )
    return {value: DEFAULT if status_key(value) == 1 else REPAID for value in counts}


def _stated_meaning(
    counts: dict[str, int],
    stated: dict[int, tuple[str, ...]],
    where: str,
    windowed: bool,
    notes: list[str],
) -> dict[str, int]:
    by_key = {status_key(value): code for code, values in stated.items() for value in values}
    if both := [value for value in stated[DEFAULT] if by_key[status_key(value)] != DEFAULT]:
        raise ValueError(
            f"{both[0]!r} is in both {option('positive')} and {option('negative')}. Keep it in one."
        )
    meaning = {value: by_key.get(status_key(value), NEITHER) for value in counts}
    others = [value for value, code in meaning.items() if code == NEITHER]
    present = {status_key(value) for value in counts}
    for code, values in stated.items():
        lacking = [value for value in values if status_key(value) not in present]
        for value in lacking:
            # "Late 120" is no misspelling of "Late 10".
            hint = suggestion(value, (each for each in others if _digits(each) == _digits(value)))
            if hint or code not in meaning.values():
                hint = hint or f" Its values are {_described(counts, counts)}."
                raise ValueError(f"{where} never holds {value!r}.{hint}")
        if lacking:
            notes.append(f"{where} never holds {listing(map(repr, lacking))}.")

    if not stated[REPAID] and len({status_key(value) for value in others}) <= 1:
        return meaning | dict.fromkeys(others, REPAID)
    if not stated[REPAID] and not windowed:
        raise ValueError(
            f"{where} has more than one value that is not in {option('positive')}: "
            f"{_described(others, counts)}. Name those that mean repaid in "
            f"{option('negative')}, and the rest are left out."
        )
    if others:
        rows = counted(sum(counts[value] for value in others), "row")
        notes.append(
            f"Counted {rows} as no default within the horizon: {_described(others, counts)}."
            if windowed
            else f"Left out {rows}, neither default nor repaid: {_described(others, counts)}."
        )
    return meaning
