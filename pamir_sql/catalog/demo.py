"""Synthetic loan books, for trying the product without a download.

They draw from `RandomState`, whose stream NumPy never changes, so their fingerprints last.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.random import RandomState
from numpy.typing import NDArray

from pamir_sql import checks
from pamir_sql.datasets.dataset import Dataset

Floats = NDArray[np.float64]
# From each loan's place in the book's life (0 to 1) to its features and log-odds of default.
Product = Callable[[RandomState, Floats], tuple[dict[str, Any], Floats]]

_FIRST_DAY = np.datetime64("2020-01-01")
_DAYS = 1461


def with_gaps(random: RandomState, values: Floats, share: float) -> Floats:
    return np.where(random.random_sample(len(values)) < share, np.nan, values)


def _cards(random: RandomState, era: Floats) -> tuple[dict[str, Any], Floats]:
    """Risk is U-shaped in utilisation, and moves to the online channel as that grows."""
    n = len(era)
    quality = random.normal(-0.4 * era, 1)
    utilisation = random.beta(1.1, 1.3, n)
    age = random.randint(19, 75, n)
    income = random.lognormal(10.6 + 0.15 * quality + 0.15 * era, 0.45)
    late_payments = random.poisson(np.exp(-1.2 - 0.5 * quality))
    thin_file = random.random_sample(n) < 0.08
    online = random.random_sample(n) < 0.25 + 0.45 * era
    housing = random.choice(["rent", "mortgage", "own"], n, p=[0.45, 0.4, 0.15])
    features = {
        "bureau_score": np.where(thin_file, np.nan, np.round(680 + 55 * quality)),
        "utilisation": utilisation.round(3),
        "age": age,
        "income": with_gaps(random, income.round(-2), 0.05),
        "late_payments": late_payments,
        "housing": housing,
        "channel": np.where(online, "online", "branch"),
    }
    log_odds = (
        -5.3
        - 0.7 * quality
        + 2.4 * (utilisation > 0.85)
        + 2.4 * (utilisation < 0.12)
        + 1.8 * ((age < 32) & (housing == "rent"))
        + 0.35 * late_payments
        + 0.9 * thin_file
        + 1.0 * online * era
    )
    return features, log_odds


def _auto(random: RandomState, era: Floats) -> tuple[dict[str, Any], Floats]:
    """Risk is nearly linear, as a scorecard likes it, while lending standards slip."""
    n = len(era)
    quality = random.normal(0, 1, n)
    loan_to_value = random.normal(0.8 + 0.15 * era, 0.14).clip(0.3, 1.4)
    payment_to_income = random.gamma(6, 0.02, n)
    term = random.choice([36, 48, 60, 72], n)
    used = random.random_sample(n) < 0.6
    years_employed = random.exponential(6, n)
    features = {
        "bureau_score": with_gaps(random, np.round(700 + 50 * quality), 0.03),
        "loan_to_value": loan_to_value.round(2),
        "payment_to_income": payment_to_income.round(3),
        "term_months": term,
        "amount": random.lognormal(10.2 - 0.5 * used, 0.3).round(-1),
        "years_employed": with_gaps(random, years_employed.round(1), 0.1),
        "vehicle": np.where(used, "used", "new"),
        "region": random.choice(["north", "east", "south", "west"], n),
    }
    log_odds = (
        -3.2
        - 0.9 * quality
        + 3.5 * (loan_to_value - 0.85)
        + 9 * (payment_to_income - 0.12)
        + 0.015 * (term - 54)
        + 0.4 * used
        - 0.25 * np.log1p(years_employed)
    )
    return features, log_odds


def _sme(random: RandomState, era: Floats) -> tuple[dict[str, Any], Floats]:
    """Debt hurts only with little cash, and a downturn hits two sectors in the third year."""
    n = len(era)
    sector = random.choice(["construction", "hospitality", "industry", "retail", "services"], n)
    downturn = (era > 0.5) & (era < 0.75)
    leverage = random.lognormal(0.6, 0.6, n)
    current_ratio = random.lognormal(0.3, 0.45, n)
    margin = random.normal(0.08 - 0.05 * downturn, 0.07)
    years_trading = random.geometric(0.12, n)
    audited = random.random_sample(n) < 0.7
    features = {
        "sector": sector,
        "turnover": random.lognormal(13.5, 1.1, n).round(-3),
        "debt_to_equity": leverage.round(2),
        "current_ratio": with_gaps(random, current_ratio.round(2), 0.04),
        "operating_margin": np.where(audited, margin.round(3), np.nan),
        "years_trading": years_trading,
        "collateral": random.choice(["guarantee", "property", "unsecured"], n),
    }
    log_odds = (
        -3.8
        + 2.6 * ((leverage > 2.4) & (current_ratio < 1.2))
        - 7 * margin
        + 1.2 * (years_trading <= 2)
        + 0.5 * ~audited
        + 1.6 * downturn * np.isin(sector, ["construction", "hospitality"])
    )
    return features, log_odds


@dataclass(frozen=True)
class DemoBook:
    product: str
    generate: Product
    n: int
    seed: int

    @property
    def facts(self) -> dict[str, str]:
        return {
            "name": f"Synthetic {self.product.lower()} book",
            "geography": "Synthetic",
            "product": self.product,
            "terms": "synthetic; free to use",
        }


BOOKS = {
    "demo_cards": DemoBook("Credit card", _cards, n=5000, seed=1),
    "demo_auto": DemoBook("Vehicle finance", _auto, n=6000, seed=2),
    "demo_sme": DemoBook("Small business", _sme, n=4000, seed=3),
}


def demo_book(n: int = 20000, *, seed: int = 0) -> Dataset:
    """A synthetic credit card book of `n` loans over four years.

    It has dates, ids, numeric and text features, missing values, a non-linear risk and drift.
    """
    checks.whole("n", n)
    checks.whole("seed", seed, least=0)
    return _generate(f"demo_book_{seed}" if seed else "demo_book", _cards, n, seed)


def fixed_book(id: str) -> Dataset:
    book = BOOKS[id]
    return _generate(id, book.generate, book.n, book.seed)


def _generate(name: str, product: Product, n: int, seed: int) -> Dataset:
    random = RandomState(seed)
    days = np.sort(random.randint(0, _DAYS, n))
    features, log_odds = product(random, days / _DAYS)
    return Dataset(
        name,
        pl.DataFrame(features, nan_to_null=True),
        (random.logistic(size=n) < log_odds).astype(np.int8),
        time=pl.Series("time", _FIRST_DAY + days.astype("timedelta64[D]")).cast(pl.Datetime("us")),
        id=("L" + pl.int_range(1, n + 1, eager=True).cast(pl.String).str.zfill(6)).alias("id"),
        kind="demo",
    )
