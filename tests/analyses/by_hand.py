"""The figures straight from their definitions, and ways to feed the macros."""

import numpy as np
import polars as pl
from scipy import special, stats

from pamir_sql import engine


def macro(query, **columns):
    """The result of `query` on a table `loans` of `columns`, whose key is 0 unless given."""
    loans = pl.DataFrame(columns).with_row_index("place")
    defaults = {"key": pl.lit(0), "pos": pl.col("place")}
    loans = loans.with_columns(**{k: v for k, v in defaults.items() if k not in columns})
    with engine.scratch() as connection:
        connection.register("loans", loans)
        return engine.frame(connection, query)


def book(n, seed=0, mean=-2.0):
    """Labels, their true probabilities, and two equally noisy estimates of those."""
    random = np.random.default_rng(seed)
    log_odds = random.normal(mean, 1, n)
    y = (random.random(n) < special.expit(log_odds)).astype(np.int8)
    return y, *(special.expit(log_odds + random.normal(0, noise, n)) for noise in (0, 1, 1))


def placements(y, score):
    """DeLong's V and W, from every pair of a default and a non-default."""
    y, score = np.asarray(y), np.asarray(score)
    defaults, repaid = score[y == 1, None], score[None, y == 0]
    wins = (defaults > repaid) + 0.5 * (defaults == repaid)
    return wins.mean(axis=1), wins.mean(axis=0)


def standard_error(v, w):
    return np.sqrt(v.var(ddof=1) / len(v) + w.var(ddof=1) / len(w))


def paired_test(y, a, b, alpha=0.05):
    (v_a, w_a), (v_b, w_b) = placements(y, a), placements(y, b)
    diff, se = v_a.mean() - v_b.mean(), standard_error(v_a - v_b, w_a - w_b)
    reach = stats.norm.isf(alpha / 2) * se
    return {
        "n": len(y),
        "auc_a": v_a.mean(),
        "auc_b": v_b.mean(),
        "auc_diff": diff,
        "se": se,
        "ci_low": diff - reach,
        "ci_high": diff + reach,
        "p_value": 2 * stats.norm.sf(abs(diff) / se) if se > 1e-12 else float(abs(diff) < 1e-12),
    }


def log_e(y, p, rival):
    wealth = total = squares = 0.0
    for d in (y - rival) ** 2 - (y - p) ** 2:
        wealth += np.log1p(np.clip(total / (squares + 1), 0, 0.5) * d)
        total, squares = total + d, squares + d * d
    return wealth


def holm(p_values):
    adjusted, highest = np.empty(len(p_values)), 0.0
    for place, index in enumerate(np.argsort(p_values)):
        highest = max(highest, (len(p_values) - place) * p_values[index])
        adjusted[index] = min(highest, 1)
    return adjusted


def psi(first, later):
    """The PSI against the deciles of `first`, and the bins that are empty on either side."""
    ordered = np.sort(first)
    edges = np.unique([ordered[-(-len(first) * tenth // 10) - 1] for tenth in range(1, 10)])
    counts = [
        np.bincount(np.searchsorted(edges, scores), minlength=len(edges) + 1)
        for scores in (first, later)
    ]
    p, q = ((count + 0.5) / (count + 0.5).sum() for count in counts)
    return ((q - p) * np.log(q / p)).sum(), int((np.minimum(*counts) == 0).sum())


def subset(row, expected):
    return {name: row[name] for name in expected}
