"""When each label is known, under a delay on the calendar."""

import numpy as np
from numpy.typing import NDArray

from pamir_sql.datasets import Dataset
from pamir_sql.durations import Duration
from pamir_sql.spelling import option


def matured(dataset: Dataset) -> int:
    """How many of the first rows have a final label: all, unless a performance window is open."""
    if dataset.horizon is None:
        return len(dataset)
    now = np.datetime64(dataset.clock, "us")
    return int(all_due(dataset, dataset.horizon).searchsorted(now, "right"))


def rising_times(dataset: Dataset) -> NDArray[np.datetime64]:
    """For each row, the earliest wall time from there on: summer time's end sets the clock back."""
    assert dataset.wall_time is not None
    return dataset.wall_time.cum_min(reverse=True).to_numpy()


def needs_horizon(dataset: Dataset, horizon: object) -> str:
    return (
        f"the final statuses of {dataset.name} would leak the future. Give the book "
        f"{option('horizon', str(horizon))} with {option('outcome_time')} (the column that dates "
        f"each default) to label the loans by their defaults within it, or {option('horizon')} "
        "alone if the labels already mean that"
    )


def all_due(dataset: Dataset, lag: Duration) -> NDArray[np.datetime64]:
    """For each row, the moment by which its label and all earlier ones are known."""
    if dataset.wall_time is None or dataset.horizon is None:
        raise ValueError(
            f"a calendar lag needs {option('time')} and a performance window, or "
            f"{needs_horizon(dataset, lag)}"
        )
    due = lag.after(dataset.wall_time)
    if (due < dataset.horizon.after(dataset.wall_time)).any():
        raise ValueError(
            f"{option('lag', str(lag))} is shorter than the horizon of {dataset.name}, so labels "
            f"would be used before they are known: pass {option('lag', str(dataset.horizon))} "
            "or longer"
        )
    # Month ends can reorder the due dates.
    return due.cum_max().to_numpy()
