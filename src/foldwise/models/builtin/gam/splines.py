"""The terms of an additive model."""

from typing import Any, Self

import numpy as np
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from foldwise.core.arrays import Floats
from foldwise.models.estimators import OwnEstimator

_DEGREE = 2
_FEWEST_VALUES = 5  # with fewer, a predictor keeps only its straight line


class Splines(OwnEstimator, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Each column, then its quadratic B-splines on quantile knots.

    Past the training range the splines level off, and only the straight line carries on. Unlike
    scikit-learn's `SplineTransformer`, it copes with tied knots.
    """

    stored_name = "foldwise.models.splines.Splines"
    makes_curves = True

    def __init__(self, n_knots: int = 5) -> None:
        self.n_knots = n_knots

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.n_knots < 2:
            raise ValueError("a spline needs at least 2 knots")
        rising = np.sort(validate_data(self, X, dtype=np.float64), axis=0)
        quantiles = rising[np.linspace(0, len(rising) - 1, self.n_knots).round().astype(np.intp)]
        varied = np.count_nonzero(np.diff(rising, axis=0) > 1e-9, axis=0) + 1 >= _FEWEST_VALUES
        self.knots_ = {
            column: quantiles[np.diff(quantiles[:, column], prepend=-np.inf) > 1e-9, column]
            for column in np.flatnonzero(varied).tolist()
        }
        return self

    def transform(self, X: Any) -> Floats:
        X = validate_data(self, X, dtype=np.float64, reset=False)
        terms = [X]
        for column, knots in self.knots_.items():
            padded = np.concatenate([[knots[0]] * _DEGREE, knots, [knots[-1]] * _DEGREE])
            basis = BSpline.construct_fast(padded, np.eye(len(knots) + _DEGREE - 1), _DEGREE)
            terms.append(basis(X[:, column].clip(knots[0], knots[-1])))
        return np.hstack(terms)
