"""Random lenders' books, and the judge written plainly."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from dateutil.relativedelta import relativedelta
from scipy import special

from pamir_sql import Dataset

FIRST_DAY = date(2019, 12, 1)
ROLES = {
    "target": "bad",
    "time": "opened",
    "id": "loan",
    "outcome_time": "defaulted",
    "horizon": "6mo",
    "features": ["x"],
    "attributes": ["region", "term"],
    "exposure": "amount",
    "loss": "lost",
}


def export(seed, n=500, days=730):
    """Loans on whole days, with tied scores, missing attributes and defaults of every age."""
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    bad = random.random(n) < special.expit(x - 0.3)
    opened = [FIRST_DAY + timedelta(int(day)) for day in np.sort(random.integers(0, days, n))]
    defaulted = [day + timedelta(int(random.integers(0, 270))) for day in opened]
    amount = random.lognormal(8, 1, n).round()
    return pl.DataFrame(
        {
            "loan": [f"L{i}" for i in range(n)],
            "opened": opened,
            "bad": bad,
            "defaulted": [
                day if is_bad else None for day, is_bad in zip(defaulted, bad, strict=True)
            ],
            "x": x,
            "region": [["north", "south", None][i] for i in random.integers(0, 3, n)],
            "term": [[12, 36.5, None][i] for i in random.choice(3, n, p=[0.5, 0.45, 0.05])],
            "amount": amount,
            "lost": np.where(bad, amount / 2, 0),
            "a": special.expit(x - 1).round(2).clip(0.01, 0.99),
            "b": special.expit(x + random.normal(size=n) - 1),
        },
        strict=False,
    )


def as_book(table, name="cards", **options):
    return Dataset.from_frame(table, name=name, **ROLES | {"as_of": last_day(table)} | options)


def last_day(table):
    return max(table["opened"].max(), table["defaulted"].max())


def judged(table, now, *, wait=6, by=(), period=None, as_of=None, horizon=None, weighted=False):
    """The rows that count, with `y` and `weight`, for each segment. `wait` is in months."""
    window = int(horizon.removesuffix("mo")) if horizon else 6
    wait = window if horizon else wait
    first, last = period or (None, None)
    segments = {}
    for row in table.iter_rows(named=True):
        opened = row["opened"]
        if opened + relativedelta(months=wait) > min(now, as_of or now):
            continue
        if (first and opened < first) or (last and opened > last):
            continue
        y = row["bad"] and row["defaulted"] <= opened + relativedelta(months=window)
        labelled = row | {"y": int(y), "weight": row["amount"] if weighted else 1.0}
        segments.setdefault(tuple(row[name] for name in by), []).append(labelled)
    return {key: pl.DataFrame(rows, infer_schema_length=None) for key, rows in segments.items()}


def auc_and_se(rows, score, less=None):
    """The weighted AUC, or the difference of two, and its error, from every pair of loans."""
    defaults, repaid = rows.filter(y=1), rows.filter(y=0)
    if len(rows) < 11 or len(defaults) < 3 or not len(repaid):
        return None, None

    def wins(name):
        high, low = defaults[name].to_numpy()[:, None], repaid[name].to_numpy()[None]
        return (high > low) + 0.5 * (high == low)

    pairs = wins(score) - (wins(less) if less else 0)
    u, w = (side["weight"].to_numpy() / side["weight"].sum() for side in (defaults, repaid))
    auc = u @ pairs @ w
    if len(repaid) < 2:
        return auc, None
    variance = sum(
        len(shares) / (len(shares) - 1) * np.sum(shares**2 * (placements - auc) ** 2)
        for shares, placements in ((u, pairs @ w), (w, u @ pairs))
    )
    return auc, np.sqrt(variance)
