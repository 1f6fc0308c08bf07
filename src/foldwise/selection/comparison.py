"""Is the winner really better: than the other candidates, and than a baseline?"""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from foldwise.arrays import Floats
from foldwise.data import Data
from foldwise.inference import (
    Estimate,
    half_width_multiplier,
    refitting_factor,
    simultaneous_half_widths,
    why_no_interval,
)
from foldwise.metrics import Held, Metric, defined_mean, score
from foldwise.predictions import Predictions
from foldwise.selection.bias_correction import bootstrap_choices, resampling_for
from foldwise.selection.choice import Choice, choose, rounding_floor
from foldwise.selection.estimate import expected_score
from foldwise.selection.rules import ROUNDING


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """Each candidate's score minus the winner's, with 95% intervals that hold for all of them together.

    NaN marks a candidate without a score, and every bound where `reason` says that there are none.
    """

    differences: Floats
    low: Floats
    high: Floats
    indistinguishable: tuple[int, ...]  # those not shown to be worse than the winner, which is among them
    method: str
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class BaselineComparison:
    """How much better than a baseline the chosen candidate should do, allowing for its having been chosen."""

    baseline: float | None  # the baseline's own expected score
    gain: Estimate  # above 0 is better than the baseline, whichever way the metric runs

    @property
    def beats(self) -> bool | None:
        """Whether the whole interval of the gain is above 0; None where it has none."""
        return None if self.gain.low is None else self.gain.low > 0


def compare(choice: Choice, *, seed: int = 0) -> Comparison:
    """Pair every candidate with the winner on the same units, and find those that can't be told from it."""
    held_out = choice.held_out
    data, metric, unit = held_out.data, choice.metric, held_out.folds.unit
    resampling = resampling_for(choice, metric, seed)
    ranked = ~np.isnan(choice.scores)
    half_widths = np.full(len(held_out), np.nan)
    reason = why_no_interval(metric, resampling, unit)
    if reason is None:
        drawn, counts = [], resampling.counts[: resampling.draws]
        for _, block in held_out.chunks(ranked, choice.thresholds if metric.reads == "labels" else None):
            drawn.append(metric.resample(Held.of(data, block), resampling.bins(block.layout), counts))
        scores, winner = np.concatenate(drawn), int(ranked[: choice.winner].sum())
        reason = why_no_interval(metric, resampling, unit, float(np.isnan(scores[winner]).mean()))
    if reason is None:
        scores = np.abs(scores) if metric.better == "zero" else scores
        losses = metric.loss(choice.scores[ranked])
        half_widths[ranked] = refitting_factor(metric) * simultaneous_half_widths(
            scores, losses, winner, resampling
        )
    behind = metric.loss(choice.scores) - metric.loss(choice.score)
    worse = behind > half_widths + _rounding(choice)
    differences = np.where(ranked, -behind if metric.better == "higher" else behind, np.nan) + 0.0
    return Comparison(
        differences=differences,
        low=differences - half_widths,
        high=differences + half_widths,
        indistinguishable=tuple(np.flatnonzero(ranked & ~worse).tolist()),
        method=f"simultaneous paired bootstrap of {unit}s",
        reason=reason,
    )


def versus_baseline(choice: Choice, baseline: Predictions, *, seed: int = 0) -> BaselineComparison:
    """Compare the whole choice with a baseline's predictions on the same folds."""
    held_out = choice.held_out
    metric, unit = choice.metric.estimated_by or choice.metric, held_out.folds.unit
    about = Estimate(
        value=None,
        method=f"bias-corrected paired bootstrap of {unit}s",
        metric=metric.name,
        of=f"the chosen model's gain in {metric.title} over the baseline on {held_out.folds.purpose}",
        unit=unit,
    )
    cutoff = (choice.tuned_for or choice.threshold) if metric.reads == "labels" else None
    reason: str | None
    if lacking := score(metric, held_out.data, baseline, per_split=False).reason:
        reason = f"the baseline has no {metric.title}, because {lacking}"
        return BaselineComparison(baseline=None, gain=replace(about, reason=reason))

    ours, rivals = bootstrap_choices(choice, metric, seed=seed), []
    for rival in _with_a_constant(held_out.data, metric, baseline, has_cutoff=cutoff is not None):
        its_choice = choose(held_out.with_only(rival), metric, threshold=cutoff)
        its = bootstrap_choices(its_choice, metric, seed=seed, resampling=ours.resampling)
        rivals.append((expected_score(its_choice, metric, its), its))
    to_beat, its = min(rivals, key=lambda rival: float(metric.loss(rival[0])))
    expected = np.array([to_beat, expected_score(choice, metric, ours)])
    if np.isnan(expected).any():
        reason = f"too few {unit}s were held out both to choose by and to score on"
        return BaselineComparison(baseline=None, gain=replace(about, reason=reason))
    expected = expected.clip(*metric.bounds)
    gain = float(np.subtract(*metric.loss(expected)))
    gain = 0.0 if abs(gain) <= _rounding(choice) else gain
    reason = why_no_interval(
        metric, ours.resampling, unit, float(np.isnan(ours.of(ours.winners).in_bag).mean())
    )
    about = replace(about, value=gain, units=ours.resampling.n_units, reason=reason)
    if reason is None:
        # Scores on the units left out vary about as much more as `refitting_factor` allows, and include the
        # luck of the choice.
        gaps = ours.of(ours.winners).out_of_bag - its.of(0).out_of_bag
        half_width = half_width_multiplier(ours.resampling) * sqrt(
            defined_mean((gaps - defined_mean(gaps)) ** 2)
        )
        about = replace(about, low=gain - half_width, high=gain + half_width)
    return BaselineComparison(baseline=float(expected[0]), gain=about)


def _rounding(choice: Choice) -> float:
    return ROUNDING * (abs(choice.score) + rounding_floor(choice.metric, choice.scores))


def _with_a_constant(
    data: Data, metric: Metric, baseline: Predictions, *, has_cutoff: bool
) -> list[Predictions]:
    """Cross-validation can make a baseline look worse than chance, so a constant must be beaten too.

    A training set's class shares lean away from its held-out rows': with two equal classes, leave-one-out
    always trains on a majority of the other one.
    """
    if metric.reads != "labels":
        return [baseline]
    shares = np.bincount(data.y, data.weights, len(data.classes))
    proba = np.broadcast_to(shares / shares.sum(), (*baseline.predicted.shape, len(shares)))
    labels = np.full_like(baseline.predicted, shares.argmax())
    constant = replace(baseline, predicted=labels, proba=proba if has_cutoff else None)
    return [baseline] if score(metric, data, constant, per_split=False).reason else [baseline, constant]
