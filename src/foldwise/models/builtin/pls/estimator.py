"""Partial least squares: a linear model on the few directions that covary most with the target."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats
from foldwise.core.predictions import Predictions
from foldwise.models.estimators import fitting
from foldwise.models.solvers.large_linear import LargeLogistic
from foldwise.models.solvers.path import PathEstimator


class _PartialLeastSquares(PathEstimator, BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share.

    Columns are centred but not scaled. Components beyond those that the rows hold add nothing.
    """

    family = "linear"
    path_setting = "n_components"
    path_kind = "component"

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    @classmethod
    def solves(cls, settings: Mapping[str, Any]) -> bool:
        return isinstance(count := settings["n_components"], int | np.integer) and bool(count > 0)

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        if not self.solves(self.get_params()):
            raise ValueError("components must be a whole number above 0")
        X, self._y = validate_data(self, X, y, dtype=np.float64)
        self._weights = np.ones(len(X)) if sample_weight is None else sample_weight
        self.mean_ = np.average(X, axis=0, weights=self._weights)
        targets = self._targets()
        X = X - self.mean_
        shares = self._weights / self._weights.sum()
        self.rotations_ = _rotations(X, targets - shares @ targets, shares, self.n_components)
        self._scores = X @ self.rotations_
        return self._with(self.n_components)

    def predict_path(
        self, X: Any, values: Sequence[Any], classes: NDArray[Any] | None, *, proba: bool, decision: bool
    ) -> list[Predictions]:
        fits = map(self._with_fewer, values)
        return [fitting.predict(fitted, X, classes, proba=proba, decision=decision) for fitted in fits]

    def _with_fewer(self, count: int) -> Self:
        """A fitted copy with this many components, up to its own number."""
        return copy(self)._with(count)

    def _with(self, count: int) -> Self:
        self.n_components = count
        self.rotations_ = self.rotations_[:, :count]
        slopes, intercepts = self._regress(self._scores[:, :count])
        self.coef_ = slopes @ self.rotations_.T
        self.intercept_ = intercepts - self.coef_ @ self.mean_
        return self

    def _linear_part(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(
            validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
        )

    def _targets(self) -> Floats:
        raise NotImplementedError

    def _regress(self, scores: Floats) -> tuple[Floats, Any]:
        raise NotImplementedError


class PLSRegressor(RegressorMixin, _PartialLeastSquares):  # type: ignore[misc]
    """scikit-learn's `PLSRegression(scale=False)`, with weights."""

    stored_name = "foldwise.models.pls.PLSRegressor"

    def predict(self, X: Any) -> Floats:
        return self._linear_part(X)

    def _targets(self) -> Floats:
        return np.asarray(self._y[:, None], dtype=np.float64)

    def _regress(self, scores: Floats) -> tuple[Floats, Any]:
        mean = np.average(self._y, weights=self._weights)
        return (self._weights * (self._y - mean)) @ scores / self._weights.sum(), mean


class PLSClassifier(ClassifierMixin, _PartialLeastSquares):  # type: ignore[misc]
    """Partial least squares for classes.

    Components come from the classes' indicators, and probabilities from logistic regression on them.
    """

    stored_name = "foldwise.models.pls.PLSClassifier"
    link = "logit"

    def predict_proba(self, X: Any) -> Floats:
        scores = self._linear_part(X)
        return np.asarray(
            expit(np.hstack([-scores, scores])) if scores.shape[1] == 1 else softmax(scores, axis=1)
        )

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _targets(self) -> Floats:
        self.classes_, codes = np.unique(self._y, return_inverse=True)
        return np.eye(len(self.classes_))[codes]

    def _regress(self, scores: Floats) -> tuple[Floats, Any]:
        columns = scores if scores.size else np.zeros((len(scores), 1))
        fitted = LargeLogistic(C=1.0, solver="newton-cholesky").fit(columns, self._y, self._weights)
        return fitted.coef_[:, : scores.shape[1]], fitted.intercept_


def _rotations(X: Floats, targets: Floats, shares: Floats, count: int) -> Floats:
    """A column for each component, which turns centred rows into uncorrelated scores of variance 1.

    It deflates only the covariances with the targets (Dayal and MacGregor 1997).
    """
    cross = X.T @ (targets * shares[:, None])
    rotations, loadings = np.empty((2, X.shape[1], 0))
    spent = 1e-11 * np.sqrt((shares @ X**2).sum() * (shares @ targets**2).sum())
    while rotations.shape[1] < min(count, *X.shape) and np.linalg.norm(cross) > spent:
        direction = cross @ np.linalg.eigh(cross.T @ cross)[1][:, -1]
        for _ in range(2):  # the second pass removes the rounding of the first
            direction -= rotations @ (direction @ loadings)
        scores = X @ direction
        spread = np.sqrt(shares @ scores**2)
        direction = direction / spread
        loading = (shares * scores / spread) @ X
        cross -= np.outer(loading, direction @ cross)
        rotations = np.column_stack([rotations, direction])
        loadings = np.column_stack([loadings, loading])
    return rotations
