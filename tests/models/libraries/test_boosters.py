import catboost
import lightgbm
import numpy as np
import polars as pl
import pytest
import xgboost
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from text_book import GRADES, TRAIN, as_categories, scores_of, text_book

from pamir_sql import Dataset, evaluate_one
from pamir_sql.models.fingerprint import fingerprint
from pamir_sql.models.forms import as_model

TEXT = ["grade", "town", "purpose", "late"]
BOOSTERS = {
    lightgbm: lambda **more: lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, **more),
    xgboost: lambda **more: xgboost.XGBClassifier(n_estimators=5, **more),
    catboost: lambda **more: catboost.CatBoostClassifier(iterations=5, verbose=0, **more),
}
every_library = pytest.mark.parametrize("library", BOOSTERS, ids=lambda module: module.__name__)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@every_library
@pytest.mark.parametrize("categories", [{}, {"grade": GRADES, "town": None}])
def test_a_bare_booster_takes_text_and_categories(library, categories, memory, tmp_path):
    booster, dataset = BOOSTERS[library](), text_book(categories)
    before = fingerprint(booster)
    row = evaluate_one(booster, dataset, lag=20, k_refit=40, on_error="raise", warehouse=memory)
    assert row["auc"] > 0.6
    assert row["row_independent"] is not False
    assert fingerprint(booster) == before
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "by_hand", [BOOSTERS[lightgbm](), BOOSTERS[xgboost](enable_categorical=True)]
)
def test_the_scores_equal_those_on_categories_made_by_hand(by_hand):
    dataset = text_book()
    table = dataset.X.to_pandas().drop(columns="late")
    train, test = as_categories(table[:400], table[400:], dict.fromkeys(TEXT[:3]))
    expected = clone(by_hand).fit(train, dataset.y[TRAIN]).predict_proba(test)[:, 1]
    assert scores_of(by_hand, dataset).tolist() == expected.tolist()


@pytest.mark.parametrize("cat_features", [None, TEXT, [0, 2, 3, 4]])
def test_catboost_gets_gaps_and_unseen_levels_as_one_level(cat_features):
    dataset = text_book()
    table = dataset.X.to_pandas()
    train, test = (
        part.astype(dict.fromkeys(TEXT, object)).fillna("(missing)")
        for part in as_categories(table[:400], table[400:], dict.fromkeys(TEXT))
    )
    by_hand = BOOSTERS[catboost](cat_features=TEXT).fit(train, dataset.y[TRAIN])
    ours = scores_of(BOOSTERS[catboost](cat_features=cat_features), dataset)
    assert ours.tolist() == by_hand.predict_proba(test)[:, 1].tolist()


@every_library
def test_the_alphabet_of_the_levels_does_not_matter(library):
    def scores(levels):
        column = [sorted(levels)[row % 6] for row in range(600)]
        dataset = Dataset("towns", pl.DataFrame({"town": column}), np.arange(600) % 2)
        return scores_of(BOOSTERS[library](), dataset).tolist()

    assert scores(["да", "ад", "дд", "ля", "яд", "яя"]) == scores("abcdef")


def test_catboost_keeps_its_free_text():
    notes = [f"paid {'late' if row % 2 else 'early'} again" for row in range(600)]
    X = pl.DataFrame({"note": notes, "town": ["a", "b", None] * 200})
    booster = BOOSTERS[catboost](text_features=["note"])
    early, late = scores_of(booster, Dataset("notes", X, np.arange(600) % 2))[:2]
    assert early < late


def test_catboost_in_a_pipeline_on_workers(memory):
    pipeline = make_pipeline(
        FunctionTransformer(lambda X: X[["grade", "x"]]), BOOSTERS[catboost](cat_features=["grade"])
    )
    here, there = (
        evaluate_one(pipeline, text_book(), lag=20, k_refit=40, n_jobs=n_jobs, warehouse=memory)
        for n_jobs in (1, 2)
    )
    assert here["auc"] == there["auc"] > 0.6
    assert not pipeline[-1].is_fitted()


@every_library
def test_parameters_versions_and_fingerprints(library):
    make = BOOSTERS[library]
    model = as_model(make(max_depth=3), "pandas")
    assert model.params["max_depth"] == 3
    assert model.versions == {library.__name__: library.__version__}
    assert library.__name__ in as_model(make_pipeline(make()), "pandas").versions
    first, same, other = (fingerprint(make(max_depth=depth)) for depth in (3, 3, 4))
    assert first == same != other


@pytest.mark.parametrize(
    ("booster", "prints"),
    [
        (lightgbm.LGBMClassifier(n_estimators=5), False),
        (lightgbm.LGBMClassifier(n_estimators=5, verbosity=1), True),
        (catboost.CatBoostClassifier(iterations=5), False),
        (catboost.CatBoostClassifier(iterations=5, silent=True), False),
        (catboost.CatBoostClassifier(iterations=5, logging_level="Verbose"), True),
    ],
)
def test_a_booster_prints_only_if_it_is_asked_to(booster, prints, capfd):
    given = booster.get_params()
    scores_of(booster, text_book())
    assert any(capfd.readouterr()) == prints
    assert booster.get_params() == given
