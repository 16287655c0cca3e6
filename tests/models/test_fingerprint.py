import subprocess
import sys
from functools import partial

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pamir_sql.models.fingerprint import fingerprint

SOURCE = """
from math import sqrt
PARAMS = {"depth": 3, "columns": {"a", "b", "c"}}
calls, counts, total = [], {"n": 0}, 0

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

def model(X, y, T, scale=1.5):
    global total
    total += 1
    calls.append(1)
    counts["n"] += 1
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
        ("import sqrt", "import log as sqrt"),
    ],
)
def test_code_and_parameters_count(old, new):
    assert fingerprint(define(SOURCE)) != fingerprint(define(SOURCE.replace(old, new)))


def test_comments_lines_and_state_do_not_count():
    model = define("# moved down\n\n" + SOURCE)
    model(None, None, [1, 2])
    assert fingerprint(model) == fingerprint(define(SOURCE))


def test_another_process_gets_the_same():
    code = (
        "from pamir_sql.models.fingerprint import fingerprint\n"
        f"space = {{'__name__': 'notebook'}}; exec({SOURCE!r}, space)\n"
        "print(fingerprint(space['model']))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == fingerprint(define(SOURCE))


@pytest.mark.parametrize(
    "make",
    [
        lambda c: lambda X, y, T: T * c,
        lambda c: partial(define(SOURCE), scale=c),
        lambda c: make_pipeline(LogisticRegression(C=c)),
        lambda c: make_pipeline(FunctionTransformer(lambda X: X * c), LogisticRegression()),
    ],
)
def test_closures_partials_and_estimators(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))
