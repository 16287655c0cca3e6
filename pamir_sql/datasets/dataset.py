"""A loan book in the order in which it is replayed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql import checks
from pamir_sql.datasets.book import Roles, read_book
from pamir_sql.datasets.fingerprint import fingerprint
from pamir_sql.durations import Duration
from pamir_sql.names import as_names
from pamir_sql.tables.table import FileOptions


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features and labels, a row per loan, in order of arrival.

    `X` holds numbers, booleans and text, with null for what is missing. `y` is 1 for a default.
    `time` is sorted. `horizon` is the performance window that the labels refer to.
    `default_time` dates every default, also one after the horizon, on the book's wall clock.
    `attributes` (Float64 or text), `exposure` and `loss` are stored with the loans.
    `categories` names the features that came as categories, with their order if they had one.
    Build one with `load_dataset`, `demo_book`, `from_frame` or `from_file`.
    """

    name: str
    X: pl.DataFrame
    y: NDArray[np.int8]
    time: pl.Series | None = None
    id: pl.Series | None = None
    horizon: Duration | None = None
    kind: Literal["benchmark", "demo", "own"] = "own"
    as_of: date | None = None
    default_time: pl.Series | None = None
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    exposure: pl.Series | None = None
    loss: pl.Series | None = None
    categories: Mapping[str, tuple[str, ...] | None] = field(default_factory=dict)
    trusted: tuple[str, ...] = ()
    n_left_out: int = 0

    def __post_init__(self) -> None:
        # A copy, so that a slice's `.base` does not lead to the labels that were cut off.
        labels = np.array(self.y, dtype=np.int8)
        labels.flags.writeable = False
        object.__setattr__(self, "y", labels)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    @classmethod
    def from_frame(
        cls,
        df: Any,
        *,
        target: str,
        name: str,
        positive: Any = None,
        negative: Any = None,
        time: str | None = None,
        id: str | None = None,
        drop: str | Iterable[str] = (),
        horizon: str | timedelta | Duration | None = None,
        outcome_time: str | None = None,
        date_format: str | None = None,
        text: str | Iterable[str] = (),
        missing: str | Iterable[str] = (),
    ) -> Self:
        """A book from a polars, pandas or Arrow frame.

        `target` holds 0/1 or booleans, or else `positive` names its values that mean default. With
        `negative` too, rows that are neither are left out. Rows are sorted stably by `time`.
        `horizon` with `outcome_time` makes the label "defaulted within the horizon", and every
        other loan a 0; `horizon` alone says that the labels already mean that.
        All other columns are features, except `id`, those in `drop`, and dates.
        The last three options are those of `from_file`.
        """
        checks.text("a dataset's name", name)
        roles = Roles(target, positive, negative, time, id, horizon, outcome_time)
        options = FileOptions(date_format=date_format, text=text, missing=missing)
        return cls(name, **read_book(df, roles, options, drop=as_names(drop)).parts)

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        target: str,
        name: str | None = None,
        positive: Any = None,
        negative: Any = None,
        time: str | None = None,
        id: str | None = None,
        drop: str | Iterable[str] = (),
        horizon: str | timedelta | Duration | None = None,
        outcome_time: str | None = None,
        **file_options: Any,
    ) -> Self:
        """A book from a CSV, TSV, Parquet or Excel file, named after it by default.

        The columns' roles are as in `from_frame`. The rest is needed only where the file does not
        show it: its `encoding` (UTF-8), `separator`, `decimal` mark, `date_format` (such as
        "%d/%m/%Y") and `sheet` (a name, or a number from 1); columns to keep as `text`; and more
        values that mean `missing`.
        """
        name = Path(path).stem if name is None else name
        checks.text("a dataset's name", name)
        roles = Roles(target, positive, negative, time, id, horizon, outcome_time)
        options = FileOptions.checked("Dataset.from_file", file_options)
        return cls(name, **read_book(path, roles, options, drop=as_names(drop)).parts)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all but the name. Results are comparable only where it is equal."""
        return fingerprint(self.X, self.y, self.time, self.id, self.horizon)

    @cached_property
    def wall_time(self) -> pl.Series | None:
        """`time` as the book's own clocks showed it, on which all durations are counted."""
        return None if self.time is None else self.time.dt.replace_time_zone(None)

    @property
    def clock(self) -> datetime | None:
        """The book's "now": the end of the day `as_of`, else the time of its last loan."""
        if self.as_of is not None:
            return datetime.combine(self.as_of, datetime.max.time())
        return None if self.wall_time is None else self.wall_time[-1]

    def head(self, n: int) -> Self:
        """The first `n` loans."""
        checks.whole("n", n)
        if n >= len(self):
            return self
        per_loan = ("X", "y", "time", "id", "default_time", "attributes", "exposure", "loss")
        whole = {name: getattr(self, name) for name in per_loan}
        return replace(self, **{name: part[:n] for name, part in whole.items() if part is not None})

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        facts = [f"{len(self):,} rows", f"{self.y.sum():,} defaults", f"{self.X.width} features"]
        if self.horizon:
            facts.append(f"horizon {self.horizon}")
        if self.kind == "demo":
            facts.append("synthetic")
        return f"<Dataset {self.name!r}: {', '.join(facts)}>"
