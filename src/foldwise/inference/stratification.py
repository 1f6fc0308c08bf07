"""The optimism that stratifying adds to a score.

A stratified split trains on the class shares of the whole sample, held-out rows included, which leaks a
little about those rows' classes. That is undone by reweighting each row's probabilities to the class shares
of the other units, which are all that the model would know for a new one.
"""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.metrics import Confusion, Held, LabelMetric, Metric, score

_LOGISTIC_SCALE = 0.59  # of the logistic curve that is closest to a normal one with sd 1


def stratification_correction(
    metric: Metric, data: Data, folds: Folds, predictions: Predictions, threshold: float | None = None
) -> float:
    """What to add to one candidate's score to undo what stratifying leaked; 0 where it leaked nothing."""
    affected = metric.reads == "probabilities" or isinstance(metric, LabelMetric)
    if not affected or predictions.proba is None or predictions.mass is not None or not folds.complementary:
        return 0.0
    leaked, noise = _leaked_log_odds(data, folds, predictions)
    if not leaked.any():
        return 0.0
    held = Held.of(data, predictions)
    own = held.observed[:, None] == np.arange(len(data.classes))
    both = np.stack([held.proba[0], held.proba[0] * np.where(own, np.exp(-leaked)[:, None], 1)])
    if isinstance(metric, LabelMetric):
        if _ignores_the_rows(predictions):
            return 0.0
        before, after = metric.of(_smooth_confusion(held, both, own, noise, threshold))
    else:
        reweighted = replace(
            predictions.take(np.zeros(2, dtype=np.intp)), proba=both / both.sum(-1, keepdims=True)
        )
        before, after = score(metric, data, reweighted, per_split=False).score
    return float(np.nan_to_num(after - before))


def _ignores_the_rows(predictions: Predictions) -> bool:
    """Whether each split gives all its rows one answer, which no reweighting can make worse than chance."""
    assert predictions.proba is not None
    layout, proba = predictions.layout, predictions.proba[0]
    return bool((proba == proba[layout.offsets[layout.split]]).all())


def _leaked_log_odds(data: Data, folds: Folds, predictions: Predictions) -> tuple[Floats, float]:
    """Per entry, the log odds that training adds to its own class; and the sampling sd of such log odds."""
    n, y, layout = len(data), data.y, predictions.layout
    weights = np.ones(n) if data.weights is None else data.weights
    total, of_class = weights.sum(), np.bincount(y, weights)

    def odds_outside(part: Ints, rows: Ints) -> Floats:
        cell = part * len(data.classes) + y[rows]
        own = of_class[y[rows]] - np.bincount(cell, weights[rows])[cell]
        others = total - np.bincount(part, weights[rows])[part] - own
        # Half a row keeps the odds finite where one unit has a whole class.
        return np.asarray(np.log((own + total / n / 2) / (others + total / n / 2)))

    unit = np.arange(n) if folds.units is None else np.unique(folds.units, return_inverse=True)[1]
    new = odds_outside(unit, np.arange(n))[layout.rows]
    observed = y[layout.rows]
    full = np.log((of_class + total / n / 2) / (total - of_class + total / n / 2))[observed] - new
    spread = float(full.mean())
    if spread <= 0:
        return np.zeros(len(observed)), 0.0
    # 1 for stratified folds, about 0 for random ones, and exactly 0 where each split holds out one unit.
    degree = np.clip((odds_outside(layout.split, layout.rows) - new).mean() / spread, 0, 1)
    share = of_class / total
    return degree * full, float(np.sqrt(spread / (1 - share @ share)))


def _smooth_confusion(
    held: Held, proba: Floats, own: Floats, noise: float, threshold: float | None
) -> Confusion:
    """The confusion expected when the class shares vary as they do between samples.

    Predicted classes change in jumps, so the effect of a small reweighting only shows on average.
    """
    logs = np.log(np.maximum(proba, 1e-300))
    if threshold is not None:
        cutoff = min(max(threshold, 1e-12), 1 - 1e-12)
        logs[..., held.positive] -= np.log(cutoff / (1 - cutoff))
    chance = np.exp((logs - logs.max(axis=-1, keepdims=True)) / (_LOGISTIC_SCALE * noise))
    chance /= chance.sum(axis=-1, keepdims=True)
    weights = np.ones(len(own)) if held.row_weights is None else held.row_weights
    order = np.roll(np.arange(own.shape[1]), -held.positive)
    parts = (chance * own, chance, np.broadcast_to(own, chance.shape))
    return Confusion(*((weights @ part).T[order] for part in parts))
