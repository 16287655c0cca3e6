"""Synthetic exports of many kinds of lender: honest ones, and with columns recorded later."""

import warnings
from datetime import date

import numpy as np
import polars as pl

from pamir_sql import Dataset

TERMS = ([36, 60], [6, 12, 24, 36], range(6, 37), [6, 60], [12, 24, 36, 48, 60, 72, 84], [36])
MONTH = 30.4375
LAST_DAY = date(2024, 12, 31)


class Lender:
    """A book whose size, terms, risk, timing of defaults and form of export follow from a seed."""

    def __init__(self, seed, n=None, **fixed):
        self.random = random = np.random.default_rng(seed)
        drawn = {
            "terms": TERMS[random.integers(len(TERMS))],
            "years": random.choice([2, 4, 8]),
            "base": random.uniform(-3.2, -1.2),
            "slope": random.uniform(0.4, 1.3),
            "bad_share": random.choice([0.002, 0.01, 0.03]),
            "prepaying": random.choice([0, 0.3, 0.8]),
            "timing": random.choice(
                ["any time", "early", "hazard", "at the end"], p=[0.3] * 3 + [0.1]
            ),
            "form": random.choice(["closed", "no negative", "defaults only", "undated"]),
            "term_as": random.choice(["number", "text", "absent"], p=[0.6, 0.25, 0.15]),
            "grade_as": random.choice(["text", "number", "dummies"]),
        }
        self.traits = drawn | fixed
        vars(self).update(self.traits)
        self.n = n or int(500 * 100 ** random.random())
        self._lend()
        self._live()

    def _lend(self):
        random, n = self.random, self.n
        # The book grows, so most loans are young.
        self.age = np.sort(random.beta(1, 1.4, n))[::-1] * 12 * self.years
        self.term = random.choice(self.terms, n)
        self.quality = random.normal(size=n)
        self.amount = (random.lognormal(8, 0.6, n) * np.sqrt(self.term / 6)).round(-1)
        self.grade = np.digitize(random.normal(-self.quality, 0.6), [-1, -0.3, 0.4, 1, 1.6])
        self.grade[random.random(n) < self.bad_share] = 6
        self.rate = 0.06 + 0.03 * self.grade + random.normal(0, 0.005, n)
        monthly = self.rate / 12
        self.instalment = (self.amount * monthly / (1 - (1 + monthly) ** -self.term)).round(2)
        risk = 1 / (1 + np.exp(self.slope * self.quality - self.base))
        self.risk = np.where(self.grade == 6, 0.98, risk)

    def _live(self):
        random, n, term = self.random, self.n, self.term
        luck = random.random(n)
        doomed = luck < self.risk
        default_age = {
            "any time": random.uniform(1, term),
            "early": 1 + random.beta(1.5, 3, n) * term,
            "hazard": 1 + term * np.log1p(-luck) / np.log1p(-self.risk),
            "at the end": term + 1.0,
        }[self.timing]
        repaid_age = np.where(random.random(n) < self.prepaying, random.uniform(1, term), term)
        end = np.where(doomed, default_age, repaid_age)
        self.ended = end <= self.age
        self.defaulted, self.repaid = self.ended & doomed, self.ended & ~doomed
        self.late = doomed & ~self.ended & (end - self.age < 2)
        self.life = np.minimum(end, self.age)

    def honest(self):
        random, n = self.random, self.n
        letters = np.array([*"ABCDEFG"])
        grade = {
            "text": {"grade": letters[self.grade]},
            "number": {"grade": self.grade},
            "dummies": {f"grade_{letters[g]}": self.grade == g for g in range(1, 7)},
        }[self.grade_as]
        term = {
            "number": {"term": self.term},
            "text": {"term": [f"{months} months" for months in self.term]},
            "absent": {},
        }[self.term_as]
        return (
            grade
            | term
            | {
                "amount": self.amount,
                "funded": (self.amount * random.uniform(0.97, 1, n)).round(),
                "rate": self.rate.round(4),
                "instalment": self.instalment,
                "fico": (700 + 40 * self.quality).round(),
                "income": (self.amount * random.lognormal(1.5 - 0.003 * self.age, 0.5)).round(-2),
                "serial": np.arange(n),
                "base_rate": (0.05 - 0.0004 * self.age).round(3),
                "new_channel": (self.age < 8) & (random.random(n) < 0.6),
                "new_score": np.where(
                    self.age < 14, (self.quality + random.normal(size=n)), np.nan
                ),
                "arrears_elsewhere": random.poisson(0.1 * np.exp(-self.quality))
                * random.integers(1, 900, n),
                "region": [f"r{code}" for code in random.integers(0, 300, n)],
                "reference": [f"k{i}" for i in range(n)],
            }
        )

    def later(self):
        """Columns as the exports of LendingClub, Bondora and Freddie Mac have them."""
        random, n, defaulted, repaid = self.random, self.n, self.defaulted, self.repaid
        paid = np.floor(np.clip(self.life - 2 * defaulted, 0, self.term))
        growth = 1 + self.rate / 12
        balance = self.amount * (growth**self.term - growth**paid) / (growth**self.term - 1)
        principal = np.where(repaid, self.amount, self.amount - balance)
        interest = paid * self.instalment - (self.amount - balance)
        recovered = np.where(
            defaulted & (random.random(n) < 0.6), balance * random.beta(1, 6, n), 0
        )
        troubled = defaulted | self.late

        def some(chosen, share, values, otherwise=None):
            marked = chosen & (random.random(n) < share)
            return np.where(marked, random.choice(values, n), otherwise).tolist()

        return {
            "total_pymnt": (principal + interest + recovered).round(2),
            "total_rec_prncp": principal.round(2),
            "total_rec_int": interest.round(2),
            "recoveries": recovered.round(2),
            "out_prncp": np.where(self.ended, 0, balance).round(2),
            "last_pymnt_amnt": np.where(repaid, balance + self.instalment, self.instalment).round(
                2
            ),
            "last_fico": (700 + 30 * self.quality + random.normal(-130 * troubled, 35)).round(),
            "settlement_flag": some(defaulted, 0.15, ["Y"], "N"),
            "hardship_reason": some(troubled, 0.2, ["medical", "job loss", "divorce"]),
            "recovery_stage": some(defaulted, 0.7, ["collection", "court", "bailiff"]),
            "servicer_note": np.where(
                defaulted & (random.random(n) < 0.7), "sold", random.choice(["a", "b", "c"], n)
            ),
            "worst_days_late": np.where(troubled, 30 + 60 * defaulted, 0) + random.poisson(4, n),
            "payments_on_time": random.binomial(paid.astype(int), random.uniform(0.3, 1, n)),
            "loan_age": np.floor(self.life),
            "remaining_months": self.term - np.floor(self.life),
            "zero_balance_code": np.select([defaulted, repaid], [3, 1], np.nan),
            "next_payment": np.where(self.ended, np.nan, self.instalment),
        }

    def book(self, columns, **options):
        def day(months_ago):
            days = np.ceil(months_ago * MONTH).astype("timedelta64[D]")
            return pl.Series(np.datetime64(LAST_DAY) - days)

        has_date = self.defaulted if self.form == "defaults only" else self.ended
        frame = pl.DataFrame(columns).with_columns(
            status=np.select(
                [self.defaulted, self.repaid, self.late], ["bad", "paid", "late"], "open"
            ),
            opened=day(self.age),
            closed=day(self.age - self.life).set(pl.Series(~has_date), None),
        )
        roles = {"target": "status", "positive": "bad"}
        if self.form == "undated":
            frame = frame.drop("opened", "closed").sample(fraction=1, shuffle=True, seed=0)
            roles["negative"] = ["paid", "late", "open"]
        else:
            roles |= {"time": "opened", "outcome_time": "closed", "as_of": LAST_DAY}
            roles["horizon"] = "12mo" if self.timing != "at the end" else "85mo"
            roles["negative"] = "paid" if self.form != "no negative" and self.repaid.any() else None
        with warnings.catch_warnings(action="ignore"):
            return Dataset.from_frame(frame, name="export", **roles | options)
