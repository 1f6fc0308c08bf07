"""Choosing one candidate, and saying why."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

import numpy as np

from foldwise import running
from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError, unknown
from foldwise.core.predictions import Predictions
from foldwise.inference import Resampling, standard_error
from foldwise.metrics import Costs, Metric, default_metric, get_metric, score, unavailable
from foldwise.models import Blend, Candidate
from foldwise.results.result import Ground
from foldwise.selection.baseline import BaselineRule
from foldwise.selection.held_out import HeldOut
from foldwise.selection.rules import Rule, near_best, simplest
from foldwise.selection.threshold import Threshold, apply_threshold, read_threshold, threshold_curve

_CLEAR_LEAD = 2.0  # standard errors
_ERRATIC = 2.0  # times the leader's standard error
_SQUARED_ERRORS = ("rmse", "mse", "r2")  # the metrics that a blend of numbers is weighted for


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """The chosen candidate. Its `score` flatters it, having won; `estimate` says what to expect."""

    held_out: HeldOut
    metric: Metric
    rule: Rule
    winner: int
    ties: tuple[int, ...]  # the other candidates that have the winner's score
    scores: Floats  # per candidate, at its own threshold; NaN where it failed or has no value
    margin: float  # how far from the best the rule may go: one standard error, or 0
    head_starts: Floats  # per candidate: the margin by which another must beat it
    threshold: float | None
    tuned_for: Metric | None  # None where the threshold is fixed, or there is none
    thresholds: Floats | None  # per candidate; NaN where it has no score or no probabilities
    ground: Ground
    # Bootstrap draws of this choice by metric and seed, which the estimate and each comparison share.
    draws: dict[tuple[Metric, int], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def candidate(self) -> Candidate:
        return self.held_out.candidates[self.winner]

    @cached_property
    def predictions(self) -> Predictions:
        """The winner's held-out predictions, at its threshold."""
        return self.held_out.predictions(self.winner, self.threshold)

    @cached_property
    def baseline(self) -> BaselineRule:
        """The plain rule that it has to beat."""
        data = self.held_out.data
        plain = BaselineRule.plain(data, self.candidate if self.held_out.candidates else None)
        return plain.best_on(self.metric, data, self.held_out.folds)

    @property
    def is_quick(self) -> bool:
        """Whether an engine refits the winner for next to nothing."""
        return running.is_quick(self.candidate.variant, self.held_out.engines[self.winner])

    @property
    def score(self) -> float:
        return float(self.scores[self.winner])


def choose(
    held_out: HeldOut,
    metric: str | Metric | Costs | None = None,
    *,
    rule: Rule = "best",
    threshold: Threshold | None = None,
    prefer_blend: bool = False,
) -> Choice:
    """Choose the best candidate, or the simplest within one standard error of it. Ties go to the simpler.

    Each candidate gets its own threshold, and competes at it where the metric depends on one. With no metric,
    it is the one that the threshold is tuned for, or else the default. With `prefer_blend`, a single model
    must lead the blend by two standard errors: the best of many is flattered, and the blend's score is not.
    """
    data = held_out.data
    if rule not in get_args(Rule):
        raise unknown("rule", str(rule), get_args(Rule))
    cutoff = None if threshold is None else read_threshold(threshold, data)
    tuned_for = cutoff if isinstance(cutoff, Metric) else None
    if metric is None:
        metric = tuned_for or default_metric(data, (block for _, block in held_out.chunks()))
    metric = get_metric(metric, data)
    scores, thresholds = _score_all(held_out, metric, cutoff if metric.reads == "labels" else None)

    losses, floor = metric.loss(scores), rounding_floor(metric, scores)

    def error_of(index: int) -> float:
        at = None if np.isnan(thresholds[index]) else thresholds[index]
        return standard_error(metric, data, held_out.folds, held_out.predictions(index, at))

    head_starts = (
        _head_starts(held_out, metric, losses, error_of) if prefer_blend else np.zeros(len(held_out))
    )
    best = int(simplest(near_best(losses - head_starts, floor=floor), held_out.simplicity))
    margin = error_of(best) if rule == "one-se" else 0.0
    winner = int(simplest(near_best(losses - head_starts, margin, floor=floor), held_out.simplicity))
    equal = near_best(np.abs(losses - losses[winner]), floor=abs(losses[winner]) + floor)
    ties = tuple(int(index) for index in np.flatnonzero(equal) if index != winner)
    if cutoff is not None:
        # The rivals get theirs too, so that their error rates can stand beside the winner's.
        for index in np.flatnonzero(np.isnan(thresholds) & ~np.isnan(scores)).tolist():
            predictions = held_out.predictions(index)
            if index == winner or predictions.proba is not None:
                thresholds[index] = _threshold(cutoff, data, predictions)
    ground: Ground = "best" if winner == best else "simplest-within"
    if head_starts[winner] and losses[winner] > losses.min():
        is_blend = isinstance(held_out.candidates[winner], Blend)
        ground = "blend-unbeaten" if is_blend else "baseline-unbeaten"
    elif np.isfinite(losses).sum() == 1:
        ground = "only"
    return Choice(
        held_out=held_out,
        metric=metric,
        rule=rule,
        winner=winner,
        ties=ties,
        scores=scores,
        margin=margin,
        head_starts=head_starts,
        threshold=None if cutoff is None else float(thresholds[winner]),
        tuned_for=tuned_for,
        thresholds=None if cutoff is None else thresholds,
        ground=ground,
    )


def _head_starts(
    held_out: HeldOut, metric: Metric, losses: Floats, error_of: Callable[[int], float]
) -> Floats:
    """The margin by which each candidate must be beaten. Only the blend and the baseline have one."""
    data, candidates = held_out.data, held_out.candidates
    head_starts = np.zeros(len(held_out))
    blend, last = candidates[-1], len(held_out) - 1
    if not isinstance(blend, Blend) or len(blend.members) < 2 or not np.isfinite(losses[last]):
        return head_starts
    leader, error = int(np.argmin(losses)), error_of(last)
    if data.classes:
        error = max(error, 0.5 / data.observed.sum())  # two or three folds may agree by chance
    elif error > _ERRATIC * error_of(leader):
        # A member that extrapolates wildly on one row inflates the standard error as much as the score,
        # so that no lead could ever be clear.
        return head_starts
    elif metric.name not in _SQUARED_ERRORS:
        # The blend predicts a mean, which another metric may not reward, so a steady lead is enough.
        error = _error_of_lead(held_out, metric, leader, last)
    head_starts[last] = _CLEAR_LEAD * error
    if data.kind.learns_blend:  # on noise, a blend that is no better than the baseline must not be chosen
        # Climatology gets no such lead: though level with the blend overall, it is far worse one step ahead.
        is_null = [candidate.is_plain_baseline or candidate.is_persistence for candidate in candidates]
        head_starts[is_null] = head_starts[last]
    return head_starts


def _error_of_lead(held_out: HeldOut, metric: Metric, first: int, second: int) -> float:
    """The standard error of the difference between two candidates' scores on the same units."""
    data, folds = held_out.data, held_out.folds
    resampling = Resampling.of(data, folds.layout.rows, folds.units, [metric], seed=0)
    leads = np.subtract(
        *(resampling.draw(metric, data, held_out.predictions(at))[0] for at in (first, second))
    )
    leads = leads[~np.isnan(leads)]
    return float(leads.std()) if len(leads) else 0.0


def rounding_floor(metric: Metric, scores: Floats) -> float:
    """A size for scores near zero, so that two perfect fits tie."""
    if np.isfinite(metric.bounds[1]):
        return 1e-3 * abs(metric.bounds[1])
    return 1e-3 * float(np.median(np.abs(scores[~np.isnan(scores)])))


def _threshold(cutoff: Metric | float, data: Data, predictions: Predictions) -> float:
    if isinstance(cutoff, Metric):
        return threshold_curve(cutoff, data, predictions).best
    apply_threshold(data, predictions, cutoff)  # refuses a model without probabilities
    return cutoff


def _score_all(held_out: HeldOut, metric: Metric, cutoff: Metric | float | None) -> tuple[Floats, Floats]:
    data, reason = held_out.data, "every candidate failed"
    scores, thresholds = np.full((2, len(held_out)), np.nan)
    for indices, block in held_out.chunks():
        if lacking := unavailable(metric, block):
            instead = default_metric(data, (predictions for _, predictions in held_out.chunks())).name
            raise InputError(
                f"One of the models has no {metric.title}, because {lacking}; "
                f"choose by another metric, such as {instead}."
            )
        if cutoff is not None:
            thresholds[indices] = [_threshold(cutoff, data, held_out.predictions(index)) for index in indices]
            block = apply_threshold(data, block, thresholds[indices])
        scored = score(metric, data, block, per_split=False)
        scores[indices], reason = scored.score, scored.reason or reason
    if np.isnan(scores).all():
        remedy = (
            "use larger folds, such as 5 stratified ones,"
            if metric.reads == "ranking"
            else "change the models"
        )
        raise InputError(
            f"No candidate has a value for {metric.title}, because {reason}; "
            f"{remedy} or choose another metric."
        )
    return scores, thresholds
