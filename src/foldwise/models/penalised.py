"""Estimators that can answer for other penalties from one fit, and the simplest of them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats


class PenalisedEstimator(BaseEstimator):  # type: ignore[misc]
    """`fit` leaves in `_system` all that doesn't depend on `alpha`, and in `solution_` the rest."""

    alpha: float
    solution_: Any

    def solve(self, alpha: float) -> Any:
        raise NotImplementedError

    def apply(self, X: Floats, solutions: Sequence[Any]) -> list[Floats]:
        """For each solution, the rows' values or class probabilities."""
        raise NotImplementedError

    def predict_path(self, X: Any, alphas: Sequence[float]) -> list[Floats]:
        check_is_fitted(self)
        solutions = [self.solution_ if each == self.alpha else self.solve(each) for each in alphas]
        return self.apply(validate_data(self, X, dtype=np.float64, reset=False), solutions)

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in super().__getstate__().items() if name != "_system"}


def solve_penalised(matrix: Floats, penalty: float | Floats, right: Floats) -> tuple[Floats, Floats]:
    """The solution with `penalty` added to the diagonal, and the Cholesky factor as an upper triangle."""
    if not np.all(np.greater(penalty, 0)):
        raise ValueError("alpha must be above 0")
    system = matrix.copy().T  # symmetric, and in the order that LAPACK works in
    system[np.diag_indices_from(system)] += penalty
    factor = cho_factor(system, lower=False, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False), factor[0]


class LognormalRidge(RegressorMixin, PenalisedEstimator):  # type: ignore[misc]
    """Ridge regression of a positive target's logarithm, which predicts its mean.

    Turning logarithms back gives the median, so predictions are scaled until their total over the training
    rows is the observed one (Snowdon's ratio estimator).
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        if y.min() <= 0:
            raise ValueError("a lognormal loss needs a target above 0; use loss=poisson for one with zeros")
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.mean_, logs = np.average(X, axis=0, weights=weights), np.log(y)
        X = X - self.mean_
        weighted = X if sample_weight is None else X * weights[:, None]
        self._system = weighted.T @ X, weighted.T @ logs, X, weights, weights @ y
        self.solution_ = self.solve(self.alpha)
        return self

    def solve(self, alpha: float) -> tuple[Floats, float, float]:
        gram, cross, X, weights, total = self._system
        slopes = solve_penalised(gram, alpha, cross)[0]
        fitted = X @ slopes
        # One wild predictor would otherwise give a prediction that is exponentially wild.
        return slopes, total / (weights @ np.exp(fitted)), fitted.max() + np.ptp(fitted) / 4

    def apply(self, X: Floats, solutions: Sequence[Any]) -> list[Floats]:
        X = X - self.mean_
        return [factor * np.exp(np.minimum(X @ slopes, most)) for slopes, factor, most in solutions]

    def predict(self, X: Any) -> Floats:
        return self.predict_path(X, [self.alpha])[0]
