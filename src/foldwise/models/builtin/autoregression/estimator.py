"""Direct forecasts: one penalised regression whose slopes change smoothly with the steps ahead."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.core.arrays import Floats
from foldwise.core.derived.past_terms import ANCHOR, CLIMATOLOGY, CONTEXT, FORECASTS
from foldwise.models.estimators.own import OwnEstimator

_KNOTS = np.array([1, 2, 3, 4, 6, 9, 13, 20, 30, 48, 100, 200, 400])  # steps ahead; lines join the slopes
_SMOOTHING = 3  # the penalty on a slope's change from knot to knot, beside that on its size
_PREDICTOR_SD = 3  # predictors are penalised less than the past, whose columns repeat each other
_NEWTON_STEPS = 30


@dataclass(frozen=True, eq=False)
class _Regressors:
    """Rows whose `varying` columns have slopes for each knot, and whose `fixed` ones have just one."""

    varying: Floats
    fixed: Floats
    steps: NDArray[np.intp]  # ahead, up to the last knot
    knots: NDArray[Any]

    def shares(self, steps: NDArray[Any]) -> Floats:
        """How much each knot counts at each of these steps."""
        lines = np.eye(len(self.knots))
        return np.column_stack([np.interp(np.log(steps), np.log(self.knots), line) for line in lines])

    def times(self, slopes: Floats) -> Floats:
        by_knot, fixed = np.split(slopes, [len(slopes) - self.fixed.shape[1]])
        by_step = self.shares(np.arange(1, self.knots[-1] + 1)) @ by_knot.reshape(len(self.knots), -1)
        return np.asarray(np.einsum("ij,ij->i", self.varying, by_step[self.steps - 1]) + self.fixed @ fixed)

    def ridge(self, y: Floats, weights: Floats, alpha: float) -> Floats:
        """The slopes, from the normal equations of each number of steps."""
        width, n_knots, n_fixed = self.varying.shape[1], len(self.knots), self.fixed.shape[1]
        order = np.argsort(self.steps.astype(np.int16), kind="stable")
        steps, starts = np.unique(self.steps[order], return_index=True)
        rows = np.column_stack([self.varying, self.fixed, y])[order] * np.sqrt(weights[order, None])
        grams = np.array([part.T @ part for part in np.split(rows, starts[1:])])
        shares = self.shares(steps)
        pairs = np.tensordot(shares[:, :, None] * shares[:, None], grams[:, :width, :width], axes=(0, 0))
        varying = pairs.transpose(0, 2, 1, 3).reshape(n_knots * width, -1)
        across = np.tensordot(shares, grams[:, :width, width:], axes=(0, 0)).reshape(n_knots * width, -1)
        gram = np.block([[varying, across], [across.T, grams[:, width:, width:].sum(axis=0)]])
        changes = np.diff(np.eye(n_knots), axis=0)
        by_knot = np.eye(n_knots) + _SMOOTHING * changes.T @ changes
        penalty = alpha * block_diag(np.kron(by_knot, np.eye(width)), np.eye(n_fixed))
        return np.asarray(solve(gram[:-1, :-1] + penalty, gram[:-1, -1], assume_a="pos"))


class _AutoregressionBase(OwnEstimator, BaseEstimator):  # type: ignore[misc]
    """What the autoregressions for numbers and for classes share.

    `past` is where the columns of `PastTerms` start, where its predictors' changes do, and their end.
    """

    def __init__(self, alpha: float = 100.0, past: tuple[int, int, int] = (0, 0, 0)) -> None:
        self.alpha = alpha
        self.past = past

    def _start(self, X: Floats, sample_weight: Floats | None) -> Floats:
        """Learn the knots and the predictors' scales, and return each forecast's weight."""
        log_steps, log_cycles, log_unit = X[:, self.past[0] : self.past[0] + len(CONTEXT)].T
        usual_reach = np.exp(np.quantile(log_steps, 0.95, method="higher"))
        self.knots_ = _KNOTS[: np.searchsorted(_KNOTS, round(usual_reach)) + 1]
        predictors, changes = self._predictors(X)
        self.centre_ = predictors.mean(axis=0)
        self.factors_ = [_PREDICTOR_SD / _sizes(part) for part in (predictors - self.centre_, changes)]
        # Large series count for more, as in the score, but less than they would swamp the others. A series
        # says little until it has been seen through a whole cycle.
        weights = np.exp(log_unit - log_unit.max() + 2 * np.minimum(log_cycles, 0))
        if sample_weight is not None:
            weights = weights * sample_weight
        return np.asarray(weights / weights.mean())

    def _predictors(self, X: Floats) -> tuple[Floats, Floats]:
        start, changes, stop = self.past
        return np.hstack([X[:, :start], X[:, stop:]]), X[:, changes:stop]

    def _forecast(self, X: Floats, name: str) -> Floats:
        return X[:, self.past[0] + len(CONTEXT) + FORECASTS.index(name)]

    def _design(self, X: Floats, *further: Floats) -> _Regressors:
        start, stop = self.past[0] + len(CONTEXT), self.past[1]
        predictors, changes = self._predictors(X)
        forecasts = X[:, start : start + len(FORECASTS)] - self._forecast(X, ANCHOR)[:, None]
        varying = np.column_stack(
            [forecasts, X[:, start + len(FORECASTS) : stop], changes * self.factors_[1], *further]
        )
        steps = np.minimum(np.exp(X[:, self.past[0]]).round(), self.knots_[-1]).astype(np.intp)
        return _Regressors(varying, (predictors - self.centre_) * self.factors_[0], steps, self.knots_)


class Autoregression(RegressorMixin, _AutoregressionBase):  # type: ignore[misc]
    """An autoregression for numbers. A large penalty leaves each series' smoothed level and season."""

    stored_name: ClassVar[str] = "foldwise.models.autoregression.Autoregression"

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        weights = self._start(X, sample_weight)
        design, change = self._design(X), y - self._forecast(X, ANCHOR)
        errors = np.abs(change - design.times(design.ridge(change, weights, self.alpha)))
        # Short leads have smaller errors, so they need less penalty and less help from their neighbours.
        shares = design.shares(design.steps)
        usual = shares @ ((weights * errors) @ shares / np.maximum(weights @ shares, 1e-12))
        weights = weights / np.maximum(usual, usual.max() / 10 + 1e-12) ** 2
        self.slopes_ = design.ridge(change, weights / weights.mean(), self.alpha)
        return self

    def predict(self, X: Floats) -> Floats:
        return self._forecast(X, ANCHOR) + self._design(X).times(self.slopes_)


class LogisticAutoregression(ClassifierMixin, _AutoregressionBase):  # type: ignore[misc]
    """An autoregression for two classes. A large penalty leaves the share of each."""

    stored_name: ClassVar[str] = "foldwise.models.autoregression.LogisticAutoregression"
    labels_by_probability: ClassVar[bool] = True

    def fit(self, X: Floats, y: NDArray[Any], sample_weight: Floats | None = None) -> Self:
        weights = self._start(X, sample_weight)
        self.classes_ = np.arange(2)
        self.share_ = (weights @ y + 0.5) / (weights.sum() + 1)
        design, odds = self._with_odds(X), np.zeros(len(y))
        for _ in range(_NEWTON_STEPS):
            expected = expit(logit(self.share_) + odds)
            variance = np.maximum(expected * (1 - expected), 0.01)  # the floor keeps a step from overshooting
            self.slopes_ = design.ridge(odds + (y - expected) / variance, weights * variance, self.alpha)
            odds, before = design.times(self.slopes_), odds
            if np.abs(expit(logit(self.share_) + odds) - expit(logit(self.share_) + before)).max() < 1e-4:
                break
        return self

    def predict_proba(self, X: Floats) -> Floats:
        second = expit(logit(self.share_) + self._with_odds(X).times(self.slopes_))
        return np.column_stack([1 - second, second])

    def predict(self, X: Floats) -> NDArray[Any]:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def _with_odds(self, X: Floats) -> _Regressors:
        """The design for two classes, which adds the smoothed share, the season's odds and a constant."""
        usual = logit(self._forecast(X, CLIMATOLOGY).clip(0.02, 0.98)) - logit(self.share_)
        return self._design(X, 2 * (self._forecast(X, ANCHOR) - self.share_), usual, np.ones(len(X)))


def _sizes(columns: Floats) -> Floats:
    """The root mean square of each column, or infinity for one that is only rounding."""
    sizes = np.sqrt(np.square(columns).mean(axis=0))
    return np.where(np.ptp(columns, axis=0) > 0, sizes, np.inf)
