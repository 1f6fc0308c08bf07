"""The terms of a kernel model of presences and background."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.utils.validation import validate_data

from foldwise.arrays import Floats
from foldwise.models.kernel import evened, quantiles_of, spaced

_PRESENCES, _BACKGROUND = 50, 100


class Landmarks(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gaussian kernels at some presences and some background rows. A plain sample would hold no presence.

    It expects standardised numbers and indicators, made from this many `predictors`.
    """

    def __init__(self, predictors: int = 1, presence: Any = 1) -> None:
        self.predictors, self.presence = predictors, presence

    def fit(self, X: Any, y: Any) -> Self:
        X = validate_data(self, X, dtype=np.float64)
        self.quantiles_ = quantiles_of(X)
        sides = (X[y == self.presence], _PRESENCES), (X[y != self.presence], _BACKGROUND)
        centres = evened(np.vstack([rows[spaced(len(rows), most)] for rows, most in sides]), self.quantiles_)
        self.kernels_ = Nystroem(gamma=0.5 / self.predictors, n_components=len(centres), random_state=0)
        self.kernels_.fit(centres)
        return self

    def transform(self, X: Any) -> Floats:
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.kernels_.transform(evened(X, self.quantiles_)))
