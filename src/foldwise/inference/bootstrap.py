"""Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018), with a calibrated interval."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from foldwise.arrays import Floats
from foldwise.inference.bounds import bounds, reach, why_no_interval
from foldwise.inference.estimate import Estimate
from foldwise.inference.units import Resampling
from foldwise.metrics import Metric, defined_mean


@dataclass(frozen=True, eq=False)
class Draws:
    """For each draw, the scores of what it chose. NaN is no value."""

    drawn: Floats  # on the drawn units
    left: Floats  # on the units left out, which had no part in the choice
    variance: Floats  # of its score over all draws, as if it had always been chosen

    @staticmethod
    def stack(scores: Floats) -> Floats:
        """The three fields, for each line of scores under `Resampling.counts`.

        Scores such as RMSE are biased on the few units that a draw leaves out. Centring removes that, so a
        candidate that wins every draw keeps exactly its own score.
        """
        drawn, left = np.split(scores[:, :-1], 2, axis=1)
        variance = defined_mean((drawn - defined_mean(drawn)[:, None]) ** 2)
        centred = left + (scores[:, -1] - defined_mean(left))[:, None]
        return np.stack([drawn, centred, np.broadcast_to(variance[:, None], drawn.shape)])


def refitting_factor(metric: Metric) -> float:
    """How much more a cross-validated score varies than resampling its rows shows.

    Each row also trains the models that score the others, which held-out predictions can't reveal (Bates,
    Hastie and Tibshirani 2023). That matters less for predicted classes, where each row's own luck is most
    of the variance. Both factors were set on the tuning designs of benchmarks/coverage_study.py.
    """
    return 1.2 if metric.reads == "labels" else 1.35


def least_half_width(metric: Metric, value: float, resampling: Resampling) -> float:
    """Where a model finds no signal, every row has nearly the same loss and resampling shows no spread.

    Yet the luck of each fitted parameter still moves the score, by about 2/n of itself; this allows for four.
    """
    return (
        8 * abs(value) / len(resampling.rows) if metric.reads == "probabilities" and metric.per_row else 0.0
    )


def around(
    value: float,
    draws: Draws,
    metric: Metric,
    resampling: Resampling,
    *,
    factor: float,
    at_least: float = 0.0,
    unseen: float,
    method: str,
    of: str,
    unit: str,
) -> Estimate:
    """`value` with an interval from the draws' standard error times `factor`, or with why it has none."""
    value = float(np.clip(value, *metric.bounds))
    reason = why_no_interval(metric, resampling, unit, float(np.isnan(draws.drawn).mean()))
    low = high = None
    if reason is None:
        half_width = reach(resampling) * factor * sqrt(defined_mean(draws.variance))
        low, high = bounds(metric, value, max(half_width, at_least), unseen)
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
