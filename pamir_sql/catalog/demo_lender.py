"""A synthetic lender's eight years, and its export as it stood on any day.

Each month's loans are drawn from a seed of their own, with their whole future. An export shows
what had happened by its day, so an earlier one always agrees with a later one.
"""

from datetime import date

import numpy as np
import polars as pl
from numpy.random import RandomState

from pamir_sql import checks
from pamir_sql.catalog.demo import Floats, with_gaps
from pamir_sql.durations import as_day

FIRST_DAY, LAST_DAY = date(2018, 1, 1), date(2025, 12, 31)
# The production score fits the loans made up to this day.
TRAINED_UNTIL = date(2019, 12, 31)

_MONTHS, _MONTHS_TRAINED_ON = 96, 24
_DAYS_A_MONTH = 365.25 / 12
_MOST_LOANS = 50_000_000

# From October 2022 to June 2023, running loans of every age default this much more often.
_DOWNTURN, _DOWNTURN_HAZARD = range(57, 66), 2.0
# The relative hazard in each month of a loan's life. No payment is due in the first.
_HAZARD_BY_AGE = np.interp(np.arange(60), [0, 1, 6, 12, 30, 59], [0, 1, 1.2, 0.9, 0.3, 0.1])

_GRADES = pl.Series([*"ABCDEFG"])
_GRADE_LIMITS = [0.015, 0.03, 0.05, 0.08, 0.13, 0.22]
_PRODUCTS = pl.Series(["auto", "personal", "retail"])
_REGIONS = pl.Series(["east", "north", "south", "west"])


def demo_export(as_of: str | date = LAST_DAY, *, n: int = 40_000, seed: int = 0) -> pl.DataFrame:
    """A synthetic lender's export at the end of the day `as_of`, with a row for each loan so far.

    The lender makes `n` loans from 2018 to 2025. `status` is "Current", "Fully Paid" or
    "Charged Off". A default has a date in `defaulted` and a loss in `lost`, which is revised after
    six months. `pd` is the production score, the probability of default within twelve months, and
    `grade` follows it. It is right for the loans made until 2019-12-31, and then goes slowly stale.
    Incomes drift upward, and a downturn lasts from October 2022 to June 2023.
    """
    day = as_day(as_of, "as_of")
    if checks.whole("n", n) > _MOST_LOANS:
        raise ValueError(f"n must be at most {_MOST_LOANS:,}; got {n!r}")
    checks.whole("seed", seed, least=0)
    if day < FIRST_DAY:
        raise ValueError(f"as_of must be {FIRST_DAY} or later, when lending began; got {as_of!r}")
    months = min(12 * (day.year - FIRST_DAY.year) + day.month, _MONTHS)
    return pl.concat(_as_it_stood(_vintage(month, n, seed), day) for month in range(months))


def _as_it_stood(loans: pl.DataFrame, day: date) -> pl.DataFrame:
    has_defaulted = pl.col("defaulted") <= day
    is_revised = pl.col("defaulted").dt.offset_by("6mo") <= day
    return (
        loans.filter(pl.col("opened") <= day)
        .with_columns(
            status=pl.when(has_defaulted)
            .then(pl.lit("Charged Off"))
            .when(pl.col("repaid") <= day)
            .then(pl.lit("Fully Paid"))
            .otherwise(pl.lit("Current")),
            defaulted=pl.when(has_defaulted).then("defaulted"),
            lost=pl.when(is_revised).then("lost").when(has_defaulted).then("provision"),
        )
        .select("loan", "opened", "status", pl.exclude("loan", "opened", "status"))
        .drop("repaid", "provision")
    )


def _vintage(month: int, n: int, seed: int) -> pl.DataFrame:
    """The loans made in one month, with all that will become of them."""
    random = RandomState([*divmod(seed, 2**32), month])
    numbers = pl.int_range(n * month // _MONTHS, n * (month + 1) // _MONTHS, eager=True) + 1
    start = np.datetime64(FIRST_DAY, "M") + np.timedelta64(month, "M")
    days = np.arange(start, start + np.timedelta64(1, "M"), dtype="datetime64[D]")
    opened = random.choice(days, len(numbers))
    loans = _applications(random, len(numbers), years=month / 12)
    staleness = max(0, month - _MONTHS_TRAINED_ON) / (_MONTHS - _MONTHS_TRAINED_ON)
    pd = _probability_of_default(loans, staleness=0).round(5)
    loans = loans.with_columns(
        loan="L" + numbers.cast(pl.String).str.zfill(8),
        opened=np.sort(opened),
        grade=_GRADES.gather(np.searchsorted(_GRADE_LIMITS, pd)),
        pd=pd,
    )
    fates = _fates(random, loans, _probability_of_default(loans, staleness), month)
    return fates.hstack(loans)


def _applications(random: RandomState, n: int, years: float) -> pl.DataFrame:
    product = random.choice(3, n, p=[0.3, 0.45, 0.25])
    quality = random.normal(0, 1, n)
    income = random.lognormal(10.5 + 0.1 * quality + 0.04 * years, 0.45)
    amount = random.lognormal(np.array([9.6, 8.9, 7.6])[product], 0.5)
    columns = {
        "product": _PRODUCTS.gather(product),
        "region": _REGIONS.gather(random.randint(0, 4, n)),
        "online": random.random_sample(n) < 0.4,
        "income": with_gaps(random, income.round(-2), 0.03),
        "amount": amount.round(-1),
        "term": np.array([48, 36, 24])[product] + 12 * random.randint(0, 2, n),
        "bureau_score": np.round(690 + 50 * quality).astype(np.int64),
        "debt_to_income": random.gamma(9, 0.03, n).round(3),
        "utilisation": random.beta(2, 2.5, n).round(3),
        "inquiries": random.poisson(1.2, n),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _probability_of_default(loans: pl.DataFrame, staleness: float) -> Floats:
    """Within twelve months, in normal times.

    As `staleness` goes from 0 to 1, the bureau's score says less, and debt, inquiries and the
    channel say more.
    """
    log_odds = (
        -3.05
        - 0.75 * staleness
        - (0.95 - 0.7 * staleness) * (pl.col("bureau_score") - 690) / 50
        + (2.5 + 10 * staleness) * (pl.col("debt_to_income") - 0.27)
        + (1.8 - 1.8 * staleness) * (pl.col("utilisation") - 0.45)
        + (0.05 + 0.8 * staleness) * (pl.col("inquiries") - 1.2)
        + 2.2 * staleness * (pl.col("online") - 0.4)
        + pl.col("product").replace_strict(_PRODUCTS, [-0.35, 0.15, 0.05])
    )
    return loans.select(1 / (1 + (-log_odds).exp())).to_series().to_numpy()


def _fates(random: RandomState, loans: pl.DataFrame, risk: Floats, month: int) -> pl.DataFrame:
    """When each loan defaults or is repaid, its first provision, and the loss in the end."""
    n, term = len(loans), loans["term"].to_numpy()
    in_downturn = np.isin(month + np.arange(len(_HAZARD_BY_AGE)), _DOWNTURN)
    hazard = _HAZARD_BY_AGE / _HAZARD_BY_AGE[:12].sum() * np.where(in_downturn, _DOWNTURN_HAZARD, 1)
    # A loan defaults at the age where its cumulative hazard passes an exponential draw.
    endurance = random.exponential(size=n) / -np.log1p(-risk)
    default_age = 1 + np.interp(endurance, hazard.cumsum(), np.arange(len(hazard)), right=np.inf)
    defaults = pl.Series(default_age < term)
    repaid_age = term * random.uniform(0.15, 1.5, n).clip(max=1)
    age = np.where(defaults, default_age, repaid_age)
    life = np.ceil(age * _DAYS_A_MONTH).astype("timedelta64[D]")
    ended = pl.Series(loans["opened"].to_numpy() + life)
    balance = loans["amount"].to_numpy() * (1 - age / term)
    return pl.DataFrame(
        {
            "defaulted": ended.set(~defaults, None),
            "repaid": ended.set(defaults, None),
            "provision": (0.7 * balance).round(2),
            "lost": (random.beta(4, 2.5, n) * balance).round(2),
        }
    )
