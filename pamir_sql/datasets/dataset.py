"""A loan book in the order in which it is replayed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql.datasets.fingerprint import fingerprint
from pamir_sql.durations import Duration


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features and labels, a row per loan, in order of arrival.

    `X` holds numbers, booleans and text, with null for what is missing. `y` is 1 for a default.
    `time` is sorted. `horizon` is the performance window that the labels refer to.
    Build one with `load_dataset`, `demo_book`, `from_frame` or `from_file`.
    """

    name: str
    X: pl.DataFrame
    y: NDArray[np.int8]
    time: pl.Series | None = None
    id: pl.Series | None = None
    horizon: Duration | None = None
    kind: Literal["benchmark", "demo", "own"] = "own"

    def __post_init__(self) -> None:
        # A copy, so that a slice's `.base` does not lead to the labels that were cut off.
        labels = np.array(self.y, dtype=np.int8)
        labels.flags.writeable = False
        object.__setattr__(self, "y", labels)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    @classmethod
    def from_frame(cls, df: Any, *, target: str, name: str, time: Any = None, id: Any = None) -> Self:
        frame = df if isinstance(df, pl.DataFrame) else pl.from_pandas(df)
        frame = frame.sort(time, maintain_order=True) if time else frame
        return cls(
            name,
            frame.drop(c for c in (target, time, id) if c),
            frame[target].to_numpy(),
            frame[time].cast(pl.Datetime("us")) if time else None,
            frame[id].cast(pl.String) if id else None,
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all but the name. Results are comparable only where it is equal."""
        return fingerprint(self.X, self.y, self.time, self.id, self.horizon)

    def head(self, n: int) -> Self:
        """The first `n` loans."""
        check_count(n, "n")
        if n >= len(self):
            return self
        time, ids = (None if column is None else column.head(n) for column in (self.time, self.id))
        return replace(self, X=self.X.head(n), y=self.y[:n], time=time, id=ids)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        facts = [f"{len(self):,} rows", f"{self.y.sum():,} defaults", f"{self.X.width} features"]
        if self.horizon:
            facts.append(f"horizon {self.horizon}")
        if self.kind == "demo":
            facts.append("synthetic")
        return f"<Dataset {self.name!r}: {', '.join(facts)}>"


def check_count(value: object, option: str, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{option} must be a whole number, at least {least}; got {value!r}")
