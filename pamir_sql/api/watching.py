"""Following a book and its scores through time."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Unpack

import polars as pl

from pamir_sql import checks
from pamir_sql.api.history import History
from pamir_sql.api.selection import Period, Selecting, Selection, as_period
from pamir_sql.durations import Duration
from pamir_sql.spelling import option

_OLDEST_AGE = 1200


class Watching(History):
    def vintages(
        self,
        book: str,
        *,
        months: int | Iterable[int] = (3, 6, 12),
        window: str | timedelta = "3mo",
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """The default rate by window of origination and age, once all its loans are that old.

        `book` names a stored book, or else the dataset of the latest run that had one so named.
        """
        ages = months if isinstance(months, Iterable) and not isinstance(months, str) else [months]
        return self.figures(
            "watching/vintages",
            Selection.checked("vintages", selection),
            book=checks.text("book", book),
            months=[checks.whole("months", age, most=_OLDEST_AGE) for age in ages],
            size=_calendar_window(window),
        )

    def drift(
        self,
        run: str,
        *,
        window: str | timedelta = "1mo",
        reference: Period | None = None,
        bins: bool = False,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """The PSI of the score and of each attribute, over all scored loans, a row per window.

        Args:
            reference: The first and last day of the loans to compare with. The default is the
                development sample, or else the earliest windows.
            bins: Give the shares behind each PSI instead, a row per bin.
        """
        figures = self.figures(
            "watching/drift_bins" if checks.flag("bins", bins) else "watching/drift",
            Selection.checked("drift", selection),
            run=run,
            size=_calendar_window(window),
            reference=as_period(reference, "reference"),
        )
        _refuse_empty(reference, figures["psi"])
        return figures

    def monitor(
        self,
        run: str,
        *,
        window: str | timedelta = "3mo",
        reference: Period | None = None,
        limits: Mapping[str, Sequence[float]] | None = None,
        correlation: float | None = None,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """A light for drift, early defaults, Gini and calibration, a row per window and subject.

        Args:
            reference: The first and last day of the loans to compare with.
            limits: The sizes from which a check is amber and red, as in `{"gini": (0.03, 0.08)}`.
            correlation: An asset correlation, so that the calibration test allows for defaults
                that move together.
        """
        figures = self.figures(
            "watching/monitor",
            Selection.checked("monitor", selection),
            run=run,
            size=_calendar_window(window),
            reference=as_period(reference, "reference"),
            limits=_as_json(limits),
            correlation=checks.correlation(correlation),
        )
        _refuse_empty(reference, figures.filter(check="drift")["value"])
        return figures

    def stability(
        self,
        run: str,
        *,
        window: int | str | timedelta,
        reference: Period | None = None,
        alpha: float = 0.05,
        **selection: Unpack[Selecting],
    ) -> pl.DataFrame:
        """AUC, default rate and the scores' PSI, a row per dataset and window.

        `window` is a number of positions, or a duration such as "3mo". The PSI is that of `drift`,
        over all scored loans; the other figures are over the mature ones.
        """
        by_time = isinstance(window, str | timedelta)
        figures = self.figures(
            "validation/stability_by_time" if by_time else "validation/stability_by_position",
            Selection.checked("stability", selection),
            run=run,
            size=_calendar_window(window) if by_time else checks.whole("window", window),
            reference=as_period(reference, "reference"),
            alpha=checks.fraction("alpha", alpha),
        )
        _refuse_empty(reference, figures["psi"])
        return figures


def _calendar_window(window: object) -> str:
    duration = Duration.of_book(window, "window")
    if bool(duration.months) == bool(duration.days or duration.microseconds):
        raise ValueError(
            f"window must be longer than 0, in whole months or days and hours; got {window!r}"
        )
    return str(duration)


def _refuse_empty(reference: Period | None, psi: pl.Series) -> None:
    """A mistyped year must not pass for a book with nothing to report."""
    if reference is not None and len(psi) and not psi.count():
        raise ValueError(
            f"{option('reference', tuple(day or '' for day in reference))} holds no scored loan: "
            "give days on which the run has some"
        )


def _as_json(limits: Mapping[str, Sequence[float]] | None) -> str | None:
    """The macro checks the names and the sizes."""
    if limits is None:
        return None
    try:
        return json.dumps({name: [size + 0.0 for size in sizes] for name, sizes in limits.items()})
    except (AttributeError, TypeError):
        raise ValueError(
            "limits must give each check an amber and a red size, as in "
            f"{{'gini': (0.03, 0.08)}}; got {limits!r}"
        ) from None
