"""Scores of held-out predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.metrics.held import Held
from foldwise.metrics.metric import Metric, SumMetric


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric for a batch of candidates. NaN means no value, and `reason` says why."""

    score: Floats  # the headline: pooled within each repeat, then averaged over the repeats
    per_split: Floats  # (candidates, splits); no columns where they were not asked for or don't exist
    reason: str | None = None

    @cached_property
    def mean(self) -> Floats:
        """Each candidate's mean over the splits that have a value."""
        return defined_mean(self.per_split)

    @cached_property
    def sd(self) -> Floats:
        """Each candidate's standard deviation over the splits that have a value, with ddof 1."""
        return np.sqrt(defined_mean((self.per_split - self.mean[:, None]) ** 2, ddof=1))


def unavailable(metric: Metric, predictions: Predictions) -> str | None:
    """Why predictions of this kind can't give the metric, or None if they can."""
    if predictions.proba is None:
        if metric.reads == "probabilities":
            return "the model gives no probabilities"
        if metric.reads == "ranking" and predictions.decision is None:
            return "the model gives neither probabilities nor decision values"
    if metric.needs_percentiles and predictions.percentile is None:
        return "the model didn't score its own training presences"
    exact_for = predictions.exact_for
    if exact_for is not None and not (isinstance(metric, SumMetric) and metric.name in exact_for):
        return "it needs every split to be listed, and these were summed without listing them"
    return None


def score(metric: Metric, data: Data, predictions: Predictions, *, per_split: bool = True) -> Scores:
    """Score every candidate. `per_split=False` skips the splits' own scores, which choosing doesn't need."""
    no_splits = np.empty((len(predictions), 0))
    reason = unavailable(metric, predictions)
    if reason is not None or not len(predictions):
        return Scores(np.full(len(predictions), np.nan), no_splits, reason)
    listed = per_split and predictions.mass is None
    by_repeat, by_split = metric.evaluate(Held.of(data, predictions), per_split=listed)
    headline = by_repeat[:, 0]
    if by_repeat.shape[1] > 1:
        # A repeat may lack a class, and is skipped. Where a loss has no value, the predictions are at fault.
        headline = (
            defined_mean(by_repeat) if metric.reads in ("labels", "ranking") else by_repeat.mean(axis=1)
        )
    reason = metric.undefined if np.isnan(headline).any() else None
    return Scores(headline, no_splits if by_split is None else by_split, reason)


def defined_mean(values: Floats, ddof: int = 0) -> Floats:
    """The mean over the last axis of the values that are not NaN; NaN, with no warning, if too few are."""
    defined = ~np.isnan(values)
    count = defined.sum(axis=-1) - ddof
    return np.where(count > 0, np.where(defined, values, 0).sum(axis=-1) / np.maximum(count, 1), np.nan)
