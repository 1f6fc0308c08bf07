"""Is the winner really better: than the other candidates, and than a baseline?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.inference import (
    Estimate,
    Resampling,
    UnitLosses,
    allowances_for_rivals,
    one_parameter_error,
    paired_errors,
    period_half_widths,
    unstable_shares,
    why_no_interval,
    widening,
)
from foldwise.metrics import Metric, defined_mean, score
from foldwise.selection.bias_correction import bootstrap_choices, resampling_for
from foldwise.selection.choice import Choice, choose, rounding_floor
from foldwise.selection.estimate import expected_score
from foldwise.selection.rules import ROUNDING, near_best


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """Each candidate's score minus the winner's, with 95% intervals that allow for all of its rivals.

    A candidate that is truly the best is called worse in at most 5% of samples.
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
    rule: str = ""  # what the baseline does, as in "predicts the median"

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

    def drawn(scheme: Resampling) -> Floats:
        blocks = held_out.chunks(ranked, choice.thresholds if metric.reads == "labels" else None)
        scores = np.concatenate([scheme.draw(metric, data, block) for _, block in blocks])
        return np.abs(scores) if metric.better == "zero" else scores

    reason = why_no_interval(metric, resampling, unit)
    if reason is None:
        scores, winner = drawn(resampling), int(ranked[: choice.winner].sum())
        reason = why_no_interval(metric, resampling, unit, float(np.isnan(scores[winner]).mean()))
    if reason is None:
        multiplier = UnitLosses.of(metric, data, choice.predictions, resampling).multiplier
        losses = -scores if metric.better == "higher" else scores
        multipliers = multiplier * allowances_for_rivals(losses, metric.loss(choice.scores[ranked]))
        errors = _errors_of_differences(choice, scores, winner, resampling)
        periods = period_half_widths(data, resampling, unit, lambda scheme: _less(drawn(scheme), winner))
        half_widths[ranked] = np.hypot(multipliers * errors, periods)
    behind = metric.loss(choice.scores) - metric.loss(choice.score)
    worse = behind > half_widths + _rounding(choice)
    differences = np.where(ranked, -behind if metric.better == "higher" else behind, np.nan) + 0.0
    return Comparison(
        differences=differences,
        low=differences - half_widths,
        high=differences + half_widths,
        indistinguishable=tuple(np.flatnonzero(ranked & ~worse).tolist()),
        method=f"multiple comparisons with the best, by a paired bootstrap of {unit}s",
        reason=reason,
    )


def _errors_of_differences(choice: Choice, drawn: Floats, winner: int, resampling: Resampling) -> Floats:
    """The standard error of each ranked candidate's difference from the winner, with the luck of the fits."""
    held_out, metric = choice.held_out, choice.metric
    blocks = held_out.chunks(~np.isnan(choice.scores))
    shares = [unstable_shares(held_out.data, block, choice.predictions) for _, block in blocks]
    paired = paired_errors(drawn, winner) * widening(metric, np.concatenate(shares))
    rows = int(held_out.data.observed[resampling.rows].sum())
    own = float(np.nanstd(drawn[winner]))
    least = one_parameter_error(metric, choice.score, own, resampling.effective, rows)
    errors = np.hypot(paired, least)
    errors[winner] = 0
    return np.asarray(errors)


def versus_baseline(
    choice: Choice, baseline: Predictions, *, seed: int = 0, estimate: Estimate | None = None
) -> BaselineComparison:
    """Compare the whole choice with the best rule without predictors, on the same folds.

    That is the plain `baseline`, or the rule that suits the metric if it does better.
    """
    data, metric = choice.held_out.data, choice.metric.estimated_by or choice.metric
    plain = choice.baseline
    suited = plain.suited_to(metric, data)
    rivals = [(plain.describe(data), baseline)]
    if suited != plain or metric.reads == "ranking":
        rivals.insert(0, (suited.describe(data), suited.cross_validate(data, choice.held_out.folds)))
    return versus_rivals(choice, metric, rivals, name="the baseline", seed=seed, estimate=estimate)


def versus_rivals(
    choice: Choice,
    metric: Metric,
    rules: Sequence[tuple[str, Predictions]],
    *,
    name: str,
    seed: int,
    estimate: Estimate | None = None,
) -> BaselineComparison:
    """Compare the whole choice with the best of these rules, each with its words and its predictions.

    A rule may score the same on any rows, as guessing has an AUC of 0.5. The gain is then exactly as sure as
    the choice's `estimate`, and takes its interval.
    """
    held_out, data, unit = choice.held_out, choice.held_out.data, choice.held_out.folds.unit
    about = Estimate(
        value=None,
        method=f"bias-corrected paired bootstrap of {unit}s",
        metric=metric.name,
        of=f"the chosen model's gain in {metric.title} over {name} on {held_out.folds.purpose}",
        unit=unit,
    )
    lacking = [score(metric, data, predictions, per_split=False).reason for _, predictions in rules]
    reason: str | None
    if all(lacking):
        reason = f"{name} has no {metric.title}, because {lacking[0]}"
        return BaselineComparison(baseline=None, gain=replace(about, reason=reason))

    ours, rivals = bootstrap_choices(choice, metric, seed=seed), []
    for (rule, predictions), why_not in zip(rules, lacking, strict=True):
        if not why_not:
            its_choice = choose(held_out.with_only(predictions), metric)
            theirs = bootstrap_choices(its_choice, metric, seed=seed, resampling=ours.resampling)
            rivals.append((expected_score(its_choice, metric, theirs), theirs, rule, predictions))
    best = near_best(metric.loss([rival[0] for rival in rivals]))
    to_beat, theirs, rule, predictions = rivals[int(np.argmax(best))]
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
    drawn = theirs.of(0).in_bag
    is_fixed = (
        reason is None and metric.better != "zero" and not (np.abs(drawn - to_beat) > _rounding(choice)).any()
    )
    if is_fixed and estimate and estimate.metric == metric.name and estimate.low is not None:
        ends = metric.loss(expected[0]) - metric.loss([estimate.low, estimate.high])
        about = replace(about, low=float(ends.min()), high=float(ends.max()))
    elif reason is None:
        gaps = ours.of(ours.winners).out_of_bag - theirs.of(0).out_of_bag
        down, up = gain_margins(metric, data, (choice.predictions, predictions), ours.resampling, unit, gaps)
        about = replace(about, low=gain - down, high=gain + up)
    return BaselineComparison(baseline=float(expected[0]), gain=about, rule=rule)


def gain_margins(
    metric: Metric,
    data: Data,
    pair: tuple[Predictions, Predictions],
    resampling: Resampling,
    unit: str,
    gaps: Floats,
) -> list[float]:
    """How far below and above the first's gain over the second its 95% interval reaches.

    `gaps` are their differences on the units that each draw leaves out. Those vary a third more, as an
    unstable learner's do, and include the luck of any choice.
    """
    own, other = (UnitLosses.of(metric, data, predictions, resampling) for predictions in pair)
    gains = (other.values - own.values) * (-1 if metric.better == "higher" else 1)
    sides = replace(own, values=gains).sides()
    periods = period_half_widths(
        data, resampling, unit, lambda drawn: np.subtract(*(drawn.draw(metric, data, side) for side in pair))
    )
    return list(np.hypot(sides * sqrt(defined_mean((gaps - defined_mean(gaps)) ** 2)), periods[0]).tolist())


def with_baseline(compared: Comparison, choice: Choice, index: int, versus: BaselineComparison) -> Comparison:
    """The candidate at `index` is the baseline, so `versus` gives its line: there is one verdict on it."""
    gain, sign = versus.gain, -1 if choice.metric.better == "higher" else 1
    if index == choice.winner or gain.value is None or gain.low is None or gain.high is None:
        return compared
    differences, low, high = (values.copy() for values in (compared.differences, compared.low, compared.high))
    differences[index] = sign * gain.value
    low[index], high[index] = sorted([sign * gain.low, sign * gain.high])
    alike = {*compared.indistinguishable, index} - ({index} if versus.beats else set())
    return replace(
        compared, differences=differences, low=low, high=high, indistinguishable=tuple(sorted(alike))
    )


def _less(scores: Floats, line: int) -> Floats:
    return np.asarray(scores - scores[line])


def _rounding(choice: Choice) -> float:
    return ROUNDING * (abs(choice.score) + rounding_floor(choice.metric, choice.scores))
