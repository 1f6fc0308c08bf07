"""How much more a cross-validated score varies than resampling its rows shows.

Each row also trains the models that score the others (Bates, Hastie and Tibshirani 2023). For a linear
smoother that adds 2 x loss x optimism / n to the variance of the mean squared error, where the optimism is
the held-out loss less the training loss. It can at most double the variance.
"""

from math import pi, sqrt

import numpy as np

from foldwise.arrays import Ints
from foldwise.data import Data
from foldwise.metrics import Held, Metric
from foldwise.predictions import Predictions

UNKNOWN = 1.0  # the most that it can be


def instability(data: Data, held_out: Predictions, on_training: Predictions) -> float:
    """That addition as a share of the variance, from the same rows held out and trained on."""
    rows = on_training.layout.rows
    (loss, variance), (fitted, _) = (_moments(Held.of(data, each), rows) for each in (held_out, on_training))
    if not np.isfinite(loss + fitted + variance):
        return UNKNOWN
    return float(np.clip(2 * loss * (loss - fitted) / variance, 0, 1)) if variance > 0 else UNKNOWN


def refitting_factor(metric: Metric, instability: float) -> float:
    """On the standard error. A predicted class keeps only a score's sign, and so 2/π of its covariance."""
    return sqrt(1 + instability * (2 / pi if metric.reads == "labels" else 1))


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
