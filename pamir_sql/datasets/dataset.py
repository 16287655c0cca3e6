"""A loan book in the order in which it is replayed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql import checks
from pamir_sql.datasets.book import read_book
from pamir_sql.datasets.fingerprint import fingerprint, loans_key
from pamir_sql.datasets.roles import Names, Roles
from pamir_sql.datasets.timeline import wall_clock
from pamir_sql.durations import Duration
from pamir_sql.tables.sources import source_name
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
    # Beyond the horizon: each loan's status in the export, and when it got there, even if repaid.
    final_status: pl.Series | None = None
    outcome_time: pl.Series | None = None
    # How a file or frame was read, and what each spelling of its target was taken to mean.
    roles: Roles | None = None
    file_options: FileOptions | None = None
    statuses: Mapping[str, int] = field(default_factory=dict)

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
        drop: Names = (),
        horizon: str | timedelta | Duration | None = None,
        outcome_time: str | None = None,
        as_of: str | date | None = None,
        features: Names | None = None,
        trust: Names = (),
        attributes: Names = (),
        exposure: str | None = None,
        loss: str | None = None,
        date_format: str | None = None,
        text: Names = (),
        missing: Names = (),
    ) -> Self:
        """A book from a polars, pandas or Arrow frame.

        `target` holds 0/1 or booleans, or else `positive` names its values that mean default. With
        `negative` too, rows that are neither are left out. Rows are sorted stably by `time`.
        `horizon` with `outcome_time` makes the label "defaulted within the horizon", and every
        other loan a 0; `horizon` alone says that the labels already mean that.
        `as_of` is the day of the export, by which loans mature; the default is the last loan's.
        `features` are the only columns that a model sees. Without it, they are all but `id`,
        `loss`, dates and those in `drop`. A fit refuses a feature that seems to have been recorded
        after the loan was made, unless it is in `trust`.
        `attributes` and the amounts lent (`exposure`) and lost (`loss`) are stored with the loans.
        The last three options are those of `from_file`.
        """
        checks.text("a dataset's name", name)
        roles = Roles(
            target=target,
            positive=positive,
            negative=negative,
            time=time,
            id=id,
            horizon=horizon,
            outcome_time=outcome_time,
            as_of=as_of,
            features=features,
            drop=drop,
            trust=trust,
            attributes=attributes,
            exposure=exposure,
            loss=loss,
        )
        options = FileOptions(date_format=date_format, text=text, missing=missing)
        return cls(name, **read_book(df, roles, options).parts)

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
        drop: Names = (),
        horizon: str | timedelta | Duration | None = None,
        outcome_time: str | None = None,
        as_of: str | date | None = None,
        features: Names | None = None,
        trust: Names = (),
        attributes: Names = (),
        exposure: str | None = None,
        loss: str | None = None,
        **file_options: Any,
    ) -> Self:
        """A book from a CSV, TSV, Parquet or Excel file, named after it by default.

        The columns' roles are as in `from_frame`. The rest is needed only where the file does not
        show it: its `encoding` (UTF-8), `separator`, `decimal` mark, `date_format` (such as
        "%d/%m/%Y") and `sheet` (a name, or a number from 1); columns to keep as `text`; and more
        values that mean `missing`.
        """
        name = source_name(path) if name is None else name
        checks.text("a dataset's name", name)
        roles = Roles(
            target=target,
            positive=positive,
            negative=negative,
            time=time,
            id=id,
            horizon=horizon,
            outcome_time=outcome_time,
            as_of=as_of,
            features=features,
            drop=drop,
            trust=trust,
            attributes=attributes,
            exposure=exposure,
            loss=loss,
        )
        options = FileOptions.checked("Dataset.from_file", file_options)
        return cls(name, **read_book(path, roles, options).parts)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of what a model sees and is judged on. Runs are comparable where it is equal."""
        return fingerprint(self.X, self.y, self.time, self.id, self.horizon)

    @cached_property
    def loans_key(self) -> str:
        """The fingerprint, extended by default dates, attributes, amounts and `as_of`, if any."""
        facts = [self.default_time, self.exposure, self.loss]
        return loans_key(self.fingerprint, self.as_of, self.attributes, facts)

    @cached_property
    def wall_time(self) -> pl.Series | None:
        """`time` as the book's own clocks showed it, on which all durations are counted."""
        return None if self.time is None else wall_clock(self.time)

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
        parts = {each.name: getattr(self, each.name) for each in fields(self)}
        per_loan = pl.DataFrame | pl.Series | np.ndarray
        cut: dict[str, Any] = {
            name: part[:n] for name, part in parts.items() if isinstance(part, per_loan)
        }
        return replace(self, **cut)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        facts = [f"{len(self):,} rows", f"{self.y.sum():,} defaults", f"{self.X.width} features"]
        if self.horizon:
            facts.append(f"horizon {self.horizon}")
        if self.kind == "demo":
            facts.append("synthetic")
        return f"<Dataset {self.name!r}: {', '.join(facts)}>"
