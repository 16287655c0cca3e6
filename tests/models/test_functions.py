import pytest
from support import book

from pamir_sql import evaluate_one


@pytest.fixture
def run(memory):
    return lambda model: evaluate_one(model, book(), lag=20, on_error="ignore", warehouse=memory)


@pytest.mark.parametrize(
    "model",
    [
        lambda X, y, test_size=0.2: lambda T: T["x"] * test_size,
        lambda X, y, x_columns=None: lambda T: T[x_columns or "x"],
        lambda X, y, X_test=None: X_test["x"],
        lambda X, y, rows=None: rows["x"],
        lambda X, y, rows=(): rows["x"] if len(rows) else None,
        lambda *split: split[2]["x"],
    ],
)
def test_an_optional_third_parameter_is_told_by_what_comes_back(run, model):
    assert run(model)["auc"] == run(lambda X, y, T: T["x"])["auc"]


def test_the_form_is_tried_out_only_once(run):
    lone_calls = []

    def model(X, y, rows=None):
        return lone_calls.append(len(X)) if rows is None else rows["x"]

    assert run(model)["n_refits"] > len(lone_calls) == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda X, y, test_size=0.2: X["typo" if test_size < 1 else "x"], "KeyError: 'typo'"),
        (lambda X, y, X_test=None: X_test["typo"], "KeyError: 'typo'"),
        (lambda X, y, C=1.0: {"C": float(C)}, "must return a function that scores rows; got dict"),
    ],
)
def test_a_failure_is_the_models_own_and_not_that_of_the_other_form(run, model, message):
    assert message in run(model)["errors"][0]
