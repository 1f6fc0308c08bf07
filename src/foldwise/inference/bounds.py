"""From a value and its standard error to bounds that respect the metric's range and skew."""

from dataclasses import replace
from math import inf, sqrt

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import counted
from foldwise.core.predictions import Predictions
from foldwise.inference.estimate import LEVEL
from foldwise.inference.resampling import Resampling
from foldwise.metrics import Metric, score

FEWEST_UNITS = 4
_MOST_UNDEFINED = 0.1  # of the draws; reached when a class has two units or fewer


def t_quantile(df: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + LEVEL) / 2))


def why_no_interval(metric: Metric, resampling: Resampling, unit: str, undefined: float = 0.0) -> str | None:
    """Why these units can't give an interval, or None.

    `undefined` is the share of draws in which the metric has no value.
    """
    count = resampling.n_units
    if count < FEWEST_UNITS:
        return f"the score rests on {counted(count, unit)}, and an interval needs at least {FEWEST_UNITS}"
    if resampling.effective < FEWEST_UNITS - 1:
        return f"one or two of the {count:,} {unit}s carry nearly all the weight"
    if undefined > _MOST_UNDEFINED:
        return f"the {metric.title} hinges on one or two {unit}s, and has no value without them"
    return None


def wilson_bounds(metric: Metric, value: float, half_width: float, unobserved: float) -> tuple[float, float]:
    """`value` ± `half_width`, skewed away from the two ends of the range, where a score's spread shrinks.

    The interval also reaches at least the share `unobserved` of the range in from each end.
    """
    least, most = metric.bounds
    span = most - least
    share, half = (value - least) / span, half_width / span
    variance = max(share * (1 - share), half / 4)
    k = half**2 / variance if half else 0.0
    root = sqrt(k * share * (1 - share) + k**2 / 4)
    low, high = (share + k / 2 - root) / (1 + k), (share + k / 2 + root) / (1 + k)
    low, high = max(min(low, 1 - unobserved), 0), min(max(high, unobserved), 1)
    return min(least + span * low, value), max(least + span * high, value)


def unobserved_error_share(
    metric: Metric, data: Data, predictions: Predictions, resampling: Resampling
) -> float:
    """How much of the metric's range could be lost to mistakes that the sample happens not to hold.

    No resampling can find them: with no mistake in n rows, up to 3.7 in n are still plausible.
    """
    least, most = metric.bounds
    if most - least == inf:
        return 0.0
    step = 1 / len(resampling.rows)
    if metric.reads == "ranking":
        counts = np.bincount(data.y[resampling.rows])
        step = 0.5 / counts[counts > 0].min() / (1 if len(counts) == 2 else len(counts))
    elif metric.reads == "labels" and not metric.per_row:
        step = _one_more_mistake(metric, data, predictions) / (most - least)
    # Rows of one unit fail together, to a degree that no mistakes can show; this is midway, on a log scale.
    together = sqrt(data.observed[resampling.rows].sum() / resampling.effective)
    return float(1 - ((1 - LEVEL) / 2) ** (step * together))


def _one_more_mistake(metric: Metric, data: Data, predictions: Predictions) -> float:
    """The most that the score moves when one row of the rarest or the commonest class is called otherwise."""
    rows = predictions.layout.rows
    observed = data.y[rows]
    counts = np.bincount(observed)
    by_size = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    predicted = np.repeat(predictions.predicted, 3, axis=0)
    for line, label, other in ((1, by_size[0], by_size[-1]), (2, by_size[-1], by_size[0])):
        row = rows[np.lexsort([predicted[0] != label, observed != label])[0]]
        other = other if other != label else (label + 1) % len(data.classes)
        predicted[line, rows == row] = np.where(predicted[0, rows == row] == label, other, label)
    flipped = replace(predictions.take(np.zeros(3, dtype=np.intp)), predicted=predicted)
    scores = score(metric, data, flipped, per_split=False).score
    return float(np.nan_to_num(np.abs(scores - scores[0])).max())
