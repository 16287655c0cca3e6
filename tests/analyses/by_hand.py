"""The figures straight from their definitions, and ways to feed the macros."""

import numpy as np
import polars as pl
import pytest
from scipy import integrate, special, stats
from sklearn import metrics

from pamir_sql import engine

ROUNDINGS = pytest.mark.parametrize("digits", [12, 1], ids=["distinct", "heavy ties"])


def macro(query, **columns):
    """The result of `query` on a table `loans` of `columns`. Key, pos and weight are optional."""
    loans = pl.DataFrame(columns).with_row_index("place")
    defaults = {"key": pl.lit(0), "pos": pl.col("place"), "weight": pl.lit(1.0)}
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


def exposures(n, seed=0):
    """Lognormal amounts, a tenth of them zero."""
    random = np.random.default_rng(seed)
    return random.lognormal(9, 1, n) * (random.random(n) > 0.1)


def class_weights(y, weight=None):
    """The weights of the defaults, and those of the other loans."""
    y = np.asarray(y)
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, float)
    return weight[y == 1], weight[y == 0]


def placements(y, score, weight=None):
    """DeLong's V and W, from every pair of a default and a non-default."""
    y, score = np.asarray(y), np.asarray(score)
    defaults, repaid = score[y == 1, None], score[None, y == 0]
    wins = (defaults > repaid) + 0.5 * (defaults == repaid)
    of_defaults, of_repaid = class_weights(y, weight)
    return wins @ of_repaid / of_repaid.sum(), of_defaults @ wins / of_defaults.sum()


def standard_error(v, w, of_defaults=None, of_repaid=None):
    variance = 0.0
    for places, given in ((v, of_defaults), (w, of_repaid)):
        m = len(places)
        weight = np.ones(m) if given is None else given
        spread = weight * (places - np.average(places, weights=weight))
        variance += m / (m - 1) * (spread**2).sum() / weight.sum() ** 2
    return np.sqrt(variance)


def validation(y, p, alpha=0.05, weight=None):
    """The figures of `validate`. Those of probabilities are None unless `p` lies in [0, 1]."""
    of_defaults, of_repaid = class_weights(y, weight)
    auc = metrics.roc_auc_score(y, p, sample_weight=weight)
    se = standard_error(*placements(y, p, weight), of_defaults, of_repaid)
    low, high = np.clip(auc + np.array([-1, 1]) * stats.norm.isf(alpha / 2) * se, 0, 1)
    false_rate, true_rate, _ = metrics.roc_curve(y, p, sample_weight=weight)
    figures = {
        "n": len(y),
        "n_defaults": y.sum(),
        "auc": auc,
        "auc_se": se,
        "auc_low": low,
        "auc_high": high,
        "gini": 2 * auc - 1,
        "gini_low": 2 * low - 1,
        "gini_high": 2 * high - 1,
        "ks": abs(true_rate - false_rate).max(),
        "average_precision": metrics.average_precision_score(y, p, sample_weight=weight),
        "default_rate": np.average(y, weights=weight),
    }
    if weight is not None:
        figures["effective_defaults"] = of_defaults.sum() ** 2 / (of_defaults**2).sum()
    if p.min() < 0 or p.max() > 1:
        return figures | dict.fromkeys(["brier", "log_loss", "mean_pd", "spiegelhalter_z"])
    clipped = p.clip(1e-15, 1 - 1e-15)
    return figures | {
        "brier": np.average((y - p) ** 2, weights=weight),
        "log_loss": np.average(-np.log(np.where(y, clipped, 1 - clipped)), weights=weight),
        "mean_pd": np.average(p, weights=weight),
        "spiegelhalter_z": ((y - p) * (1 - 2 * p)).sum()
        / np.sqrt(((1 - 2 * p) ** 2 * p * (1 - p)).sum()),
    }


def equal_bins(score, bins):
    """Each loan's bin, from 1 and without gaps. Ties go where the middle of their group falls."""
    middle = stats.rankdata(score) - 0.5
    return stats.rankdata(np.floor(middle * bins / len(score)), method="dense")


def bin_figures(y, p, weight=None):
    n, defaults = len(y), y.sum()
    return {
        "score_low": p.min(),
        "score_high": p.max(),
        "n": n,
        "n_defaults": defaults,
        "mean_pd": np.average(p, weights=weight),
        "default_rate": np.average(y, weights=weight),
        "p_value": stats.beta.cdf(p.mean(), defaults + 0.5, n - defaults + 0.5),
    }


def approved_parts(score, approval, weight):
    """How much of each loan is approved, when the lowest scores fill that share of the weight."""
    parts, room = np.zeros(len(score)), approval * weight.sum()
    for level in np.unique(score):
        if room < 1e-12 * weight.sum():
            break
        tied = weight[score == level].sum()
        parts[score == level] = 1 if tied <= room else room / tied
        room -= tied
    return parts


def cutoffs(y, score, approval, weight, exposure, loss):
    parts = approved_parts(score, approval, weight)
    return {
        "cutoff": score[parts > 0].max(),
        "n_approved": parts.sum(),
        "n_defaults": parts @ y,
        "default_rate": np.average(y, weights=parts * weight),
        "exposure": parts @ exposure,
        "loss": parts @ loss,
    }


def herfindahl(grades, amounts, n_grades):
    shares = np.array([amounts[grades == grade].sum() for grade in set(grades)]) / amounts.sum()
    return 1 + np.log((shares**2).sum()) / np.log(n_grades)


def vasicek_p_value(pd, n, n_defaults, correlation):
    """The binomial tail, averaged over the common factor."""
    threshold, common, own = special.ndtri(pd), np.sqrt(correlation), np.sqrt(1 - correlation)

    def tail(factor):
        given_factor = special.ndtr((threshold - common * factor) / own)
        return special.bdtrc(n_defaults - 1, n, given_factor) * np.exp(-(factor**2) / 2)

    # A large grade's tail falls from 1 to 0 so quickly that the quadrature must be shown where.
    rates = stats.beta.ppf([1e-12, 1e-4, 0.5, 1 - 1e-4, 1 - 1e-12], n_defaults, n - n_defaults + 1)
    falls = np.clip((threshold - own * special.ndtri(rates)) / common, -9, 9)
    area, _ = integrate.quad(tail, -10, 10, points=falls, epsabs=1e-11, epsrel=1e-11, limit=200)
    return area / np.sqrt(2 * np.pi)


def paired_test(y, a, b, alpha=0.05, weight=None):
    (v_a, w_a), (v_b, w_b) = placements(y, a, weight), placements(y, b, weight)
    of_defaults, of_repaid = class_weights(y, weight)
    auc_a, auc_b = (np.average(v, weights=of_defaults) for v in (v_a, v_b))
    diff, se = auc_a - auc_b, standard_error(v_a - v_b, w_a - w_b, of_defaults, of_repaid)
    reach = stats.norm.isf(alpha / 2) * se
    return {
        "n": len(y),
        "auc_a": auc_a,
        "auc_b": auc_b,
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


def close(expected):
    return pytest.approx(expected, abs=1e-10)


def subset(row, expected):
    return {name: row[name] for name in expected}
