"""Negative binomial regression with a log link, whose variance is mean + mean² / size."""

import warnings
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from foldwise.core.arrays import Floats
from foldwise.models.distributions import POISSON_SIZE, Distribution, as_counts
from foldwise.models.estimators import OwnEstimator

_LOG_SIZES = (np.log(1e-4), np.log(POISSON_SIZE))
_MOST_STEPS, _MOST_HALVINGS = 200, 40
_TOLERANCE = 1e-13  # of the fall in the mean loss that a Newton step expects


class NegativeBinomial(OwnEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Maximises the mean log-likelihood less `alpha` times half the sum of the squared coefficients."""

    stored_name = "foldwise.models.negbin.NegativeBinomial"
    family = "linear"
    link = "log"
    takes_effort = True

    def __init__(self, alpha: float = 0.01, *, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(
        self, X: Floats, y: Floats, sample_weight: Floats | None = None, effort: Floats | None = None
    ) -> Self:
        """Fit to counts. With an `effort`, the target, the weights and the predictions are those of rates."""
        if not self.alpha >= 0:
            raise ValueError(f"alpha must be 0 or more, not {self.alpha}")
        counts, offset, weights = as_counts(y, sample_weight, effort)
        if not np.allclose(counts, y * np.exp(offset)):
            raise ValueError("it needs whole counts, and so takes no transform")
        weights = weights / weights.sum()
        if not weights @ counts:
            raise ValueError("every count is 0")
        design = np.column_stack([np.ones(len(X)), X]) if self.fit_intercept else X
        penalties = np.full(design.shape[1], float(self.alpha))
        coefficients = np.zeros(design.shape[1])
        if self.fit_intercept:
            penalties[0] = 0
            coefficients[0] = np.log(weights @ counts / (weights @ np.exp(offset)))
        distribution = Distribution("negbin")

        def loss(values: Floats) -> float:
            linear, size = design @ values + offset, distribution.dispersion
            by_row = (counts + size) * np.logaddexp(0, linear - np.log(size)) - counts * linear
            return float(weights @ by_row + penalties @ values**2 / 2)

        # The size and the coefficients are nearly independent, so they can be improved in turn.
        for _ in range(_MOST_STEPS):
            mean = distribution.mean(design @ coefficients + offset)
            distribution = Distribution("negbin", _likeliest_size(counts, mean, weights))
            scores, information = distribution.derivatives(counts, mean)
            gradient = (weights * scores) @ design - penalties * coefficients
            hessian = (design.T * (weights * information)) @ design + np.diag(penalties)
            step = np.linalg.lstsq(hessian, gradient)[0]
            if gradient @ step < _TOLERANCE * (1 + hessian[0, 0]):
                coefficients += step
                break
            before = loss(coefficients)
            for _ in range(_MOST_HALVINGS):
                if loss(coefficients + step) <= before:
                    break
                step /= 2
            coefficients += step
        else:
            warnings.warn("The negative binomial fit didn't converge.", ConvergenceWarning, stacklevel=2)
        self.intercept_ = coefficients[0] if self.fit_intercept else 0.0
        self.coef_ = coefficients[1:] if self.fit_intercept else coefficients
        self.dispersion_ = distribution.dispersion
        return self

    def predict(self, X: Floats) -> Floats:
        return Distribution("negbin").mean(X @ self.coef_ + self.intercept_)


def _likeliest_size(counts: Floats, mean: Floats, weights: Floats) -> float:
    distinct, which = np.unique(counts, return_inverse=True)
    shares = np.bincount(which, weights)

    def score(log_size: float) -> float:
        size = np.exp(log_size)
        of_means = (mean - counts) / (size + mean) - np.log1p(mean / size)
        return float(shares @ (digamma(distinct + size) - digamma(size)) + weights @ of_means)

    least, most = _LOG_SIZES
    if score(most) >= 0:
        return float(np.exp(most))
    return float(np.exp(least if score(least) <= 0 else brentq(score, least, most, xtol=1e-9)))
