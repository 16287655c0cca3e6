import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from text_book import GRADES, TRAIN, as_categories, scores_of, text_book

from pamir_sql import Dataset, evaluate_one
from pamir_sql.models.forms import as_model

SHUFFLED = np.random.default_rng(0).permutation(600)


def frames_of(dataset, frame, train, test):
    def handed(X_train, y_train, X_test):
        return X_train, X_test

    learner = as_model(handed, frame).on(dataset.X, dataset.categories)
    return learner.fit(train, dataset.y[train])(test)


@pytest.mark.parametrize(
    ("train", "test"),
    [(TRAIN, slice(400, 600)), (slice(0, 3), slice(3, 9)), (SHUFFLED[:50], SHUFFLED[50:])],
)
def test_levels_come_from_the_training_rows(train, test):
    dataset = text_book(categories={"grade": GRADES, "town": None, "late": None})
    table = dataset.X.to_pandas()
    expected = as_categories(table.iloc[train], table.iloc[test], dataset.categories)
    for ours, naive in zip(frames_of(dataset, "pandas", train, test), expected, strict=True):
        pd.testing.assert_frame_equal(ours, naive)
        assert ours["purpose"].dtype == "str"
    for ours, naive in zip(frames_of(dataset, "polars", train, test), expected, strict=True):
        for name in dataset.categories:
            assert ours[name].dtype == pl.Enum(list(naive[name].cat.categories))
            assert ours[name].to_list() == [None if pd.isna(v) else v for v in naive[name]]


def test_the_categories_of_a_users_frame_arrive_as_they_were():
    X = pd.DataFrame(
        {
            "term": pd.Categorical([60, 36, 120, None] * 50, [120, 60, 36], ordered=True),
            "branch": pd.Categorical([7, 11] * 100),
            "home": pd.Categorical(["rent", "own"] * 100),
        }
    )
    y = np.random.default_rng(0).integers(2, size=200)
    dataset = Dataset.from_frame(X.assign(y=y), target="y", name="frame")
    _, test = frames_of(dataset, "pandas", slice(0, 100), slice(100, 200))
    for name in X:
        assert test[name].cat.categories.tolist() == X[name].cat.categories.tolist()
        assert test[name].cat.codes.tolist() == X[name].cat.codes[100:].tolist()
        assert test[name].cat.ordered == X[name].cat.ordered


def test_a_selector_finds_the_categories(memory):
    selector = make_column_selector(dtype_include="category")
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), selector))
    dataset = text_book(categories={"grade": GRADES})
    row = evaluate_one(
        make_pipeline(encoder, LogisticRegression()), dataset, lag=20, k_refit=50, warehouse=memory
    )
    assert row["auc"] > 0.65


def test_bare_gradient_boosting_takes_text():
    dataset, booster = text_book(), HistGradientBoostingClassifier(max_iter=5)
    table = dataset.X.to_pandas()
    train, test = as_categories(table[:400], table[400:], dict.fromkeys(table.select_dtypes("str")))
    ours = scores_of(booster, dataset)
    assert ours.tolist() == booster.fit(train, dataset.y[TRAIN]).predict_proba(test)[:, 1].tolist()


def test_bare_gradient_boosting_keeps_as_many_common_levels_as_it_can_take():
    y = np.arange(600) % 2
    names = [f"z{i % 4}" if i % 4 < 2 or i >= 400 else f"rare {i}" for i in range(600)]
    dataset = Dataset("employers", pl.DataFrame({"employer": names}), y)
    scores = scores_of(HistGradientBoostingClassifier(max_iter=20, max_bins=8), dataset)
    common, also_common, unseen, also_unseen = scores[:4]
    assert common < unseen == also_unseen < also_common


@pytest.mark.parametrize("frame", ["pandas", "polars", "numpy"])
def test_every_frame_takes_shuffled_positions(frame):
    dataset, rows = text_book(categories={"grade": GRADES}), SHUFFLED[SHUFFLED >= 400]
    whole = frames_of(dataset, frame, TRAIN, slice(400, 600))[1]
    shuffled = frames_of(dataset, frame, TRAIN, rows)[1]
    expected = whole.loc[rows] if frame == "pandas" else whole[rows - 400]
    assert pd.DataFrame(np.asarray(shuffled)).equals(pd.DataFrame(np.asarray(expected)))


@pytest.mark.parametrize("baseline", ["logistic", "gbdt"])
def test_a_baseline_scores_shuffled_positions_to_the_bit(baseline):
    dataset, rows = text_book(), SHUFFLED[SHUFFLED >= 400][:77]
    in_order = scores_of(baseline, dataset)
    assert scores_of(baseline, dataset, rows).tolist() == in_order[rows - 400].tolist()
