"""How much more a cross-validated score varies than resampling its rows shows.

Each row also trains the models that score the others (Bates, Hastie and Tibshirani 2023). For a linear
smoother that adds 2 x loss x optimism / n to the variance of the mean squared error, where the optimism is
the held-out loss less the training loss. It can at most double the variance.
"""

from dataclasses import dataclass
from math import pi, sqrt

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.metrics import Held, Metric


@dataclass(frozen=True)
class Instability:
    """How much a learner's fit depends on its training rows."""

    variance: float  # what that adds to a score's variance, as a share of it
    optimism: float  # as a share of the held-out loss

    @classmethod
    def of(cls, data: Data, held_out: Predictions, on_training: Predictions) -> "Instability":
        """Measure it from a candidate's predictions for the same rows, held out and trained on."""
        rows = on_training.layout.rows
        (loss, variance), (fitted, _) = (
            _moments(Held.of(data, predictions), rows) for predictions in (held_out, on_training)
        )
        if not (np.isfinite(loss + fitted + variance) and variance > 0):
            return UNKNOWN
        optimism = max(1 - fitted / loss, 0.0)
        return cls(min(2 * loss**2 * optimism / variance, 1.0), optimism)

    def factor(self, metric: Metric) -> float:
        """The factor by which instability widens this metric's standard error."""
        return float(widening(metric, self.variance))

    def gain(self, metric: Metric, value: float, unused: float) -> float:
        """The most that a score should move when the share `unused` of the rows, held out so far, train too.

        The optimism bounds the part of the loss that is due to few rows, which falls no faster than 1/n.
        """
        perfect = metric.bounds[metric.better == "higher"]
        if metric.better == "zero" or not np.isfinite(perfect):
            return 0.0
        left = 1 - self.optimism * unused
        return (perfect - value) * (1 - (sqrt(left) if metric.name in ("rmse", "mae") else left))


UNKNOWN = Instability(1.0, 1.0)  # the most that there can be


def widening(metric: Metric, added: float | Floats) -> Floats:
    """The factor on a standard error whose variance grows by the share `added`.

    A predicted class keeps only a score's sign, and 2/π of its covariance.
    """
    return np.asarray(np.sqrt(1 + added * (2 / pi if metric.reads == "labels" else 1)))


def unstable_shares(data: Data, rivals: Predictions, winner: Predictions) -> Floats:
    """For each rival, the share of its disagreement with the winner that may be the luck of their fits.

    If a rival only lacks something real, its squared error exceeds the winner's by the whole mean squared
    difference between their predictions. Whatever part of that difference costs it nothing may be luck.
    """
    if rivals.mass is not None or winner.mass is not None:  # their entries can't be paired
        return np.ones(len(rivals))
    held = Held.of(data, winner)
    weights = np.ones(len(held.observed)) if held.weights is None else held.weights[0]
    ours = _as_numbers(held, winner)[0]
    observed = np.eye(len(held.classes))[held.observed] if held.classes else held.observed[:, None]
    costs, distances = np.empty((2, len(rivals)))
    with np.errstate(all="ignore"):
        residuals = (weights[:, None] * (ours - observed)).ravel()
        for line in range(len(rivals)):
            apart = _as_numbers(held, rivals.take(slice(line, line + 1)))[0] - ours
            distances[line] = np.einsum("e,ek,ek->", weights, apart, apart)
            costs[line] = distances[line] + 2 * apart.ravel() @ residuals
        return np.asarray(np.nan_to_num(1 - costs / distances, nan=1).clip(0, 1))


def one_parameter_error(metric: Metric, score: float, error: float, units: float, rows: int) -> float:
    """How far one more fitted parameter moves a score by luck (one sd): √2 x loss / n for squared errors.

    Two fits that differ by a weak predictor may happen to agree closely. Their paired standard error then
    vanishes, though the luck doesn't (Bayle, Janson and Mackey 2025). `error` is that of the score itself.
    Rows that share a unit are worth fewer: n is midway between the units and the rows, on a log scale.
    """
    perfect = metric.bounds[metric.better == "higher"]
    loss = abs(perfect - score) / metric.power if np.isfinite(perfect) else 0.0
    return max(sqrt(2) * loss / sqrt(units * rows), error / sqrt(units))


def _as_numbers(held: Held, predictions: Predictions) -> Floats:
    """Values or probabilities, as (candidates, entries, outcomes). A bare class has a probability of 1."""
    if not held.classes:
        return predictions.predicted[..., None]
    if predictions.proba is None:
        return np.asarray(np.eye(len(held.classes))[predictions.predicted])
    return predictions.proba


def _moments(held: Held, rows: Ints) -> tuple[float, float]:
    """The mean and variance of these rows' squared errors, of values or probabilities."""
    predictions, observed = held.predictions, held.observed
    if not held.classes:
        squares = np.square(predictions.predicted[0] - observed)
    elif predictions.proba is None:
        squares = (predictions.predicted[0] != observed).astype(np.float64)
    else:
        squares = np.square(predictions.proba[0] - (observed[:, None] == np.arange(len(held.classes)))).sum(
            axis=1
        )
    weights = np.isin(predictions.layout.rows, rows) * (1.0 if held.weights is None else held.weights[0])
    with np.errstate(all="ignore"):
        mean = weights @ squares / weights.sum()
        return float(mean), float(weights @ np.square(squares - mean) / weights.sum())
