"""Following a book and its scores through time."""

from datetime import timedelta
from typing import Unpack

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History
from pamir_sql.api.selection import Selecting, Selection
from pamir_sql.durations import Duration


class Watching(History):
    def stability(
        self,
        run: str,
        *,
        window: int | str | timedelta,
        alpha: float = 0.05,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """AUC, default rate and the scores' PSI, a row per dataset and window.

        `window` is a number of positions, or a duration such as "3mo".
        """
        by_time = isinstance(window, str | timedelta)
        return self.figures(
            "validation/stability_by_time" if by_time else "validation/stability_by_position",
            Selection.checked("stability", selection),
            run=run,
            size=_calendar_window(window) if by_time else checks.whole("window", window),
            alpha=checks.fraction("alpha", alpha),
        )


def _calendar_window(window: object) -> str:
    duration = Duration.of_book(window, "window")
    if bool(duration.months) == bool(duration.days or duration.microseconds):
        raise ValueError(
            f"window must be longer than 0, in whole months or days and hours; got {window!r}"
        )
    return str(duration)
