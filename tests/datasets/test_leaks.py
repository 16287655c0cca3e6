from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from datasets.lenders import Lender
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from pamir_sql import Dataset
from pamir_sql.datasets.leaks import find_suspects
from pamir_sql.datasets.leaks.loans import Loans
from pamir_sql.datasets.leaks.separation import FINAL, separations
from pamir_sql.datasets.leaks.timing import timings

PLAIN = {"terms": [6, 12, 24, 36], "years": 4, "base": -2, "bad_share": 0.01, "prepaying": 0.3}
PLAIN |= {"timing": "any time", "form": "closed", "term_as": "number"}


@pytest.fixture(scope="module")
def lender():
    return Lender(0, n=3000, **PLAIN)


@pytest.mark.parametrize("seed", range(8))
def test_honest_books_have_no_suspects(seed):
    lender = Lender(seed)
    assert find_suspects(lender.book(lender.honest())) == {}


@pytest.mark.parametrize(
    "traits",
    [
        {"terms": range(6, 37), "prepaying": 0},
        {"terms": [6, 60], "years": 8, "term_as": "text"},
        {"years": 8, "term_as": "absent"},
        {"timing": "at the end", "terms": range(6, 37), "years": 2},
        {"timing": "at the end", "terms": [36], "years": 8, "form": "undated"},
        {"timing": "hazard", "bad_share": 0.05, "grade_as": "dummies"},
    ],
)
def test_hard_honest_books_have_no_suspects(traits):
    lender = Lender(1, n=4000, **PLAIN | traits)
    assert find_suspects(lender.book(lender.honest())) == {}


def test_each_later_column_is_caught_by_itself(lender):
    honest, later = lender.honest(), lender.later()
    del later["last_pymnt_amnt"]  # it knows only who repaid early
    book = lender.book(honest | later)
    for name in later:
        assert list(find_suspects(replace(book, X=book.X.select(*honest, name)))) == [name]


@pytest.mark.parametrize("form", ["closed", "no negative", "defaults only"])
def test_one_refusal_lists_all_later_columns_and_no_honest_one(form):
    lender = Lender(0, n=3000, **PLAIN | {"form": form})
    later = lender.later()
    suspects = find_suspects(lender.book(lender.honest() | later))
    assert {*suspects, "last_pymnt_amnt"} == set(later)


def test_a_correlation_among_the_repaid_is_listed_but_never_refuses(lender):
    columns = lender.honest()
    columns["habit"] = np.where(
        lender.repaid, lender.life, lender.random.choice(lender.life[lender.repaid], lender.n)
    )
    assert find_suspects(lender.book(columns)) == {}
    suspects = find_suspects(lender.book(columns | {"lost": lender.defaulted}))
    assert "how soon a loan was repaid" in suspects["habit"]


@pytest.mark.parametrize("n", [150, 20_000])
def test_an_undated_book_gives_away_its_blatant_leaks(n):
    random = np.random.default_rng(0)
    y = random.random(n) < 0.15
    noise, amount = random.normal(size=n), random.lognormal(8, 1.5, n).round()
    leaky = {
        "loss": y * 10 + noise,
        "repaid": ~y * 10 + noise,
        "gap": np.where(y, np.nan, noise),
        "word": np.where(y, "m", random.choice(["a", "z"], n)),
        "code": np.where(y, 2, random.choice([1, 3], n)),
        "half": np.where(random.random(n) < 0.5, np.nan, y * 10 + noise),
        "paid": amount * np.where(y, random.random(n), 1.2),
    }
    honest = {
        "amount": amount,
        "strong": y * 1.4 + noise,
        "key": [f"k{i}" for i in np.argsort(np.argsort(y))],
        "constant": np.ones(n),
        "empty": np.full(n, np.nan),
    }
    book = Dataset.from_frame(pl.DataFrame({"y": y} | leaky | honest), target="y", name="a")
    assert list(find_suspects(book)) == list(leaky)


def test_the_readings_equal_scikit_learn_and_scipy_within_one_stratum(lender):
    paid = lender.later()["total_pymnt"].round(-3)
    loans = Loans.of(lender.book({"paid": paid})).with_facts(stratum=pl.lit(0), half=pl.lit(0))
    (by_order,) = [each for each in separations(loans, FINAL) if not each.by_level]
    assert by_order.auc == pytest.approx(roc_auc_score(lender.defaulted, paid))
    timing, life = timings(loans)["paid"], loans.facts["life"].to_numpy()
    for found, chosen in ((timing.defaults, lender.defaulted), (timing.repaid, lender.repaid)):
        assert found.value == pytest.approx(spearmanr(paid[chosen], life[chosen]).statistic)
