"""The checks before a fit: how often they are wrong, and what they cost."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Row, side_by_side
from pamir_sql import Dataset, Warehouse, evaluate
from pamir_sql.datasets.fit_checks import check_fit
from pamir_sql.datasets.leaks import find_suspects
from tests.datasets.lenders import Lender

HONEST_BOOKS, LEAKY_BOOKS = 200, 20


def is_refused(book: Dataset) -> bool:
    try:
        check_fit(book, as_stream=True)
    except ValueError:
        return True
    return False


def false_refusals() -> Row:
    lenders = map(Lender, range(HONEST_BOOKS))
    refused = sum(is_refused(lender.book(lender.honest())) for lender in lenders)
    return Row(f"Refused, of {HONEST_BOOKS} honest books", refused, "limit", 0, 1, unit="books")


def mistakes_in_leaky_books() -> str:
    missed = accused = n_later = n_honest = 0
    for seed in range(LEAKY_BOOKS):
        lender = Lender(seed, n=5000, form="closed", timing="early")
        honest, later = lender.honest(), lender.later()
        suspects = find_suspects(lender.book(honest | later)).keys()
        missed, n_later = missed + len(later.keys() - suspects), n_later + len(later)
        accused, n_honest = accused + len(honest.keys() & suspects), n_honest + len(honest)
    return (
        f"In {LEAKY_BOOKS} leaky books, {missed} of {n_later} later columns were not listed, "
        f"and {accused} of {n_honest} honest ones were."
    )


def cost(refits: str, **cadence: int) -> Row:
    lender = Lender(0, n=200_000, years=8, form="closed", timing="early", terms=[12, 36, 60])
    columns = lender.honest()
    del columns["reference"], columns["region"]
    for i in range(50 - len(columns)):
        bureau_figure = np.exp(lender.random.normal(0.2 * lender.quality))
        columns[f"bureau_{i}"] = bureau_figure.round(i % 4)
    book = lender.book(columns)

    def unchecked_run() -> None:
        unchecked, warehouse = replace(book, kind="demo"), Warehouse(":memory:")
        evaluate("logistic", unchecked, warehouse=warehouse, verbose=False, **cadence)

    # A copy, since a book that has passed is not checked again.
    checks, run = side_by_side(lambda: check_fit(replace(book), as_stream=True), unchecked_run)
    work = "The checks on 200,000 loans with 50 columns"
    return Row(work, checks, f"a logistic run, refitted {refits}", run, target=5)


def measure() -> Iterator[Row]:
    yield false_refusals()
    print(mistakes_in_leaky_books(), file=sys.stderr)
    yield cost("monthly")
    yield cost("every 1,000 defaults", k_refit=1000)
