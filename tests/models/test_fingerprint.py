import os
import subprocess
import sys
import threading
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pamir_sql.models.fingerprint import fingerprint, fingerprinted

SOURCE = """
import dataclasses, enum, functools, threading
from math import sqrt
import numpy as np, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

PARAMS = {"depth": 3, "columns": {"a", "b", "c"}}
calls, counts, total = [], {"n": 0}, 0

lock, estimator = threading.Lock(), LogisticRegression(C=0.25)
champion = DecisionTreeClassifier(random_state=0).fit([[0], [1], [2]], [0, 1, 1])
rates = pd.DataFrame({"grade": ["A", "B"], "rate": [0.01, 0.02]})

class Link(enum.Enum):
    LOGIT, PROBIT = 1, 2

@dataclasses.dataclass(frozen=True)
class Config:
    link: Link = Link.LOGIT

    @property
    def floor(self):
        return 0.003

config = Config()

@functools.cache
def helper(x):
    return helper(x - 1) if x else 2

class Scorer:
    offset = 5
    def __init__(self):
        self.weight, self.used = 7, 0
    def __call__(self, x):
        self.used += 1
        return x * self.weight + self.offset

scorer = Scorer()

@np.errstate(all='ignore')
def model(X, y, T, scale=1.5):
    global total
    total += 1
    calls.append(1)
    counts["n"] += 1
    with lock:
        estimator.fit([[0], [1]], [0, 1])
    if X in {"north", "south", "east", "west"}:
        return champion, rates, config
    return [sqrt(helper(PARAMS["depth"])) + scorer(1) + 4 for _ in T]
"""


def define(source):
    namespace = {"__name__": "notebook"}
    exec(source, namespace)
    return namespace["model"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 4", "+ 5"),
        ("+ 4", "- 4"),
        ("1.5", "2.5"),
        ('"depth": 3', '"depth": 4'),
        ("else 2", "else 3"),
        ("= 7, 0", "= 8, 0"),
        ("offset = 5", "offset = 6"),
        ("x * self", "x / self"),
        ("C=0.25", "C=0.5"),
        ("[0, 1, 1])", "[0, 0, 1])"),
        ("0.02]", "0.03]"),
        ("= Link.LOGIT", "= Link.PROBIT"),
        ("0.003", "0.004"),
        ('"west"', '"middle"'),
        ("import sqrt", "import log as sqrt"),
    ],
)
def test_code_and_parameters_count(old, new):
    assert fingerprint(define(SOURCE)) != fingerprint(define(SOURCE.replace(old, new)))


def test_comments_and_lines_do_not_count():
    assert fingerprint(define("# moved down\n\n" + SOURCE)) == fingerprint(define(SOURCE))


def test_what_a_model_does_to_itself_does_not_count_but_a_later_edit_does():
    model = define(SOURCE)
    for _ in range(2):
        with fingerprinted(model) as during:
            model(None, None, [1, 2])
        assert fingerprint(model) == during == fingerprint(define(SOURCE))
    model.__wrapped__.__globals__["counts"]["limit"] = 5
    assert fingerprint(model) != during


def test_any_process_gets_the_same_from_a_command_or_a_file(tmp_path):
    code = f"{SOURCE}\nfrom pamir_sql.models.fingerprint import *\nprint(fingerprint(model))"
    (script := tmp_path / "script.py").write_text(code)
    for seed, arguments in (("1", ["-c", code]), ("2", [script])):
        printed = subprocess.check_output(
            [sys.executable, *arguments], env={**os.environ, "PYTHONHASHSEED": seed}, text=True
        )
        assert printed.strip() == fingerprint(define(SOURCE))


def test_what_cannot_be_pickled_hashes_alike_from_any_depth_of_calls():
    class Session:
        def __init__(self, path):
            self.path, self.ready, self.owner = path, threading.Event(), self

        def __reduce__(self):
            raise TypeError("not to be pickled")

    def from_depth(depth, model):
        return from_depth(depth - 1, model) if depth else fingerprint(model)

    assert len({from_depth(depth, holding(Session("a"))) for depth in range(8)}) == 1
    assert fingerprint(holding(Session("a"))) != fingerprint(holding(Session("b")))


def test_an_earlier_fit_is_no_part_of_an_estimator():
    fitted = LogisticRegression().fit([[0], [1]], [0, 1])
    assert fingerprint(fitted) == fingerprint(LogisticRegression())


def test_two_functions_on_one_line_differ():
    assert len(set(map(fingerprint, (lambda X, y, T: T + 1, lambda X, y, T: T - 1)))) == 2


def setting_an_attribute(C):
    def fit(X, y):
        estimator = LogisticRegression()
        estimator.C = C
        return estimator.fit(X, y).decision_function

    return fit


def holding(thing):
    return lambda X, y, T: thing


def using_a_module_of_ones_own(c):
    settings = ModuleType("settings")
    settings.C, settings.unused = c, np.random.default_rng().random()
    return lambda X, y, T: [row * settings.C for row in T]


@pytest.mark.parametrize(
    "make",
    [
        lambda c: lambda X, y, T: T * c,
        setting_an_attribute,
        using_a_module_of_ones_own,
        lambda c: lambda X, y, T, *, scale=c: T * scale,
        lambda c: holding(np.r_[np.zeros(5000), c, np.zeros(5000)]),
        lambda c: holding(pd.Series([c])),
        lambda c: holding(pl.col("x") * c),
        lambda c: holding(SimpleNamespace(lock=threading.Lock(), C=c)),
        lambda c: holding(np.random.default_rng(c)),
        lambda c: holding(LogisticRegression(C=c).fit),
        lambda c: partial(define(SOURCE), scale=c),
        lambda c: make_pipeline(LogisticRegression(C=c)),
        lambda c: make_pipeline(FunctionTransformer(lambda X: X * c), LogisticRegression()),
    ],
)
def test_closures_partials_and_estimators(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))
