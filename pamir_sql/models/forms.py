"""Every form of model as a `Model`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from pamir_sql.models.baselines import fit_gbdt, fit_logistic, gbdt_baseline, logistic_baseline
from pamir_sql.models.description import Param, params_of, versions_of
from pamir_sql.models.encoding import Encoded
from pamir_sql.protocols.refits import Labels, Positions

if TYPE_CHECKING:
    import polars as pl

Categories = Mapping[str, tuple[str, ...] | None]
Scorer = Callable[[Positions], Any]
FitFn = Callable[[Callable[[], Any], Labels], Callable[[Any], Any]]


class Learner(Protocol):
    """A model with one dataset's features, which is all that a worker needs."""

    def load(self) -> None:
        """Do the imports and conversions that are no part of any one refit."""

    def fit(self, train: Positions, y: Labels) -> Scorer: ...


@dataclass(frozen=True)
class Model:
    """`source` is what the user gave. A model that `is_pure` keeps no state between refits, so it
    may go to workers unasked; `typical_seconds` is a first guess at the cost of its refits.
    `library` is the slow import that its first refit will need. `params` is flat and safe as
    JSON, and `versions` gives the version of each library that the model comes from.
    """

    name: str
    source: Any
    on: Callable[["pl.DataFrame", Categories], Learner]
    library: str
    is_pure: bool = False
    typical_seconds: float = 0.0
    params: dict[str, Param] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Baseline:
    predict_fn: Callable[..., Any]
    fit: Callable[[Encoded, Positions, Labels], Scorer]
    package: str
    library: str
    typical_seconds: float

    def on(self, features: "pl.DataFrame", categories: Categories) -> Learner:
        return _BaselineLearner(self, Encoded.of(features))


@dataclass(frozen=True)
class _BaselineLearner:
    baseline: _Baseline
    table: Encoded

    def load(self) -> None:
        import_module(self.baseline.library)

    def fit(self, train: Positions, y: Labels) -> Scorer:
        return self.baseline.fit(self.table, train, y)


@dataclass
class _UserLearner:
    fit_fn: FitFn
    frame: str
    features: "pl.DataFrame"
    categories: Categories

    @cached_property
    def _select(self) -> Callable[[Positions], Any]:
        from pamir_sql.models.frames import FRAMES

        return FRAMES[self.frame](self.features)

    def load(self) -> None:
        self._select(slice(0, 0))

    def fit(self, train: Positions, y: Labels) -> Scorer:
        scorer = self.fit_fn(partial(self._select, train), y)
        return lambda rows: scorer(self._select(rows))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fit_fn, self.frame, self.features, self.categories)


_BASELINES = {
    "logistic": _Baseline(logistic_baseline, fit_logistic, "scipy", "scipy.optimize", 0.003),
    "gbdt": _Baseline(gbdt_baseline, fit_gbdt, "scikit-learn", "sklearn.ensemble", 0.1),
}


def as_model(source: Any, frame: str) -> Model:
    """Recognise the form of `source`; `frame` is the kind of table that it wants."""
    for name, baseline in _BASELINES.items():
        if source is baseline.predict_fn or (isinstance(source, str) and source == name):
            shown = name if isinstance(source, str) else _name_of(source)
            return Model(
                shown,
                baseline.predict_fn,
                baseline.on,
                baseline.library,
                is_pure=True,
                typical_seconds=baseline.typical_seconds,
                versions={baseline.package: version(baseline.package)},
            )
    if isinstance(source, type):
        raise ValueError(f"model must be an instance, not a class: pass {source.__name__}()")
    adapter: Callable[..., Any]
    if hasattr(source, "fit"):
        _check_estimator(source)
        adapter = _fit_estimator
    else:
        adapter = _fit_then_score if _is_fit_fn(source) else _predict_at_once
    learner = partial(_UserLearner, partial(adapter, source), frame)
    return Model(
        _name_of(source),
        source,
        learner,
        "pandas",
        is_pure=adapter is _fit_estimator,
        params=params_of(source),
        versions=versions_of(source),
    )


def _predict_at_once(predict_fn: Any, X_train: Callable[[], Any], y: Labels) -> Any:
    # A probe calls again, and must not get what the first call wrote into.
    return lambda X_test: predict_fn(X_train(), y.copy(), X_test)


def _fit_then_score(fit_fn: Any, X_train: Callable[[], Any], y: Labels) -> Any:
    scorer = fit_fn(X_train(), y)
    if not callable(scorer):
        raise TypeError(
            "a model of two arguments must return a function that scores rows; "
            f"got {type(scorer).__name__}"
        )
    return scorer


def _fit_estimator(template: Any, X_train: Callable[[], Any], y: Labels) -> Any:
    from sklearn.base import clone

    estimator = clone(template, safe=False)
    estimator.fit(X_train(), y)
    if not hasattr(estimator, "predict_proba"):
        return estimator.decision_function
    default_class = list(getattr(estimator, "classes_", (0, 1))).index(1)

    def score(X: Any) -> Any:
        probabilities = np.asarray(estimator.predict_proba(X))
        return probabilities[:, default_class] if probabilities.ndim == 2 else probabilities

    return score


def _check_estimator(estimator: Any) -> None:
    if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise ValueError(
            f"model {_name_of(estimator)} has neither predict_proba nor decision_function"
        )


def _is_fit_fn(source: Any) -> bool:
    """Tell `fit_fn(X, y)` from `predict_fn(X, y, X_test)`, and refuse anything else."""
    if callable(source):
        signature = inspect.signature(source)
        # A third argument may be optional: `X_test=None` or `*args`, but not `C=1.0`.
        third = "".join(str(p).lower() for p in [*signature.parameters.values()][2:3])
        takes_any = any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values())
        if _takes(signature, 2) and not (takes_any or third.startswith(("x_", "xt", "test"))):
            return True
        if _takes(signature, 3):
            return False
    raise ValueError(
        "model must be 'logistic', 'gbdt', a scikit-learn style estimator, "
        f"predict_fn(X_train, y_train, X_test) or fit_fn(X_train, y_train); got {source!r}"
    )


def _takes(signature: inspect.Signature, arguments: int) -> bool:
    try:
        signature.bind(*range(arguments))
    except TypeError:
        return False
    return True


def _name_of(source: Any) -> str:
    if isinstance(source, partial):
        return _name_of(source.func)
    return str(getattr(source, "__name__", type(source).__name__))
