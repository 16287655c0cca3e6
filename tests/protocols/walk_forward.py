"""Calendar refits as the loop that a modeller would write, and a model that says what it got."""

import calendar
from datetime import datetime, timedelta

import polars as pl
from support import book, predict

from pamir_sql import Dataset
from pamir_sql.durations import Duration


def dated(times, horizon, seed=0):
    plain = book(len(times), seed=seed)
    window = horizon and Duration.parse(horizon, "horizon")
    return Dataset("dated", plain.X, plain.y, pl.Series("time", times), horizon=window)


def daily(n=500, horizon="30d"):
    return dated([datetime(2020, 1, 1) + timedelta(days=day) for day in range(n)], horizon)


def later(time, duration, times=1):
    if duration.endswith("d"):
        return time + timedelta(days=times * int(duration[:-1]))
    year, month = divmod(time.year * 12 + time.month - 1 + times * int(duration[:-2]), 12)
    return time.replace(year, month + 1, min(time.day, calendar.monthrange(year, month + 1)[1]))


def walk_forward(times, labels_before, *, lag, refit_every, train_window, start, min_defaults):
    """Each refit as its day, its training rows with their labels, and its arrivals.

    `labels_before(day)` gives a label for each row, or None where it is not known.
    """

    def training(day):
        oldest = later(later(day, lag, -1), train_window, -1) if train_window else datetime.min
        known = {
            row: label
            for row, (time, label) in enumerate(zip(times, labels_before(day), strict=True))
            if time >= oldest and later(time, lag) < day and label is not None
        }
        n_defaults = sum(known.values())
        return known if min(n_defaults, len(known) - n_defaults) >= min_defaults else None

    if start is None:
        start = datetime(times[0].year, times[0].month, 1)
        while start <= max(times) and not training(start):
            start = later(start, "1mo")
    if refit_every == "never":
        days = [start]
    else:
        days = [later(start, refit_every, step) for step in range(500)]
    days = [day for day in days if day <= max(times) and training(day)]
    return [
        (day.date(), training(day), [row for row, time in enumerate(times) if day <= time < end])
        for day, end in zip(days, [*days[1:], datetime.max], strict=False)
    ]


class Spy:
    """A `fit_fn` that notes each fit's rows and labels, and the rows that it first scored."""

    def __init__(self):
        self.calls = []

    def __call__(self, X_train, y_train):
        scored = []
        self.calls.append((dict(zip(X_train["row"], y_train, strict=True)), scored))

        def score(X_test):
            if not scored:
                scored.extend(X_test["row"])
            return predict(X_train, y_train, X_test)

        return score
