"""The likelihoods of logistic and Poisson regression. Scores are arrays of (fits, scores per row, rows)."""

from itertools import combinations
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

from foldwise.core.arrays import Floats, Ints


class Loss(Protocol):
    patterns: Floats  # a row's Hessian is the sum of these matrices, each times one of its curvatures
    tolerance: float  # in any score, for predictions that are right to 1e-6

    def start(self, weights: Floats) -> tuple[Floats, Floats]:
        """For each set of weights: the best constant scores, and the size that a Hessian usually has."""

    def residuals(self, scores: NDArray[Any], rows: slice) -> NDArray[Any]:
        """Minus the loss's gradient in the scores. It may overwrite `scores`."""

    def curvatures(self, scores: Floats) -> Floats:
        """The factor on each of the `patterns`, as (fits, patterns, rows). None is negative."""

    def response(self, scores: Floats) -> Floats:
        """The mean, or each class's probability."""


class Poisson:
    patterns = np.ones((1, 1, 1))
    tolerance = 2e-7

    def __init__(self, y: Floats) -> None:
        self.y = y

    def start(self, weights: Floats) -> tuple[Floats, Floats]:
        total = weights @ self.y
        return np.log(total / weights.sum(axis=1))[:, None], total

    def residuals(self, scores: NDArray[Any], rows: slice) -> NDArray[Any]:
        return self.y[rows] - self.curvatures(scores)

    def curvatures(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(scores, 300))  # finite, so that a row without weight adds nothing

    def response(self, scores: Floats) -> Floats:
        return np.exp(scores)


class Binomial:
    patterns = np.ones((1, 1, 1))
    tolerance = 2e-6

    def __init__(self, y: Ints, classes: Ints) -> None:
        self.is_first = (y == classes[0]).astype(np.float32)

    def start(self, weights: Floats) -> tuple[Floats, Floats]:
        first, total = weights @ self.is_first.astype(np.float64), weights.sum(axis=1)
        return np.log(total / first - 1)[:, None], total

    def residuals(self, scores: NDArray[Any], rows: slice) -> NDArray[Any]:
        np.exp(scores, out=scores)
        scores += 1
        np.divide(1, scores, out=scores)
        scores -= self.is_first[rows]
        return scores

    def curvatures(self, scores: Floats) -> Floats:
        odds = np.exp(-np.abs(scores))
        return np.asarray(odds / (1 + odds) ** 2)

    def response(self, scores: Floats) -> Floats:
        odds = np.exp(np.minimum(scores, 700))
        first = 1 / (1 + odds)
        return np.concatenate([first, first * odds], axis=1)


class Multinomial:
    """The loss for three or more classes.

    Their scores sum to zero at the optimum, so it works in an orthonormal basis of such scores, which leaves
    the penalty as it is.
    """

    tolerance = 5e-7

    def __init__(self, y: Ints, classes: Ints) -> None:
        self.basis = helmert(len(classes))
        self.indicators = (y == classes[:, None]).astype(np.float64)
        self.pairs = np.array(list(combinations(range(len(classes)), 2))).T
        contrasts = (self.basis[:, self.pairs[0]] - self.basis[:, self.pairs[1]]).T
        self.patterns = contrasts[:, :, None] * contrasts[:, None, :]

    def start(self, weights: Floats) -> tuple[Floats, Floats]:
        return np.log(weights @ self.indicators.T) @ self.basis.T, weights.sum(axis=1)

    def residuals(self, scores: NDArray[Any], rows: slice) -> NDArray[Any]:
        return np.asarray(self.basis @ (self.indicators[:, rows] - self.response(scores)))

    def curvatures(self, scores: Floats) -> Floats:
        shares = self.response(scores)
        return shares[:, self.pairs[0]] * shares[:, self.pairs[1]]

    def response(self, scores: Floats) -> Floats:
        shares: Floats = self.basis.T @ scores
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(shares, out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares
