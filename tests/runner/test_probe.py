import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import book, predict

from pamir_sql import Dataset, evaluate
from pamir_sql.models.outputs import checked_scores
from pamir_sql.runner.probe import is_row_independent

RNG = np.random.default_rng()


@pytest.fixture(autouse=True)
def seeded():
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


def noise_book(seed, n=1200):
    """Labels of pure noise, which later rows give away: a defaulter gets no further loan."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.2).astype(np.int8)
    borrowing, customers = list(range(5)), []
    for row, defaulted in enumerate(y):
        slot = rng.integers(5)
        customers.append(borrowing[slot])
        if defaulted:
            borrowing[slot] = 5 + row
    columns = {"customer": customers, "previous": np.r_[0, y[:-1]], "x": rng.normal(size=n)}
    return pl.DataFrame(columns), y


def counts_later_loans(T):
    return -T["customer"].map(T["customer"].value_counts())


def reads_the_next_row(T):
    return T["previous"].shift(-1).fillna(0)


def verdicts(score, n_rows, n_probes=100):
    """The verdicts on many batches, and the mean number of calls that each took."""
    table, calls, found = noise_book(0)[0].to_pandas(), [], []

    def scorer(rows):
        calls.append(rows)
        return score(table.iloc[rows])

    for seed in range(n_probes):
        rows = slice(1 + 5 * seed, 1 + 5 * seed + n_rows)
        scores = checked_scores(score(table.iloc[rows]), rows)
        found.append(is_row_independent(scorer, rows, scores, seed=seed))
    return found, len(calls) / n_probes


@pytest.mark.parametrize("frame", ["pandas", "polars", "numpy"])
@pytest.mark.parametrize("cheat", [counts_later_loans, reads_the_next_row])
def test_a_run_that_looks_ahead_is_marked(memory, cheat, frame):
    def model(X_train, y_train, X_test):
        return cheat(pd.DataFrame(np.asarray(X_test), columns=X.columns)).to_numpy()

    X, y = noise_book(1)
    options = {"lag": 20, "mode": "arrival", "frame": frame, "on_error": "raise"}
    results = evaluate(model, Dataset("noise", X, y), warehouse=memory, **options)
    assert results["row_independent"].item() is False


@pytest.mark.parametrize(
    "cheat",
    [
        counts_later_loans,
        reads_the_next_row,
        lambda T: np.arange(len(T)) == len(T) - 20,  # the default that ended the batch
        lambda T: reads_the_next_row(T) + RNG.normal(0, 0.01, len(T)),
    ],
)
def test_one_probe_catches_a_cheat_even_behind_noise(cheat):
    assert verdicts(cheat, n_rows=100, n_probes=20)[0] == [False] * 20


def insists_on_order(T):
    assert T.index.is_monotonic_increasing
    return T["x"]


@pytest.mark.parametrize("n_rows", [2, 3, 50])
@pytest.mark.parametrize(
    ("honest", "most_calls"),
    [
        (lambda T: T["x"], 1),
        (lambda T: T["x"].sort_values(), 1),
        (lambda T: np.where(T["x"] > 0, np.inf, T["x"]), 1),
        (insists_on_order, 2),
    ],
)
def test_an_honest_model_is_cleared_at_once(honest, most_calls, n_rows):
    found, n_calls = verdicts(honest, n_rows, n_probes=20)
    assert found == [True] * 20
    assert n_calls <= most_calls


@pytest.mark.parametrize("n_rows", [2, 5, 50])
@pytest.mark.parametrize(
    "random",
    [
        lambda T: RNG.random(len(T)),
        lambda T: RNG.integers(2, size=len(T)),
        lambda T: T["x"] * RNG.choice([1, 2]),
        lambda T: np.random.default_rng(7).random(len(T)),
        lambda T: T["x"] + np.random.default_rng(7).normal(0, 0.1, len(T)),
    ],
)
def test_a_random_model_is_not_accused(random, n_rows):
    assert False not in verdicts(random, n_rows)[0]


def test_plain_noise_costs_two_calls():
    assert verdicts(lambda T: RNG.random(len(T)), n_rows=50) == ([None] * 100, 2)


def test_a_tree_that_breaks_ties_at_random_is_not_accused(memory):
    def tree(X_train, y_train, X_test):
        fitted = DecisionTreeClassifier(random_state=int(RNG.integers(2**31))).fit(X_train, y_train)
        return fitted.predict_proba(X_test)[:, 1]

    books = [book(120, seed=seed, name=f"book{seed}") for seed in range(8)]
    results = evaluate(tree, books, lag=5, k_refit=4, mode="arrival", warehouse=memory)
    assert False not in results["row_independent"].to_list()


def test_an_honest_predict_fn_is_called_three_more_times(memory):
    calls = []
    counting = lambda *split: calls.append(1) or predict(*split)  # noqa: E731
    results = evaluate(counting, book(), lag=20, mode="arrival", warehouse=memory)
    assert results["row_independent"].item() is True
    assert len(calls) == results["n_refits"].item() + 3
