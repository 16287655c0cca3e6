"""A model given as `predict_fn(X_train, y_train, X_test)` or `fit_fn(X_train, y_train)`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pamir_sql.protocols.refits import Labels

Score = Callable[[Any], Any]
# The training rows come from a call, so that each use of them gets a frame of its own.
FitFn = Callable[[Callable[[], Any], Labels], Score]


def as_fit_fn(source: Any) -> FitFn:
    """Tell the two forms apart, and refuse anything else."""
    if callable(source):
        signature = inspect.signature(source)
        parameters = list(signature.parameters.values())
        takes_any = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
        may_fit, may_predict = _takes(signature, 2) and not takes_any, _takes(signature, 3)
        if may_fit and may_predict:
            return _EitherForm(source, third_default=parameters[2].default)
        if may_fit or may_predict:
            return partial(_fit_then_score if may_fit else _predict_at_once, source)
    raise ValueError(
        "model must be 'logistic', 'gbdt', a scikit-learn style estimator, "
        f"predict_fn(X_train, y_train, X_test) or fit_fn(X_train, y_train); got {source!r}"
    )


@dataclass
class _EitherForm:
    """`f(X, y, test_size=0.2)` and `f(X, y, X_test=None)` differ only in what they return.

    It is a `fit_fn` if two arguments give a function. The first call that works settles it.
    """

    function: Any
    third_default: Any
    settled: FitFn | None = None

    def __call__(self, X_train: Callable[[], Any], y: Labels) -> Score:
        if self.settled is not None:
            return self.settled(X_train, y)
        try:
            score = _fit_then_score(self.function, X_train, y.copy())
        except Exception as error:
            return partial(self._predict, X_train, y, error)
        self.settled = partial(_fit_then_score, self.function)
        return score

    def _predict(
        self, X_train: Callable[[], Any], y: Labels, fit_error: Exception, X_test: Any
    ) -> Any:
        try:
            scores = _predict_at_once(self.function, X_train, y)(X_test)
        except Exception:
            # Both ways failed. Only a third parameter that defaults to None looks like `X_test`.
            if self.third_default is None:
                raise
            raise fit_error from None
        if callable(scores):
            raise fit_error
        self.settled = partial(_predict_at_once, self.function)
        return scores


def _predict_at_once(predict_fn: Any, X_train: Callable[[], Any], y: Labels) -> Score:
    # A probe calls again, and must not get what the first call wrote into.
    return lambda X_test: predict_fn(X_train(), y.copy(), X_test)


def _fit_then_score(fit_fn: Any, X_train: Callable[[], Any], y: Labels) -> Score:
    score: Score = fit_fn(X_train(), y)
    if not callable(score):
        raise TypeError(
            "a model of two arguments must return a function that scores rows; "
            f"got {type(score).__name__}"
        )
    return score


def _takes(signature: inspect.Signature, arguments: int) -> bool:
    try:
        signature.bind(*range(arguments))
    except TypeError:
        return False
    return True
