"""The probability at which a row is called positive: applying one, and tuning one on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TypeAlias

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError, listing
from foldwise.core.predictions import Predictions
from foldwise.metrics import Bins, Confusion, Costs, Held, LabelMetric, Metric, applicable, get_metric, score
from foldwise.selection.rules import near_best

Threshold: TypeAlias = str | float | Metric | Costs

_ROUNDING = 1e-12  # a vote of 3 in 10 reaches a threshold of 0.3, however it was summed
_OWN_CUTOFFS = 200  # a user's function costs a call for each


@dataclass(frozen=True, eq=False)
class ThresholdCurve:
    """A metric at each distinct cut-off, in rising order, over all repeats together."""

    metric: Metric
    thresholds: Floats
    scores: Floats

    @property
    def best(self) -> float:
        """The best cut-off; of several, the nearest to 0.5."""
        tied = self.thresholds[near_best(self.metric.loss(self.scores), floor=1e-3)]
        return float(tied[np.abs(tied - 0.5).argmin()])


def read_threshold(threshold: Threshold, data: Data) -> Metric | float:
    """A fixed cut-off, or the metric to tune one for."""
    if len(data.classes) != 2:
        has = f"has {len(data.classes)}" if data.classes else "is a quantity"
        raise InputError(
            f"A threshold needs two classes, but {data.target!r} {has}; leave the threshold out."
        )
    if isinstance(threshold, str) and threshold.strip()[:1] in set("+-.0123456789"):
        try:
            threshold = float(threshold)
        except ValueError:
            raise InputError(f"The threshold {threshold!r} is not a number; write it as in 0.3.") from None
    if isinstance(threshold, float | Real):
        if not 0 <= float(threshold) <= 1:
            raise InputError(f"The threshold is {threshold}, but it is a probability; give one from 0 to 1.")
        return float(threshold)
    metric = get_metric(threshold, data)
    if metric.reads != "labels":
        names = [other.name for other in applicable(data) if other.reads == "labels"]
        raise InputError(
            f"The metric {metric.name!r} doesn't depend on the threshold; "
            f"tune it for one that does: {listing(names, most=24)}."
        )
    return metric


def apply_threshold(data: Data, predictions: Predictions, threshold: float | Floats | None) -> Predictions:
    """Call a row positive where its probability is at least `threshold` (one number, or one per line).

    One candidate with many thresholds gives a line for each. None changes nothing.
    """
    if threshold is None:
        return predictions
    called = _positive_proba(data, predictions) >= np.reshape(threshold, (-1, 1)) - _ROUNDING
    labels = (called if data.positive else ~called).astype(np.int8)

    def spread(values: Floats | None) -> Floats | None:
        return None if values is None else np.broadcast_to(values, (len(labels), *values.shape[1:]))

    proba, mass = spread(predictions.proba), spread(predictions.mass)
    return replace(predictions, predicted=labels, proba=proba, mass=mass, decision=None)


def threshold_curve(metric: Metric, data: Data, predictions: Predictions) -> ThresholdCurve:
    """How the metric of one candidate changes with the cut-off, from one sort."""
    proba = _positive_proba(data, predictions)[0]
    if not isinstance(metric, LabelMetric):
        cutoffs = spaced_cutoffs(data, predictions, _OWN_CUTOFFS)
        lines = (apply_threshold(data, predictions, cutoff) for cutoff in cutoffs)
        scores = [score(metric, data, line, per_split=False).score[0] for line in lines]
        return ThresholdCurve(metric, cutoffs, np.array(scores))
    held = Held.of(data, predictions).with_matched_background()
    order = np.argsort(proba)
    rising, positive = proba[order], held.observed[order] == data.positive
    weights = 1.0 if held.weights is None else held.weights[0, order]
    cutoffs = _cutoffs(rising)
    first_called = np.searchsorted(rising, cutoffs - _ROUNDING)
    hits, false_alarms = (
        np.append(np.cumsum((weights * side)[::-1])[::-1], 0) for side in (positive, ~positive)
    )
    confusion = Confusion.of_two(hits[first_called], false_alarms[first_called], hits[:1], false_alarms[:1])
    return ThresholdCurve(metric, cutoffs, metric.of(confusion))


def resample_cutoffs(
    metrics: Sequence[Metric],
    data: Data,
    predictions: Predictions,
    cutoffs: Floats,
    units: Bins,
    counts: Floats,
) -> list[Floats]:
    """For each metric, one candidate's scores (cut-offs, draws), as `Metric.resample` would give them."""
    from_counts = [metric for metric in metrics if isinstance(metric, LabelMetric)]
    if len(from_counts) < len(metrics):
        held = Held.of(data, apply_threshold(data, predictions, cutoffs))
        return [metric.resample(held, units, counts) for metric in metrics]
    held = Held.of(data, predictions).with_matched_background()
    shape = (2, len(cutoffs) + 1, units.count)
    missed = len(cutoffs) - np.searchsorted(
        cutoffs - _ROUNDING, _positive_proba(data, predictions)[0], "right"
    )
    cell = np.ravel_multi_index((held.observed != data.positive, missed, units.of), shape)
    cells = np.bincount(cell, None if held.weights is None else held.weights[0], np.prod(shape)).reshape(
        shape
    )
    hits, false_alarms = cells.cumsum(axis=1, dtype=np.float64) @ counts.T
    confusion = Confusion.of_two(hits[-2::-1], false_alarms[-2::-1], hits[-1], false_alarms[-1])
    return [metric.of(confusion) for metric in from_counts]


def spaced_cutoffs(data: Data, predictions: Predictions, most: int) -> Floats:
    """About `most` of one candidate's cut-offs, spread over where each class is expected; labels unseen."""
    rising = np.sort(_positive_proba(data, predictions)[0])
    cutoffs = _cutoffs(rising)
    if len(cutoffs) <= most:
        return cutoffs
    expected = np.cumsum(rising / rising.sum() + (1 - rising) / (1 - rising).sum())
    marks = rising[np.searchsorted(expected, np.linspace(0, expected[-1], most - 2, endpoint=False))]
    return np.union1d(cutoffs[np.searchsorted(cutoffs, marks, side="right") - 1], [0.5, cutoffs[-1]])


def _cutoffs(rising: Floats) -> Floats:
    """One cut-off for each way to divide the rows: midway between neighbours, or 0.5 where that will do."""
    gaps = np.flatnonzero(np.diff(rising) > 4 * _ROUNDING)
    above_all = max((rising[-1] + 1) / 2, rising[-1] + 4 * _ROUNDING)
    cutoffs = np.concatenate([[rising[0] / 2], (rising[gaps] + rising[gaps + 1]) / 2, [above_all]])
    cutoffs[np.searchsorted(np.append(rising[gaps], rising[-1]), 0.5 - _ROUNDING)] = 0.5
    return cutoffs


def _positive_proba(data: Data, predictions: Predictions) -> Floats:
    if predictions.proba is None:
        raise InputError(
            "A threshold needs probabilities, and a model gives none; leave out that model or the threshold."
        )
    return predictions.proba[..., data.positive]
