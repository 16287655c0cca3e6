"""The unit in which facts are appended."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Record:
    """One run of `sql/queries/append/<kind>.sql`, which sees `rows` as `incoming`.

    Besides `params`, it may name `$run_id`, and `$evaluation` for that of the run's `dataset`.
    """

    kind: str
    params: dict[str, Any]
    rows: pl.DataFrame | None = None


def one_row(facts: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({name: [value] for name, value in facts.items()})
