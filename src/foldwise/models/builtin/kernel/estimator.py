"""Kernel ridge regression with a Matérn 3/2 kernel, which learns how much each predictor counts."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats, Ints
from foldwise.core.predictions import Predictions
from foldwise.models.estimators import fitting
from foldwise.models.solvers.path import PathEstimator
from foldwise.models.solvers.penalised import solve_penalised

_PILOT_ROWS, _PILOT_ALPHA = 400, 0.05  # of the fit whose slopes weigh the predictors
_CALIBRATED_ROWS = 5_000
_QUANTILES = 33
_MOST_EVENED = 500  # among more columns, no single one's skew matters
_CELLS_AT_ONCE = 2**21


class _Kernel(PathEstimator, BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share. Both expect standardised numbers and indicators.

    Args:
        alpha: The penalty: the noise's variance, as a multiple of the signal's.
        length: The kernel's length scale, where rows are typically 1 from their centre.
        landmarks: With more rows than this, the fit is a sum of kernels at only this many (Nyström's method).
    """

    _working_state = ("_system",)

    def __init__(self, alpha: float = 0.1, length: float = 1.5, landmarks: int = 2_000) -> None:
        self.alpha = alpha
        self.length = length
        self.landmarks = landmarks

    def _fit(self, X: Floats, targets: Floats, sample_weight: Floats | None) -> None:
        if not self.length > 0 or self.landmarks < 1:
            raise ValueError("length and landmarks must be above 0")
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        X = X[weights > 0]
        targets = targets[weights > 0]
        weights = weights[weights > 0]
        self.mean_ = np.average(targets, axis=0, weights=weights)
        targets = targets - self.mean_
        self.quantiles_ = np.sort(X, axis=0)[np.linspace(0, len(X) - 1, _QUANTILES).astype(np.intp)]
        X, pilot = self._evened(X), _spaced(len(X), _PILOT_ROWS)
        self.scales_ = _predictor_scales(X[pilot], targets[pilot], weights[pilot]) / self.length
        X = X * self.scales_
        self.centres_ = X[_spaced(len(X), self.landmarks)]
        among_centres = matern(self.centres_, self.centres_)
        if len(self.centres_) == len(X):
            self._system: Any = among_centres, targets, weights, None
        else:
            root = cholesky(among_centres + 1e-8 * np.eye(len(among_centres)))
            gram = np.zeros_like(root)
            cross = np.zeros((len(root), targets.shape[1]))
            for rows, block in self._blocks(X):
                roots = np.sqrt(weights[rows, None])
                block = solve_triangular(root, block.T, trans="T", check_finite=False).T * roots
                gram = gram + block.T @ block
                cross = cross + block.T @ (targets[rows] * roots)
            some = _spaced(len(X), _CALIBRATED_ROWS)
            self._system = gram, targets[some], weights[some], (root, cross, X[some])
        self.solution_ = self._solve(self.alpha)

    def _solve(self, alpha: float) -> Any:
        """The part of the fit that depends on the penalty."""
        raise NotImplementedError

    def solved_for(self, value: Any) -> Self:
        solved = copy(self)
        solved.alpha, solved.solution_ = value, self._solutions([value])[0]
        return solved

    def _solutions(self, alphas: Sequence[float]) -> list[Any]:
        check_is_fitted(self)
        return [self.solution_ if alpha == self.alpha else self._solve(alpha) for alpha in alphas]

    def _coefficients(self, alpha: float, *, left_out: bool) -> tuple[Floats, Floats]:
        """The dual coefficients for this penalty, and the targets.

        With `left_out`, the residuals of leaving each row out take the targets' place.
        """
        matrix, targets, weights, landmarks = self._system
        if landmarks is None:
            dual, factor = solve_penalised(matrix, alpha / weights, targets)
            if not left_out:
                return dual, targets
            inverse = lapack.dtrtri(factor, overwrite_c=True)[0]
            return dual, dual / np.einsum("ij,ij->i", inverse, inverse)[:, None]
        root, cross, X = landmarks
        slopes, factor = solve_penalised(matrix, alpha, cross)
        dual = solve_triangular(root, slopes)
        if not left_out:
            return dual, targets
        terms = solve_triangular(root, matern(self.centres_, X), trans="T")
        leverage = weights * np.square(solve_triangular(factor, terms, trans="T")).sum(axis=0)
        return dual, (targets - terms.T @ slopes) / (1 - leverage)[:, None]

    def _scores(self, X: Floats, coefficients: Sequence[Floats]) -> list[Floats]:
        """The rows' scores for each set of coefficients, from one pass over the kernel."""
        X = validate_data(self, X, dtype=np.float64, reset=False)
        blocks = self._blocks(self._evened(X) * self.scales_)
        parts = [[block @ dual for dual in coefficients] for _, block in blocks]
        return [np.concatenate(scores) + self.mean_ for scores in zip(*parts, strict=True)]

    def _blocks(self, X: Floats) -> Iterator[tuple[slice, Floats]]:
        step = _CELLS_AT_ONCE // len(self.centres_) + 1
        for start in range(0, len(X), step):
            yield slice(start, start + step), matern(X[start : start + step], self.centres_)

    def _evened(self, X: Floats) -> Floats:
        """The columns moved halfway to their ranks, so that a skewed one's many small values differ."""
        if X.shape[1] > _MOST_EVENED:
            return X
        X = X.copy()
        quantiles = self.quantiles_
        rises = np.diff(quantiles, axis=0, prepend=-np.inf) > 1e-9
        ranks = np.linspace(-np.sqrt(3), np.sqrt(3), len(quantiles))
        for column in np.flatnonzero(rises.sum(axis=0) > 2):
            run = np.cumsum(rises[:, column]) - 1
            middles = np.bincount(run, ranks) / np.bincount(run)
            X[:, column] += np.interp(X[:, column], quantiles[rises[:, column], column], middles)
            X[:, column] /= 2
        return X


class KernelRegressor(RegressorMixin, _Kernel):  # type: ignore[misc]
    """Kernel ridge regression, for smooth responses and interactions on up to a few thousand rows."""

    stored_name = "foldwise.models.kernel.KernelRegressor"

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self._fit(X, y[:, None], sample_weight)
        return self

    def _solve(self, alpha: float) -> Floats:
        return self._coefficients(alpha, left_out=False)[0]

    def predict(self, X: Any) -> Floats:
        return self._scores(X, self._solutions([self.alpha]))[0][:, 0]

    def predict_path(
        self, X: Any, values: Sequence[Any], classes: NDArray[Any] | None, *, proba: bool, decision: bool
    ) -> list[Predictions]:
        return [fitting.as_lines([scores[:, 0]]) for scores in self._scores(X, self._solutions(values))]


class KernelClassifier(ClassifierMixin, _Kernel):  # type: ignore[misc]
    """Kernel ridge regression of each class's indicator.

    Probabilities are a softmax, fitted to leave-one-out scores.
    """

    stored_name = "foldwise.models.kernel.KernelClassifier"
    labels_by_probability = True

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._fit(X, np.eye(len(self.classes_))[codes], sample_weight)
        return self

    def _solve(self, alpha: float) -> tuple[Floats, float]:
        coefficients, residuals = self._coefficients(alpha, left_out=True)
        observed = self._system[1] + self.mean_
        weights = self._system[2]
        return coefficients, _sharpness(observed - residuals, observed, weights)

    def _probabilities(self, X: Any, alphas: Sequence[float]) -> list[Floats]:
        coefficients, sharpnesses = zip(*self._solutions(alphas), strict=True)
        by_penalty = zip(self._scores(X, coefficients), sharpnesses, strict=True)
        return [softmax(scores * sharpness, axis=1) for scores, sharpness in by_penalty]

    def predict_path(
        self, X: Any, values: Sequence[Any], classes: NDArray[Any] | None, *, proba: bool, decision: bool
    ) -> list[Predictions]:
        assert classes is not None
        seen = fitting.positions(self.classes_, classes)
        by_penalty = [
            fitting.aligned(shares, seen, len(classes)) for shares in self._probabilities(X, values)
        ]
        return [
            fitting.as_lines([shares.argmax(axis=1)], [shares] if proba else None) for shares in by_penalty
        ]

    def predict_proba(self, X: Any) -> Floats:
        return self._probabilities(X, [self.alpha])[0]

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def matern(first: Floats, second: Floats) -> Floats:
    """The Matérn 3/2 kernel between two sets of rows, at a length scale of 1."""
    distances = _distances(first, second)
    decay = np.exp(-distances)
    distances += 1
    distances *= decay
    return distances


def _distances(first: Floats, second: Floats) -> Floats:
    """The distances between two sets of rows, times √3 as the Matérn 3/2 kernel has them."""
    squares = first @ (-6 * second.T)
    squares += 3 * np.einsum("ij,ij->i", first, first)[:, None]
    squares += 3 * np.einsum("ij,ij->i", second, second)
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


def _predictor_scales(X: Floats, targets: Floats, weights: Floats) -> Floats:
    """The root of each predictor's typical slope in a pilot fit, scaled to a total variance of 1."""
    variances = X.var(axis=0)
    if not variances.any():
        return np.zeros(X.shape[1])
    X = X / np.sqrt(variances.sum())
    distances = _distances(X, X)
    decay = np.exp(-distances)
    coefficients = solve_penalised((1 + distances) * decay, _PILOT_ALPHA / weights, targets)[0]
    squares = np.zeros(X.shape[1])
    for dual in coefficients.T[: 1 if targets.shape[1] == 2 else None]:
        squares += weights @ np.square(decay @ (dual[:, None] * X) - (decay @ dual)[:, None] * X)
    scales = (squares**0.25 if squares @ variances > 0 else np.ones(X.shape[1])) * (variances > 1e-12)
    return np.asarray(scales / np.sqrt(np.square(scales) @ variances))


def _sharpness(scores: Floats, observed: Floats, weights: Floats) -> float:
    """The factor on the scores whose softmax best fits the classes. A slight penalty keeps it finite."""
    observed_score = weights @ (observed * scores).sum(axis=1)
    factor = 2.0
    penalty = 0.05
    for _ in range(30):
        expected = softmax(factor * scores, axis=1) * scores
        means = expected.sum(axis=1)
        curvature = weights @ ((expected * scores).sum(axis=1) - means**2) + penalty
        last = factor
        factor = max(factor - (weights @ means - observed_score + penalty * factor) / curvature, 0.1)
        if abs(factor - last) < 1e-8:
            break
    return float(factor)


def _spaced(n_rows: int, most: int) -> Ints:
    """Rows taken by the golden ratio, which no period in the table's order can follow."""
    return np.sort(np.argsort(np.arange(n_rows) * 0.6180339887498949 % 1)[:most])
