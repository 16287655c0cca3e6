"""When each label is known."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pamir_sql.datasets import Dataset
from pamir_sql.durations import Duration


def matured(dataset: Dataset) -> int:
    """How many of the first rows have a final label: all, unless a performance window is open."""
    return calendar_delay(dataset, dataset.horizon)[1] if dataset.horizon else len(dataset)


def calendar_delay(dataset: Dataset, lag: Duration) -> tuple[NDArray[np.intp], int]:
    """For each label the first row that may use it, and how many labels are known at the end."""
    if dataset.time is None or dataset.horizon is None:
        raise ValueError(
            f"a calendar lag needs time= and a performance window, or the final statuses of "
            f"{dataset.name} would leak the future. Pass horizon='{lag}' with outcome_time= (the "
            "column that dates each default) to label the loans by their defaults within it, or "
            "horizon= alone if the labels already mean that"
        )
    clock: pl.Series = dataset.time.dt.replace_time_zone(None)
    due = lag.after(clock)
    if (due < dataset.horizon.after(clock)).any():
        raise ValueError(
            f"lag='{lag}' is shorter than the horizon of {dataset.name}, so labels would be used "
            f"before they are known: pass lag='{dataset.horizon}' or longer"
        )
    # Month ends can reorder the due dates, and the end of summer time the clock itself.
    all_due = due.cum_max().to_numpy()
    now = clock.cum_min(reverse=True).to_numpy()
    return now.searchsorted(all_due, "right"), int(all_due.searchsorted(now[-1], "right"))
