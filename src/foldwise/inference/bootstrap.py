"""Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018), with a calibrated interval."""

from dataclasses import dataclass, replace
from math import hypot, sqrt

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.inference.bounds import unobserved_error_share, why_no_interval, wilson_bounds
from foldwise.inference.estimate import Estimate
from foldwise.inference.periods import period_half_widths
from foldwise.inference.resampling import Resampling
from foldwise.inference.tails import UnitLosses
from foldwise.metrics import Held, Metric, defined_mean

# Each draw chooses on two thirds of the units, so the correction for the choice errs on the large side. The
# interval allows for this share of it being wrong, as set on the coverage benchmark's tuning designs.
_DOUBTED = 0.25
_MOST_CLASSES = 20  # the score by chance takes a pass for each


@dataclass(frozen=True, eq=False)
class Draws:
    """The scores of the candidate that each bootstrap draw chose. NaN is no value."""

    in_bag: Floats  # on the drawn units
    out_of_bag: Floats  # on the units left out, which had no part in the choice
    variance: Floats  # of its score over all draws, as if it had always been chosen

    @staticmethod
    def stack(scores: Floats) -> Floats:
        """The three fields of `Draws` as one array, for each line of scores under `Resampling.counts`.

        Scores such as RMSE are biased on the few units that a draw leaves out. Centring removes that, so a
        candidate that wins every draw keeps exactly its own score.
        """
        in_bag, out_of_bag = np.split(scores[:, :-1], 2, axis=1)
        variance = defined_mean((in_bag - defined_mean(in_bag)[:, None]) ** 2)
        centred = out_of_bag + (scores[:, -1] - defined_mean(out_of_bag))[:, None]
        return np.stack([in_bag, centred, np.broadcast_to(variance[:, None], in_bag.shape)])


def bootstrap_interval(
    value: float,
    draws: Draws,
    metric: Metric,
    resampling: Resampling,
    data: Data,
    predictions: Predictions,
    *,
    factor: float = 1.0,
    gain: float = 0.0,
    uncorrected: float | None = None,
    method: str,
    of: str,
    unit: str,
) -> Estimate:
    """`value` with an interval from the draws' standard error times `factor`, or with why it has none.

    `predictions` give the interval its shape. `uncorrected` is their score, if `value` allows for a choice.
    `gain` is how far the score may move when the model is fitted to all the rows.
    """
    value = float(np.clip(value, *metric.bounds))
    reason = why_no_interval(metric, resampling, unit, float(np.isnan(draws.in_bag).mean()))
    low = high = None
    if reason is None:
        losses = UnitLosses.of(metric, data, predictions, resampling)
        error = factor * sqrt(defined_mean(draws.variance))
        periods = period_half_widths(
            data, resampling, unit, lambda resampled: resampled.draw(metric, data, predictions)
        )[0]
        if np.isfinite(metric.bounds).all():
            unobserved = unobserved_error_share(metric, data, predictions, resampling)
            low, high = wilson_bounds(metric, value, hypot(losses.multiplier * error, periods), unobserved)
        else:
            low, high = losses.bounds(value, error, factor)
            low, high = value - hypot(value - low, periods), value + hypot(high - value, periods)
        towards = 0.0 if uncorrected is None else _DOUBTED * (uncorrected - value)
        moves = np.array([towards, gain])
        low, high = np.clip(
            [low + moves[moves < 0].sum(), high + moves[moves > 0].sum()], *metric.bounds
        ).tolist()
    return Estimate(
        value=value,
        low=low,
        high=high,
        method=f"{method} of {unit}s",
        metric=metric.name,
        of=of,
        unit=unit,
        units=resampling.n_units,
        reason=reason,
    )


def widen_to_chance_level(
    estimate: Estimate, metric: Metric, data: Data, predictions: Predictions
) -> Estimate:
    """Extend the interval of a loss on probabilities past what they would score if unrelated to the classes.

    With no signal, each fit is biased against the rows that it held out, and the score comes out worse than
    that while resampling shows almost no spread. New rows have no such bias. The .632+ bootstrap (Efron and
    Tibshirani 1997) caps its estimate at the same level.
    """
    applies = metric.reads == "probabilities" and metric.per_row and len(data.classes) <= _MOST_CLASSES
    if not applies or estimate.low is None or estimate.value is None:
        return estimate
    held = Held.of(data, predictions)
    shares = np.bincount(held.observed, None if held.weights is None else held.weights[0])
    as_one_class = (
        replace(held, observed=np.full_like(held.observed, label)) for label in range(len(shares))
    )
    losses = [metric.evaluate(one_class, per_split=False)[0].mean() for one_class in as_one_class]
    past_chance = float(np.average(losses, weights=shares)) - (estimate.value - estimate.low) / 2
    return replace(estimate, low=max(min(estimate.low, past_chance), metric.bounds[0]))
