"""The PSI, the references and the lights, written plainly."""

from bisect import bisect_left
from collections import Counter
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl
from analyses import lender
from scipy import stats

LIMITS = {
    "drift": (0.1, 0.25),
    "early_default": (1.25, 1.5),
    "gini": (0.05, 0.1),
    "calibration": (1.25, 1.5),
}


def binning(reference):
    """A function from a value to the name of its bin."""
    counts = Counter(value for value in reference if value is not None)
    values = sorted(counts.elements())
    if not values or isinstance(values[0], str) or len(counts) <= min(20, len(values) / 2):
        own, deciles = sorted(counts, key=lambda value: (-counts[value], value))[:20], []
    else:
        own = [value for value in counts if 10 * counts[value] >= len(reference)]
        deciles = [values[-(-len(values) * tenth // 10) - 1] for tenth in range(1, 10)]
    names = {value: f"own {place}" for place, value in enumerate([None, *own])}
    return lambda value: names.get(value) or f"rest {bisect_left(deciles, value)}"


def psi(reference, window, reference_weights=None, weights=None):
    bin_of = binning(reference)
    bins = list({bin_of(value) for value in (*reference, *window)})
    shares, sizes, is_empty = [], [], np.zeros(len(bins), dtype=bool)
    for values, w in ((reference, reference_weights), (window, weights)):
        w = np.ones(len(values)) if w is None else np.asarray(w, dtype=float)
        places = [bins.index(bin_of(value)) for value in values]
        sizes.append(w.sum() ** 2 / (w**2).sum())
        padded = np.bincount(places, w, len(bins)) / w.sum() * sizes[-1] + 0.5
        shares.append(padded / padded.sum())
        is_empty |= np.bincount(places, minlength=len(bins)) == 0
    index = np.sum((shares[1] - shares[0]) * np.log(shares[1] / shares[0]))
    return {
        "psi": index,
        "p_value": stats.chi2.sf(index / (1 / sizes[0] + 1 / sizes[1]), max(len(bins) - 1, 1)),
        "n_empty_bins": is_empty.sum(),
        "is_testable": min(sizes) >= 5 * len(bins),
    }


def windowed(table, now, months):
    """The loans made by `now`, each with its `window_start` and a `weight` of 1."""
    starts = [
        datetime(day.year, (day.month - 1) // months * months + 1, 1) for day in table["opened"]
    ]
    return table.with_columns(window_start=pl.Series(starts), weight=1.0).filter(
        pl.col("opened") <= now
    )


def aged(loans, now, months):
    """Adds `y`, which is null for a loan that is not yet so old."""
    birthday = pl.col("opened").dt.offset_by(f"{months}mo")
    y = (pl.col("defaulted") <= birthday).fill_null(False).cast(int)
    return loans.with_columns(y=pl.when(birthday <= now).then(y))


def rate(loans, column="y"):
    return np.average(loans[column], weights=loans["weight"]) if len(loans) else None


def earliest(windows, size, enough):
    taken = []
    for window in windows:
        if sum(map(size, taken)) < enough:
            taken.append(window)
    return taken


def drift_reference(loans):
    if loans["in_sample"].any():
        return loans.filter("in_sample")
    return pl.concat(earliest(loans.partition_by("window_start"), len, min(1000, len(loans) / 3)))


def outcome_reference(loans):
    def defaults(window):
        return window["y"].sum()

    mature = [
        window.filter(~pl.col("in_sample"))
        for window in loans.partition_by("window_start")
        if not window["y"].has_nulls() and not window["in_sample"].all()
    ]
    enough = min(100, sum(map(defaults, mature)) / 2)
    return pl.concat([loans.clear(), *earliest(mature[:-1] or mature, defaults, enough)])


def drift(window, reference, column):
    if reference.is_empty():
        return None, None, None, False
    found = psi(
        *(side[column].to_list() for side in (reference, window)),
        *(side["weight"] for side in (reference, window)),
    )
    return found["psi"], None, found["p_value"], found["is_testable"]


def early_default(window, reference):
    if reference.is_empty() or window.is_empty():
        return None, rate(reference), None, False
    counts = [[side["y"].sum(), len(side) - side["y"].sum()] for side in (window, reference)]
    p_value = stats.fisher_exact(counts, alternative="greater").pvalue
    now, usual = rate(window), rate(reference)
    return now / usual if usual else np.inf if now else 1, usual, p_value, True


def gini(window, reference):
    def is_enough(side):
        weights = side.filter(y=1)["weight"]
        return min(weights.sum() ** 2 / (weights**2).sum(), len(side) - len(weights)) >= 10

    (auc, se), (usual, usual_se) = (lender.auc_and_se(side, "a") for side in (window, reference))
    if se is None or usual_se is None:
        return ..., ..., ..., False
    p_value = stats.norm.sf((usual - auc) / np.hypot(se, usual_se))
    return 2 * (usual - auc), 2 * usual - 1, p_value, is_enough(window) and is_enough(reference)


def calibration(window, _):
    if window.is_empty():
        return None, None, None, False
    n, defaults = len(window), window["y"].sum()
    p_value = stats.beta.cdf(window["a"].mean(), defaults + 0.5, n - defaults + 0.5)
    return rate(window) / rate(window, "a"), rate(window, "a"), p_value, True


def light(check, value, p_value):
    amber, red = LIMITS[check]
    if value >= red and p_value < 0.01:
        return "red"
    return "amber" if value >= amber and p_value < 0.05 else "green"


def findings(check, subject, loans, reference, figures):
    """A row for each window. A figure that is `...` is too thin for the plain formula."""
    reference = None if reference is None else reference.drop_nulls("y")
    for window in loans.filter("is_selected").partition_by("window_start"):
        mature = window.drop_nulls("y")
        value, standard, p_value, is_testable = figures(mature, reference)
        n_reference = len(mature if reference is None else reference)
        notes = {
            "too young": len(mature) < len(window),
            "reference": reference is not None and bool({*window["loan"]} & {*reference["loan"]}),
            "no reference": n_reference == 0,
            "small reference": len(mature) >= 50 > n_reference,
            "too small": len(mature) < 50 or not is_testable,
        }
        note = next((note for note, holds in notes.items() if holds), None)
        row = {"n": len(mature), "value": value, "reference": standard, "p_value": p_value}
        row |= {"note": note, "light": None if note else light(check, value, p_value)}
        key = (window["window_start"][0], check, subject)
        yield key, {name: figure for name, figure in row.items() if figure is not ...}


def monitor(loans, now, subjects, *, reference=None, horizon=6):
    """Takes the windowed loans of one segment, with `in_sample`, `is_selected` and the PD `a`."""

    def chosen(loans, default):
        return (
            loans.filter(pl.col("opened").is_between(*reference)) if reference else default(loans)
        )

    rows = {}
    scored = loans.with_columns(y=0)
    for column in ("a", *subjects):
        if loans[column].count():
            subject, usual = "score" if column == "a" else column, chosen(scored, drift_reference)
            rows.update(findings("drift", subject, scored, usual, partial(drift, column=column)))
    for age in (3, 6):
        early = aged(loans, now, age)
        usual = chosen(early, outcome_reference)
        rows.update(findings("early_default", f"{age}mo", early, usual, early_default))
    labelled = aged(loans, now, horizon)
    rows.update(findings("gini", "score", labelled, chosen(labelled, outcome_reference), gini))
    if horizon == 6:
        rows.update(findings("calibration", "score", labelled, None, calibration))
    return rows
