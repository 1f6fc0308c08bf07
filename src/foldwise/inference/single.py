"""The uncertainty of one candidate's score, where nothing was chosen."""

import numpy as np

from foldwise.arrays import Ints
from foldwise.data import Data
from foldwise.folds import Folds
from foldwise.inference.estimate import Estimate
from foldwise.inference.units import Resampling
from foldwise.metrics import Held, Metric, score
from foldwise.predictions import Predictions


def standard_error(metric: Metric, data: Data, folds: Folds, predictions: Predictions) -> float:
    """The one-se rule's standard error: the textbook sd of the k folds' scores over the root of k.

    Repeats add no rows, so they don't shrink it. Where the splits have no usable scores of their own (a
    single holdout, or leave-one-out R²), it comes from resampling the units.
    """
    layout, scores = predictions.layout, score(metric, data, predictions)
    split_size = len(layout.rows) / layout.n_splits
    usable = scores.per_split.shape[1] > 1 and not np.isnan(scores.per_split).any()
    k = np.count_nonzero(np.bincount(layout.rows)) / split_size
    if usable and k >= 2 and (metric.per_row or split_size >= 5):
        return float(scores.sd[0] / np.sqrt(k))
    resampling = Resampling.of(layout.rows, folds.units, len(data), seed=0)
    drawn = metric.resample(Held.of(data, predictions), resampling.bins(layout), resampling.counts)[0]
    drawn = drawn[~np.isnan(drawn)]
    return float(drawn.std()) if len(drawn) else 0.0


def estimate_test(
    metric: Metric,
    data: Data,
    predictions: Predictions,
    *,
    units: Ints | None = None,
    unit: str = "row",
    seed: int = 0,
) -> Estimate:
    """The test score with its interval. `data` holds the rows that `predictions.layout` points to."""
    scores = score(metric, data, predictions, per_split=False)
    if scores.reason:
        return Estimate(value=None, method="bootstrap", metric=metric.name, reason=scores.reason)
    resampling = Resampling.of(predictions.layout.rows, units, len(data), seed=seed)
    drawn = metric.resample(
        Held.of(data, predictions), resampling.bins(predictions.layout), resampling.counts
    )
    low, high = np.nanquantile(drawn, [0.025, 0.975]).clip(*metric.bounds).tolist()
    value = float(scores.score[0])
    return Estimate(value=value, low=low, high=high, method="bootstrap", metric=metric.name, unit=unit)
