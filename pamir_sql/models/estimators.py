"""Estimators in the style of scikit-learn, and what the boosting libraries need to take text."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from pamir_sql.models.categories import CategoryRules
from pamir_sql.models.description import versions_of
from pamir_sql.models.functions import Score
from pamir_sql.protocols.refits import Labels

_LIGHTGBM = "lightgbm.LGBMModel"
_XGBOOST = "xgboost.XGBModel"
_CATBOOST = "catboost.CatBoost"
_HIST_GRADIENT_BOOSTING = "sklearn.HistGradientBoostingClassifier"
# Left alone, these print several lines for every fit, and CatBoost one for every tree.
_QUIETLY: dict[str, dict[str, Any]] = {_LIGHTGBM: {"verbose": -1}, _CATBOOST: {"verbose": False}}
_LOGGING_PARAMS = ("verbose", "verbosity", "silent", "logging_level")


def fit_estimator(template: Any, X_train: Callable[[], Any], y: Labels) -> Score:
    estimator, X = unfitted(template), X_train()
    if settings := _booster_settings(estimator, X):
        estimator.set_params(**settings)
    estimator.fit(X, y)
    if not hasattr(estimator, "predict_proba"):
        margins: Score = estimator.decision_function
        return margins
    default_class = list(getattr(estimator, "classes_", (0, 1))).index(1)

    def score(X: Any) -> Any:
        probabilities = np.asarray(estimator.predict_proba(X))
        return probabilities[:, default_class] if probabilities.ndim == 2 else probabilities

    return score


def unfitted(thing: Any) -> Any:
    """A copy with the same parameters, and nothing that an earlier fit has learned."""
    from sklearn.base import clone

    try:
        return clone(thing, safe=False)
    except RuntimeError:
        # `clone` refuses an estimator that copies its parameters, as CatBoost does, and with it
        # any pipeline that holds one.
        if isinstance(thing, list | tuple):
            return type(thing)(map(unfitted, thing))
        if not hasattr(thing, "get_params"):
            return deepcopy(thing)
        params = thing.get_params(deep=False)
        return type(thing)(**{name: unfitted(value) for name, value in params.items()})


def category_rules(estimator: Any) -> CategoryRules:
    """The boosters refuse text but take categories, each within limits of its own."""
    classes = _classes_of(estimator)
    if _XGBOOST in classes:
        # It confuses levels whose names are not ASCII, and fails on an empty list of names.
        return CategoryRules(all_text=True, numbered=True)
    if _CATBOOST in classes:
        free_text = tuple(estimator.get_params().get("text_features") or ())
        return CategoryRules(all_text=True, free_text=free_text, numbered=True, fills_gaps=True)
    if _HIST_GRADIENT_BOOSTING in classes:
        return CategoryRules(all_text=True, most_levels=estimator.max_bins)
    if _LIGHTGBM in classes:
        return CategoryRules(all_text=True)
    # optbinning is the other way round: it bins text, and takes a category for a number.
    return CategoryRules(takes_categories="optbinning" not in versions_of(estimator))


def _booster_settings(estimator: Any, X: Any) -> dict[str, Any]:
    classes = _classes_of(estimator)
    settings: dict[str, Any] = {}
    if _XGBOOST in classes and _category_columns(X):
        settings["enable_categorical"] = True
    if _CATBOOST in classes:
        given = estimator.get_params()
        if given.get("cat_features") is None and _category_columns(X):
            settings["cat_features"] = _category_columns(X)
        # Or all refits, on all workers, write over each other in the user's folder.
        if not given.keys() & {"allow_writing_files", "train_dir"}:
            settings["allow_writing_files"] = False
    for library in classes & _QUIETLY.keys():
        if all(estimator.get_params().get(name) is None for name in _LOGGING_PARAMS):
            settings |= _QUIETLY[library]
    return settings


def _category_columns(X: Any) -> list[str]:
    return list(X.select_dtypes("category")) if hasattr(X, "select_dtypes") else []


def _classes_of(estimator: Any) -> set[str]:
    """By name, since these libraries are the user's to install and slow to import."""
    return {f"{cls.__module__.partition('.')[0]}.{cls.__name__}" for cls in type(estimator).__mro__}
