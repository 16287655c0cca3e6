"""What every reader takes and gives: a request, and columns that know where their rows stood."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any, Self

import polars as pl

from pamir_sql import checks
from pamir_sql.names import as_names, counted, listing, resolve
from pamir_sql.spelling import option

# "None" is missing among numbers, but in a text column it is a level, as in "collateral: None".
NO_TEXT = ("", "NA", "N/A", "n/a", "NULL", "null", "nan", "NaN", "#N/A", "<NA>", "NaT", "\\N")
NO_VALUE = (*NO_TEXT, "None")

# The day that each program counts its dates from.
DAY_ZERO = {"sas": datetime(1960, 1, 1), "excel": datetime(1899, 12, 30)}
_UNNAMED = "unnamed column "


@dataclass(frozen=True)
class FileOptions:
    """How to read a file; see `Dataset.from_file`."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | int | None = None
    text: str | Iterable[str] = ()
    missing: str | Iterable[str] = ()
    columns: str | Iterable[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", as_names(self.columns))
        object.__setattr__(self, "text", as_names(self.text))
        object.__setattr__(self, "missing", as_names(self.missing))
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (
            len(self.separator.encode()) != 1 or self.separator in '"\r\n'
        ):
            raise ValueError(
                f"separator must be one ASCII character such as ';', or 'tab'; "
                f"got {self.separator!r}"
            )
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ','; got {self.decimal!r}")
        if self.date_format not in (None, *DAY_ZERO) and "%" not in str(self.date_format):
            raise ValueError(
                f"date_format must be like '%d/%m/%Y', or 'sas' or 'excel' for day numbers; "
                f"got {self.date_format!r}"
            )
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"encoding must be a name such as 'cp1252' or 'utf-16'; got {self.encoding!r}"
            ) from None

    @classmethod
    def checked(cls, function: str, options: Mapping[str, Any], also: Iterable[str] = ()) -> Self:
        """The options that were passed to `function`, which `also` takes some others."""
        known = [each.name for each in fields(cls)]
        checks.known_options(function, options, [*known, *also])
        return cls(**options)

    @property
    def assumed_decimal(self) -> str | None:
        """Only between commas can 1.234 be taken for a decimal without further evidence."""
        return "." if self.separator == "," else None


@dataclass(frozen=True)
class Request:
    """Which columns a caller needs, under the names that the user typed."""

    wanted: Sequence[str]  # must exist; the first one marks the header row
    others: bool = True  # whether to read the remaining columns as well
    drop: Sequence[str] = ()
    verbatim: Sequence[str] = ()  # not to be parsed as numbers, such as ids
    options: FileOptions = field(default_factory=FileOptions)

    def choose(self, names: Sequence[str], source: str) -> list[str]:
        """The columns to read, of a source's `names`."""
        wanted = {resolve(name, names, source) for name in self.wanted}
        dropped = {resolve(name, names, source) for name in self.drop}
        chosen = [name for name in names if name in wanted or (self.others and name not in dropped)]
        for name in chosen:
            if name == "*" or (name.startswith("^") and name.endswith("$")):
                raise ValueError(
                    f"{source}: Polars takes the column name {name!r} for a pattern. "
                    f"Rename the column, or name it in {option('drop')}."
                )
        return chosen


@dataclass(frozen=True)
class Table:
    """The columns that were read from a file or frame, seen at some of its `rows`."""

    source: str
    names: Sequence[str]  # all of the source's, read or not
    columns: dict[str, pl.Series]
    options: FileOptions
    place: Callable[[int], str]  # from a row's position to "line 12"
    untyped: frozenset[str] = frozenset()  # text that may stand for numbers or booleans
    rows: pl.Series | None = None
    # The columns that came as categories, each with its levels in order if it was ordered.
    # Categories of numbers stay numbers, and their levels are what a cast to text gives.
    categories: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    # `parse_times` notes here the format of each column that it reads, in every view of the table.
    # A format that is put here before, from an earlier export, settles the order of day and month.
    date_formats: dict[str, str] = field(default_factory=dict)

    def resolve(self, name: str) -> str:
        return resolve(name, self.names, self.source)

    def at(self, rows: pl.Series) -> Self:
        """The table at `rows` of this one. No column is touched until it is asked for."""
        return replace(self, rows=rows if self.rows is None else self.rows.gather(rows))

    def __getitem__(self, name: str) -> pl.Series:
        column = self.columns[self.resolve(name)]
        return column if self.rows is None else column.rechunk().gather(self.rows)

    def pop(self, name: str) -> pl.Series:
        """Hand a column over, so that the whole table is never in memory twice."""
        column = self[name]
        del self.columns[name]
        return column

    def places(self, chosen: pl.Series) -> pl.DataFrame:
        """Each `chosen` row's `position` here and `row` in the source, in the source's order."""
        positions = chosen.arg_true()
        rows = positions if self.rows is None else self.rows.gather(positions)
        return pl.DataFrame({"position": positions, "row": rows}).sort("row")

    def refuse(self, cells: pl.Series, bad: pl.Series, problem: str, way_out: str) -> None:
        """Raise a `ValueError` about the first of `cells` that is `bad`, if any is."""
        if not bad.any():
            return
        places = self.places(bad)
        position, row = places.row(0)
        value = cells[position]
        found = "" if value is None else f" holds {str(value)[:60]!r}, which"
        more = f" ({counted(len(places), 'such row')})" if len(places) > 1 else ""
        raise ValueError(
            f"{self.source}, {self.place(row)}: column {cells.name!r}{found} {problem}{more}. "
            f"{way_out}"
        )

    def tidy(self, cells: pl.Series, missing: Sequence[str] = NO_VALUE) -> pl.Series:
        """Text without the spaces around it, and null for each way to write "missing"."""
        text = cells.cast(pl.String).str.strip_chars()
        is_missing = text.is_in([*missing, *self.options.missing]).fill_null(False)
        return text.set(is_missing, None) if is_missing.any() else text


def column_names(header: Iterable[object], source: str) -> list[str]:
    """A header's cells as names, trimmed and all different."""
    names = [" ".join(str(cell).split()) for cell in header]
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise ValueError(
            f"{source} has more than one column named {listing(map(repr, repeated))}. "
            "Rename or remove the repeats."
        )
    return [name or f"{_UNNAMED}{i}" for i, name in enumerate(names, start=1)]


def is_unnamed(name: str) -> bool:
    """True also of the names that pandas gives to an index that it saved."""
    return name.startswith((_UNNAMED, "Unnamed: ", "__index_level_"))


def probe(cells: pl.Series, n: int = 100) -> list[str]:
    """Some values of a column, from its start and from all over, to tell what it holds."""
    present = cells.drop_nulls()
    spread = present.slice(n).gather_every(max(1, len(present) // n))
    return [*present.head(n), *spread]
