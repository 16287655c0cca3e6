"""Every form of model as a `Model`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Protocol

from pamir_sql.models.baselines import fit_gbdt, fit_logistic, gbdt_baseline, logistic_baseline
from pamir_sql.models.categories import Categories, CategoryRules, Factorised, factorise
from pamir_sql.models.description import Param, params_of, versions_of
from pamir_sql.models.encoding import Encoded
from pamir_sql.models.estimators import category_rules, fit_estimator
from pamir_sql.models.functions import FitFn, as_fit_fn
from pamir_sql.protocols.refits import Labels, Positions

if TYPE_CHECKING:
    import polars as pl

    from pamir_sql.models.frames import Select

Scorer = Callable[[Positions], Any]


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
    rules: CategoryRules
    frame: str
    features: "pl.DataFrame"
    categories: Categories

    @cached_property
    def _select(self) -> "Select":
        from pamir_sql.models.frames import FRAMES

        return FRAMES[self.frame](self.features)

    @cached_property
    def _factorised(self) -> list[Factorised]:
        return factorise(self.features, self.categories, self.rules)

    def load(self) -> None:
        self._frames_for(slice(0, 0))(slice(0, 0))

    def fit(self, train: Positions, y: Labels) -> Scorer:
        select = self._frames_for(train)
        scorer = self.fit_fn(partial(select, train), y)
        return lambda rows: scorer(select(rows))

    def _frames_for(self, train: Positions) -> Callable[[Positions], Any]:
        categories = [column.fitted_on(train, self.rules) for column in self._factorised]
        return lambda rows: self._select(rows, categories)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fit_fn, self.rules, self.frame, self.features, self.categories)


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
    fit_fn: FitFn
    if is_estimator := hasattr(source, "fit"):
        _check_estimator(source)
        fit_fn, rules = partial(fit_estimator, source), category_rules(source)
    else:
        fit_fn, rules = as_fit_fn(source), CategoryRules()
    return Model(
        _name_of(source),
        source,
        partial(_UserLearner, fit_fn, rules, frame),
        "pandas",
        is_pure=is_estimator,
        params=params_of(source),
        versions=versions_of(source),
    )


def _check_estimator(estimator: Any) -> None:
    if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise ValueError(
            f"model {_name_of(estimator)} has neither predict_proba nor decision_function"
        )


def _name_of(source: Any) -> str:
    if isinstance(source, partial):
        return _name_of(source.func)
    return str(getattr(source, "__name__", type(source).__name__))
