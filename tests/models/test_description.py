import json
from functools import partial

import numpy as np
import scipy
import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pamir_sql.models.description import LONGEST_TEXT, MOST_PARAMS
from pamir_sql.models.forms import as_model

SCIKIT_LEARN = {"scikit-learn": sklearn.__version__}


def described(source):
    model = as_model(source, "pandas")
    assert json.loads(json.dumps(model.params, allow_nan=False)) == model.params
    return model


def fit(X, y, **settings):
    return LogisticRegression(**settings).fit(X, y).decision_function


def test_an_estimator_gives_its_parameters():
    estimator = LogisticRegression(C=np.float32(0.5))
    assert described(estimator).params == estimator.get_params()
    assert described(estimator).versions == SCIKIT_LEARN


def test_a_pipeline_gives_those_of_its_steps_and_no_address():
    numbers = make_column_selector(dtype_include="number")
    params = described(
        make_pipeline(
            make_column_transformer((SimpleImputer(), numbers)),
            FunctionTransformer(lambda X: X),
            LogisticRegression(class_weight={0: 1, 1: 5}, random_state=np.random.RandomState(0)),
        )
    ).params
    assert params["logisticregression"] == "LogisticRegression"
    assert params["logisticregression__class_weight__1"] == 5
    assert params["columntransformer__simpleimputer__missing_values"] == "nan"
    assert params["functiontransformer__func"] == "<lambda>"
    assert "0x" not in json.dumps(params)


def test_a_partial_gives_its_keywords():
    model = described(partial(fit, columns={"b", "a"}, grid={"depth": 3}, on=SimpleImputer()))
    expected = {"columns": "{'a', 'b'}", "grid__depth": 3, "on__strategy": "mean"}
    assert expected.items() <= model.params.items()
    assert model.versions == SCIKIT_LEARN


def test_functions_and_baselines_have_versions_but_no_parameters():
    assert (described(fit).params, described(fit).versions) == ({}, SCIKIT_LEARN)
    assert (described("gbdt").params, described("gbdt").versions) == ({}, SCIKIT_LEARN)
    assert described("logistic").versions == {"scipy": scipy.__version__}


def test_parameters_are_bounded_and_long_ones_still_differ():
    endless = {}
    endless["again"] = endless
    first, second = (
        described(
            partial(fit, names=[*range(999), last], loop=endless, many=dict.fromkeys(range(999)))
        ).params
        for last in (1, 2)
    )
    assert (len(first), len(first["names"])) == (MOST_PARAMS, LONGEST_TEXT)
    assert first["names"] != second["names"]
