"""The built-in `linear` model, which is the same on every release of scikit-learn."""

from typing import Any, Self

import numpy as np
from scipy import linalg
from scipy.sparse import issparse
from sklearn.linear_model import LinearRegression
from sklearn.utils.validation import validate_data

from foldwise.core.arrays import Floats
from foldwise.models.estimators import OwnEstimator
from foldwise.models.estimators.release import cuts_at_tol


def least_squares(**settings: Any) -> Any:
    """Least squares with a cutoff, without which rounding can give indicators huge coefficients."""
    return (LinearRegression if cuts_at_tol() else TruncatedLeastSquares)(**{"tol": 1e-6, **settings})


class TruncatedLeastSquares(OwnEstimator, LinearRegression):  # type: ignore[misc]
    """LinearRegression as in 1.9: it drops directions with singular values under `tol` times the largest."""

    stored_name = "foldwise.models.least_squares.TruncatedLeastSquares"
    family = "linear"

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        super().fit(X, y, sample_weight)  # for its checks, and its answer wherever nothing is dropped
        if self.positive or issparse(X) or self.singular_[-1] > self.tol * self.singular_[0]:
            return self
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        centre, mean = np.zeros(X.shape[1]), 0.0
        if self.fit_intercept:
            centre, mean = np.average(X, axis=0, weights=weights), np.average(y, weights=weights)
        root = np.sqrt(weights)
        self.coef_, _, self.rank_, _ = linalg.lstsq((X - centre) * root[:, None], (y - mean) * root, self.tol)
        self.intercept_ = mean - centre @ self.coef_
        return self
