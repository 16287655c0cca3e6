"""Other settings of a stored run, from its stored scores."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History


class Replaying(History):
    def replay(
        self,
        run: str,
        *,
        lag: int | Iterable[int] | None = None,
        k_refit: int | Iterable[int] | None = None,
        mode: str | Iterable[str] | None = None,
    ) -> pl.DataFrame:
        """The results that `run` would have had at other settings, from its stored scores.

        Each option takes a list too, for a grid. No model is called.
        """
        return self.query(
            "history/replay",
            run=run,
            lags=_each("lag", lag, lambda value: checks.whole("lag", value, least=0)),
            k_refits=_each("k_refit", k_refit, lambda value: checks.whole("k_refit", value)),
            modes=_each("mode", mode, lambda value: checks.one_of("mode", value, checks.MODES)),
        )


def _each(option: str, values: Any, check: Any) -> list[Any] | None:
    if values is None:
        return None
    listed = [values] if isinstance(values, str) or not isinstance(values, Iterable) else [*values]
    if not listed:
        raise ValueError(f"{option} must not be an empty list")
    return [check(value) for value in listed]
