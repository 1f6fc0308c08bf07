"""The last step of an additive model with the lognormal loss."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats
from foldwise.core.predictions import Predictions
from foldwise.models.estimators import fitting
from foldwise.models.solvers.path import PathEstimator
from foldwise.models.solvers.penalised import solve_penalised


class LognormalRidge(PathEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge regression of a positive target's logarithm, which predicts its mean.

    Turning logarithms back gives the median, so predictions are scaled until their total over the training
    rows is the observed one (Snowdon's ratio estimator).
    """

    stored_name = "foldwise.models.penalised.LognormalRidge"
    _working_state = ("_system",)

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        if y.min() <= 0:
            raise ValueError("a lognormal loss needs a target above 0; use loss=poisson for one with zeros")
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.mean_ = np.average(X, axis=0, weights=weights)
        logs = np.log(y)
        X = X - self.mean_
        weighted = X if sample_weight is None else X * weights[:, None]
        self._system = weighted.T @ X, weighted.T @ logs, X, weights, weights @ y
        self.solution_ = self._solve(self.alpha)
        return self

    def _solve(self, alpha: float) -> tuple[Floats, float, float]:
        """The slopes, the factor that gives the mean, and the largest logarithm that is predicted."""
        gram, cross, X, weights, total = self._system
        slopes = solve_penalised(gram, alpha, cross)[0]
        fitted = X @ slopes
        # One wild predictor would otherwise give a prediction that is exponentially wild.
        return slopes, total / (weights @ np.exp(fitted)), fitted.max() + np.ptp(fitted) / 4

    def predict(self, X: Any) -> Floats:
        return self._means(X, [self.alpha])[0]

    def predict_path(
        self, X: Any, values: Sequence[Any], classes: NDArray[Any] | None, *, proba: bool, decision: bool
    ) -> list[Predictions]:
        return [fitting.as_lines([means]) for means in self._means(X, values)]

    def _means(self, X: Any, alphas: Sequence[float]) -> list[Floats]:
        """The rows' predictions under each penalty."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False) - self.mean_
        solutions = [self.solution_ if alpha == self.alpha else self._solve(alpha) for alpha in alphas]
        return [factor * np.exp(np.minimum(X @ slopes, most)) for slopes, factor, most in solutions]
