"""What makes an own book unsafe to fit on. Reading a book and importing scores check none of it."""

import math
from collections.abc import Callable
from weakref import WeakKeyDictionary

import polars as pl

from pamir_sql.datasets.dataset import Dataset
from pamir_sql.datasets.leaks import find_suspects
from pamir_sql.datasets.scratch import query
from pamir_sql.names import as_names, counted
from pamir_sql.spelling import option

Check = Callable[[Dataset], None]

# Real tables hold up to 1.2% of repeats that chance does not explain.
_MOST_PASTED = 0.025
# One borrower's loans may stand together and default together.
_SHORTEST_RUN = 8

_passed: WeakKeyDictionary[Dataset, set[Check]] = WeakKeyDictionary()


def check_fit(dataset: Dataset, *, as_stream: bool) -> None:
    """Raise a `ValueError` if a model fitted on `dataset` would get a false figure.

    Only own books are checked, and none is put twice to a check that it has passed.
    """
    if dataset.kind != "own":
        return
    passed = _passed.setdefault(dataset, set())
    of_the_rows = [_check_repeats, _check_order] if as_stream else [_check_repeats]
    for check in (*of_the_rows, _check_features):
        if check not in passed:
            check(dataset)
            passed.add(check)


def _check_repeats(dataset: Dataset) -> None:
    if dataset.id is not None or not dataset.X.width:
        return
    # Without the label, which may have changed between two exports that overlap.
    hashes = dataset.X.hash_rows()
    if dataset.time is not None:
        hashes ^= dataset.time.hash()
    (found,) = query("pasted_rows", row_hashes=hashes.to_frame("row_hash"))
    if (found["n_pasted"] or 0) > _MOST_PASTED * len(dataset):
        raise ValueError(
            f"{dataset.name} seems to hold loans more than once: {found['n_repeats']:,} of its "
            f"{len(dataset):,} rows repeat an earlier one, as when an export is pasted twice. A "
            "model would be judged on loans that it was trained on. Remove the copies or, if they "
            f"are different loans, name the column that tells them apart in {option('id')}."
        )


def _check_order(dataset: Dataset) -> None:
    """Refuse a book where most defaults stand in unbroken runs, which no downturn brings about."""
    n_defaults = int(dataset.y.sum())
    # A book with a horizon is replayed date by date, whatever the order within a date.
    if dataset.horizon or n_defaults in (0, len(dataset)):
        return
    # One shuffled book in a thousand has a run of defaults that is longer.
    by_chance = math.log(0.001 / len(dataset)) / math.log(n_defaults / len(dataset))
    runs = pl.Series(dataset.y).rle().struct.unnest()
    long_runs = runs.filter(pl.col("value") == 1, pl.col("len") >= max(by_chance, _SHORTEST_RUN))
    in_runs = int(long_runs["len"].sum())
    if in_runs <= n_defaults / 2:
        return
    if dataset.time is None:
        order, way_out = "", f"Name the day on which each loan began in {option('time')}"
    else:
        order, way_out = " within each date", f"Give {option('horizon')}, to replay it by date"
    raise ValueError(
        f"{dataset.name} seems to be sorted by status{order}: {in_runs:,} of its {n_defaults:,} "
        f"defaults stand in {counted(len(long_runs), 'unbroken run')}. A stream takes the order of "
        f"the rows for the order in which the loans were made. {way_out}, or else shuffle the rows."
    )


def _check_features(dataset: Dataset) -> None:
    suspects = find_suspects(dataset)
    if not suspects:
        return
    evidence = "".join(f"  {name!r}: {sign}\n" for name, sign in suspects.items())
    dropped = as_names(dataset.roles.drop) if dataset.roles else ()
    raise ValueError(
        f"{dataset.name} has {counted(len(suspects), 'feature')} that may have been recorded after "
        f"the loan was made, which would flatter any model:\n{evidence}"
        f"Leave them out with {option('drop', [*dropped, *suspects])}\n"
        f"If one was known when the loan was made, name it in {option('trust')}. Not every leak "
        f"shows, so it is safest to name all that was known then in {option('features')}."
    )
