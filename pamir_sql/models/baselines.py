"""The two reference models."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pamir_sql.models.encoding import Encoded, Matrix, stacked
from pamir_sql.protocols.refits import Labels, Positions, Scores

_EPSILON = float(np.finfo(np.float64).eps)
_LARGEST_EXPONENT = 700.0


def logistic_baseline(X_train: Any, y_train: Any, X_test: Any) -> Scores:
    """Median imputation, standardisation and `LogisticRegression(max_iter=1000)`."""
    table, train, test = stacked(X_train, X_test)
    return fit_logistic(table, train, np.asarray(y_train))(test)


def gbdt_baseline(X_train: Any, y_train: Any, X_test: Any) -> Scores:
    """`HistGradientBoostingClassifier` with 150 trees, on the columns that vary in training."""
    table, train, test = stacked(X_train, X_test)
    return fit_gbdt(table, train, np.asarray(y_train))(test)


def fit_logistic(table: Encoded, train: Positions, y: Labels) -> Callable[[Positions], Scores]:
    from scipy.special import expit

    encode = table.fitted_on(train)
    X = encode(train)
    medians = {place: _median(X[place]) for place in table.gappy}

    def impute(matrix: Matrix) -> Matrix:
        for place, median in medians.items():
            matrix[place, np.isnan(matrix[place])] = median
        return matrix

    mean = impute(X).mean(axis=1)
    X -= mean[:, None]
    scale = np.sqrt(np.vecdot(X, X) / len(y))
    # What is left of a constant column is the rounding of its mean.
    scale[scale <= len(y) * _EPSILON * np.abs(mean)] = np.inf
    weights, intercept = _solve_logistic(X, scale, y)

    def score(rows: Positions) -> Scores:
        terms = impute(encode(rows))
        terms -= mean[:, None]
        terms *= weights[:, None]
        # Unlike a matrix product, this rounds a row the same wherever it stands in the batch.
        probabilities: Scores = expit(terms.sum(axis=0) + intercept)
        return probabilities

    return score


def _median(values: Scores) -> float:
    """A sort and a look-up take a fraction of the time of `np.median`'s checks and selection."""
    known = np.sort(values[~np.isnan(values)])
    return float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2 if len(known) else 0.0


def _solve_logistic(centred: Matrix, scale: Scores, y: Labels) -> tuple[Scores, float]:
    """scikit-learn's objective, solver and stopping rule, on `centred / scale`.

    Calling the solver directly skips an import, and checks and copies that cost more than the fit.
    """
    from scipy.optimize import minimize

    n = len(y)
    wrong_way = 1.0 - 2.0 * y
    gradient = np.empty(len(centred) + 1)

    def loss(coefficients: Scores) -> float:
        weights, intercept = coefficients[:-1], coefficients[-1]
        error = (weights / scale) @ centred
        error += intercept
        error *= wrong_way
        odds = np.exp(np.minimum(error, _LARGEST_EXPONENT))
        total = 1.0 + odds
        odds /= total
        odds *= wrong_way
        gradient[:-1] = centred @ odds / scale + weights
        gradient[-1] = odds.sum()
        return float(np.maximum(np.log(total), error).sum() + weights @ weights / 2) / n

    def gradient_at(coefficients: Scores) -> Scores:
        # The solver has just asked for the loss there. With `jac=True` it would check that on
        # every step, at a tenth of the cost of the fit.
        return gradient / n

    solution = minimize(
        loss,
        np.zeros(len(centred) + 1),
        method="L-BFGS-B",
        jac=gradient_at,
        options={"maxiter": 1000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * _EPSILON},
    )
    return solution.x[:-1] / scale, float(solution.x[-1])


def fit_gbdt(table: Encoded, train: Positions, y: Labels) -> Callable[[Positions], Scores]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    encode = table.fitted_on(train)
    X = encode(train)
    varies = np.fmax.reduce(X, axis=1) > np.fmin.reduce(X, axis=1)
    if not varies.any():
        return lambda rows: np.full(encode(rows).shape[1], y.mean())
    model = HistGradientBoostingClassifier(max_iter=150, learning_rate=0.1, random_state=42)
    model.fit(X[varies].T, y)
    return lambda rows: model.predict_proba(np.ascontiguousarray(encode(rows)[varies].T))[:, 1]
