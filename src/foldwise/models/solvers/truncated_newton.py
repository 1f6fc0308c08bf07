"""Logistic and Poisson regression without the whole Hessian: Newton's steps come from conjugate gradients."""

import warnings
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from foldwise.core.arrays import Floats
from foldwise.models.solvers.design_matrix import DesignMatrix

Link = Literal["log", "logit", "softmax"]

_MOST_STEPS, _MOST_GRADIENTS = 200, 500
_LAST_STEP = 3e-5  # in any score; what remains after it is about a hundredth of that


class PenalisedLikelihood:
    """Minimises the weighted loss plus penalty · slopes² / 2. Targets and scores are (lines, rows)."""

    def __init__(self, design: DesignMatrix, targets: Floats, weights: Floats, link: Link) -> None:
        self.design = design
        self._targets = targets
        self._weights = weights
        self._link = link
        self._slopes = np.append(0.0, np.ones(design.width - 1))
        self._solved: list[tuple[float, Floats]] = []

    def solve(self, penalty: float) -> Floats:
        """The optimal coefficients. They are unique, so starting from earlier penalties' only saves time."""
        ridge = penalty * self._slopes
        coefficients = self._start(penalty)
        scores = self.design.scores(coefficients)
        loss, means = self._loss(scores, coefficients, ridge)
        precondition = None
        size = np.inf
        for _ in range(_MOST_STEPS):
            curvature = self._weights * (means if self._link == "log" else means * (1 - means))
            if precondition is None or size > 0.5:
                # Each class's own block of the Hessian; the floor keeps it invertible.
                precondition = self.design.grams(curvature + 1e-12 * self._weights).solver(penalty)
            descent = self.design.sums(self._weights * (self._targets - means)) - ridge * coefficients
            step = self._step(descent, self._hessian(means, curvature, ridge), precondition, rough=size > 0.5)
            change = self.design.scores(step)
            if (size := np.abs(change).max()) < _LAST_STEP:
                coefficients = coefficients + step
                break
            for share in 0.5 ** np.arange(40):
                trial = coefficients + share * step, scores + share * change
                trial_loss, means = self._loss(trial[1], trial[0], ridge)
                if trial_loss <= loss or share * size < 0.01:  # so short a step can't overshoot
                    break
            (coefficients, scores), loss = trial, trial_loss
        else:
            warnings.warn("Newton's method did not converge.", ConvergenceWarning, stacklevel=2)
        self._solved = [*self._solved[-1:], (penalty, coefficients)]
        return coefficients

    def _start(self, penalty: float) -> Floats:
        if len(self._solved) == 2:
            (earlier, first), (later, second) = self._solved
            if penalty < later < earlier:
                return second + (second - first) * min(1.5, np.log(penalty / later) / np.log(later / earlier))
        if self._solved:
            return self._solved[-1][1]
        start = np.zeros((len(self._targets), self.design.width))
        observed = self._targets @ self._weights
        total = self._weights.sum()
        start[:, 0] = np.log(observed / (total - observed if self._link == "logit" else total))
        return self._centred(start)

    def _centred(self, coefficients: Floats) -> Floats:
        """A softmax's coefficients less their mean over the classes, which changes no probability.

        At the optimum they sum to zero. Those of other links are left as they are.
        """
        return coefficients - coefficients.mean(axis=0) if self._link == "softmax" else coefficients

    def _loss(self, scores: Floats, coefficients: Floats, ridge: Floats) -> tuple[float, Floats]:
        """The penalised loss, and the expected targets."""
        if self._link == "softmax":
            top = scores.max(axis=0)
            means = np.exp(scores - top)
            total = means.sum(axis=0)
            means /= total
            partition = top + np.log(total)
        elif self._link == "logit":
            means, partition = expit(scores), np.logaddexp(0, scores[0])
        else:
            means = np.exp(np.minimum(scores, 300))
            partition = means[0]
        losses = partition - np.einsum("ij,ij->j", self._targets, scores)
        return float(losses @ self._weights + np.vdot(coefficients * ridge, coefficients) / 2), means

    def _hessian(self, means: Floats, curvature: Floats, ridge: Floats) -> Callable[[Floats], Floats]:
        factors = self._weights * means if self._link == "softmax" else curvature

        def times(direction: Floats) -> Floats:
            change = self.design.scores(direction)
            if self._link == "softmax":
                change -= np.einsum("ij,ij->j", means, change)
            change *= factors
            return self.design.sums(change) + ridge * direction

        return times

    def _step(
        self,
        descent: Floats,
        hessian: Callable[[Floats], Floats],
        precondition: Callable[[Floats], Floats],
        *,
        rough: bool,
    ) -> Floats:
        step, residual = np.zeros_like(descent), self._centred(descent)
        direction = self._centred(precondition(residual))
        left = np.vdot(residual, direction)
        enough = left * (0.1 if rough else 0.005) ** 2
        for _ in range(_MOST_GRADIENTS):
            if left <= enough:
                break
            pushed = hessian(direction)
            length = left / np.vdot(direction, pushed)
            step, residual = step + length * direction, residual - length * pushed
            turned = self._centred(precondition(residual))
            before, left = left, np.vdot(residual, turned)
            direction = turned + left / before * direction
        return step
