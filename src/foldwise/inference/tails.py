"""How the shape of the units' losses widens an interval: their kurtosis, their skew and their tail."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt, log, sqrt

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.core.streams import Stream
from foldwise.inference.bounds import FEWEST_UNITS, t_quantile
from foldwise.inference.estimate import LEVEL
from foldwise.inference.resampling import Resampling
from foldwise.metrics import Held, Metric

_ENDS = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]


@dataclass(frozen=True, eq=False)
class UnitLosses:
    """The jackknife's pseudo-values: for a mean loss, each unit's own. For RMSE they are squared errors."""

    values: Floats
    metric: Metric
    resampling: Resampling

    @classmethod
    def of(cls, metric: Metric, data: Data, predictions: Predictions, resampling: Resampling) -> "UnitLosses":
        bins = resampling.bins(predictions.layout)
        without_each = 1 - np.eye(bins.count + 1, bins.count)  # the last line is the whole
        scores = metric.resample(Held.of(data, predictions), bins, without_each)[0] ** metric.power
        values = bins.count * scores[-1] - (bins.count - 1) * scores[:-1]
        # From here on a draw is cheap, even for your own metric.
        return cls(np.where(np.isnan(values), scores[-1], values), metric, replace(resampling, cheap=True))

    @cached_property
    def _standard(self) -> Floats:
        return np.asarray(np.nan_to_num((self.values - self.values.mean()) / (self.values.std() or 1.0)))

    @property
    def multiplier(self) -> float:
        """How many bootstrap standard errors a 95% interval spans each way.

        With long tails, the units tell less about their variance (Satterthwaite). For predicted classes
        Wilson's form allows for that.
        """
        df = self.resampling.effective - 1
        if self.metric.reads != "labels":
            kurtosis = float(np.mean(self._standard**4))
            df = max(df * 2 / max(kurtosis - 1, 2), min(df, FEWEST_UNITS))
        return t_quantile(df) * self.resampling.small_sample_factor

    def studentised(self) -> tuple[float, float]:
        """How many standard errors the interval reaches down and up, by the bootstrap-t."""
        n, standard = len(self.values), self._standard
        shares = self.resampling.counts[: self.resampling.draws] / n
        means = shares @ standard
        ratios = means / np.sqrt(np.maximum(shares @ standard**2 - means**2, 1e-12) / (n - 1))
        low, high = np.quantile(ratios, _ENDS).clip(-n, n) * self.resampling.small_sample_factor
        return float(high), float(-low)

    def sides(self) -> Floats:
        """The multipliers below and above: long tails widen only the side that they lie on."""
        return np.clip(self.studentised(), self._plain, self.multiplier)

    @property
    def _plain(self) -> float:
        return t_quantile(self.resampling.effective - 1) * self.resampling.small_sample_factor

    @property
    def _as_for_a_variance(self) -> float:
        """The exact upper multiplier for squared normal errors. A few units can look tamer by luck."""
        from scipy.special import chdtri

        df = self.resampling.effective - 1
        return float((df / chdtri(df, _ENDS[1]) - 1) * sqrt(df / 2)) * self.resampling.small_sample_factor

    def unseen_excess(self) -> float:
        """How much higher the mean loss could be, if its tail goes on past the largest in the sample.

        It is a Bayesian bootstrap with one more unit, from a Pareto tail. The tail's index is Hill's, less
        what an exponential tail would show, and at most 1.
        """
        losses = np.sort(self.values)[::-1]
        n, k = len(losses), isqrt(len(losses))
        if not losses[0] > 0:
            return 0.0
        hill = np.log(losses[:k] / losses[k]).mean() if losses[k] > 0 else np.inf
        index = np.clip(hill - 1 / (1 + log(n / k)), 0, 1)
        rng = Stream.TAIL.generator(self.resampling.seed)
        draws = self.resampling.draws
        shares = rng.dirichlet(np.ones(n + 1), draws)
        unseen = losses[0] * rng.permutation((np.arange(draws) + 0.5) / draws) ** -index
        return float(np.quantile(shares[:, :n] @ losses + shares[:, n] * unseen, _ENDS[1]) - losses.mean())

    def bounds(self, value: float, error: float, factor: float) -> tuple[float, float]:
        """The interval around `value`, for a metric without two ends.

        The standard `error` includes `factor`.
        """
        metric = self.metric
        below, above = self.studentised()
        level, error = value**metric.power, error * metric.power * value ** (metric.power - 1)
        plain = self._plain
        down, up = (max(multiplier, plain) * error for multiplier in (below, above))
        if metric.better == "lower" and metric.bounds[0] == 0:
            # Near 0 a loss's spread shrinks with it, so the plain interval is on a log scale.
            down = max(below * error, level * -np.expm1(-plain * error / (level or 1.0)))
            up = max(up, factor * self.unseen_excess())
            if metric.name != "mae":
                up = max(up, self._as_for_a_variance * error)
        low, high = np.clip([level - down, level + up], *np.power(metric.bounds, metric.power))
        return (sqrt(low), sqrt(high)) if metric.power == 2 else (float(low), float(high))
