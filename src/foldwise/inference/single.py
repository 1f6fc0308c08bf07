"""The uncertainty of one candidate's score, where nothing was chosen."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.inference.bootstrap import Draws, bootstrap_interval
from foldwise.inference.estimate import Estimate
from foldwise.inference.resampling import Resampling
from foldwise.metrics import Held, Metric, Scores, defined_mean, score, unavailable


def standard_error(metric: Metric, data: Data, folds: Folds, predictions: Predictions) -> float:
    """The one-se rule's standard error: the textbook sd of the k folds' scores over the root of k.

    Repeats add no rows, so they don't shrink it. Where the splits have no usable scores of their own (a
    single holdout, or leave-one-out R²), it comes from resampling the units.
    """
    layout = predictions.layout
    scores = score(metric, data, predictions)
    split_size = len(layout.rows) / layout.n_splits
    usable = scores.per_split.shape[1] > 1 and not np.isnan(scores.per_split).any()
    k = np.count_nonzero(np.bincount(layout.rows)) / split_size
    if usable and k >= 2 and (metric.per_row or split_size >= 5):
        return float(scores.sd[0] / np.sqrt(k))
    resampling = Resampling.of(data, layout.rows, folds.units, [metric], seed=0)
    drawn = resampling.draw(metric, data, predictions)[0]
    drawn = drawn[~np.isnan(drawn)]
    return float(drawn.std()) if len(drawn) else 0.0


def sampling_error(metric: Metric, data: Data, predictions: Predictions) -> Floats:
    """Per candidate, how far other randomly drawn splits of the same rows would move its score (one sd).

    More repeats, or more sampled splits, shrink it; they can't shrink the interval, which is about new rows.
    NaN where the splits are not repeated draws.
    """
    layout = predictions.layout
    one_partition = not layout.repeat.any() and np.bincount(layout.rows).max() == 1
    if one_partition or predictions.mass is not None or unavailable(metric, predictions):
        return np.full(len(predictions), np.nan)
    held = Held.of(data, predictions)
    if layout.repeat.any():
        scores = metric.evaluate(held, per_split=False)[0]
        return np.asarray(Scores(defined_mean(scores), scores).sd / np.sqrt(scores.shape[1]))
    # Pooled splits may be too small to score alone, so whole splits are resampled.
    as_rows = replace(data, y=np.zeros(layout.n_splits), weights=None, declared_kind=None)
    resampling = Resampling.of(as_rows, np.arange(layout.n_splits), None, [metric], seed=0)
    bins = resampling.bins(replace(layout, rows=layout.split))
    return np.sqrt(Draws.stack(metric.resample(held, bins, resampling.counts))[2, :, 0])


def estimate_test(
    metric: Metric,
    data: Data,
    predictions: Predictions,
    *,
    units: Ints | None = None,
    unit: str = "row",
    seed: int = 0,
    reaching: float = 0.0,
) -> Estimate:
    """The test score with its interval. `data` and `units` hold the rows that the layout points to.

    One end of the interval is moved out by `reaching`, a bias that these rows are known to have.
    """
    of = f"the tested model's {metric.title} on new {unit}s like the test set's"
    scores = score(metric, data, predictions, per_split=False)
    if reason := scores.reason:
        if data.classes and not np.ptp(data.y[predictions.layout.rows]):
            reason = f"the rows are all of one class, and the {metric.title} needs the other too"
        return Estimate(value=None, method="bootstrap", metric=metric.name, of=of, reason=reason)
    resampling = Resampling.of(data, predictions.layout.rows, units, [metric], seed=seed)
    drawn = metric.resample(
        Held.of(data, predictions), resampling.bins(predictions.layout), resampling.counts
    )
    return bootstrap_interval(
        float(scores.score[0]),
        Draws(*Draws.stack(drawn)[:, 0]),
        metric,
        resampling,
        data,
        predictions,
        gain=reaching,
        method="bootstrap",
        of=of,
        unit=unit,
    )
