"""The PSI, the references and the lights, written plainly."""

from bisect import bisect_left
from collections import Counter

import numpy as np
from scipy import stats


def binning(reference):
    """A function from a value to its bin."""
    counts = Counter(value for value in reference if value is not None)
    values = sorted(counts.elements())
    if not values or isinstance(values[0], str) or len(counts) <= min(20, len(values) / 2):
        own = sorted(counts, key=lambda value: (-counts[value], value))[:20]
        return lambda value: value if value is None or value in own else ("other",)
    deciles = [values[-(-len(values) * tenth // 10) - 1] for tenth in range(1, 10)]
    own = [value for value in counts if 10 * counts[value] >= len(reference)]
    return lambda value: value if value is None or value in own else (bisect_left(deciles, value),)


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
