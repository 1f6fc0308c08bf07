"""Exponential smoothing of one series, tuned as it goes. No line uses a later one."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats

HALF_LIVES = (0.5, 1, 2, 4, 8, 16, 32, 64)  # of the levels, in observations
TUNED_LEADS = (1, 3, 9, 27)  # the best smoother for the next step may be a poor one for a year on
_MEMORY = 100  # the half-life of a smoother's errors, in observations
_TREND_ODDS = 0.3  # of each kind of trend against none, before any errors are seen


@dataclass(frozen=True, eq=False, kw_only=True)
class Smoothers:
    """A line for each observation, and a column for the last value, each half-life and the mean."""

    levels: Floats  # of the values less their season
    ages: Floats  # how many steps each level lags behind
    slope: Floats  # per step, of a line through all the values

    def tuned(self, values: Floats, steps: Floats, waves: Floats, season: Floats) -> tuple[Floats, Floats]:
        """A level and a slope for each of TUNED_LEADS: a mean of the smoothers, by their likelihood so far.

        Each smoother is tried without a trend, with the slope of all the values, and with a recent one.
        """
        quick, slow, width = 1 + HALF_LIVES.index(4), 1 + HALF_LIVES.index(8), self.levels.shape[1]
        lately = (self.levels[:, quick] - self.levels[:, slow]) / (
            self.ages[:, slow] - self.ages[:, quick] + 0.5
        )
        slopes = np.repeat(np.column_stack([np.zeros(len(values)), self.slope, lately]), width, axis=1)
        levels = np.tile(self.levels, 3) + slopes * np.tile(self.ages, 3)
        odds = np.repeat([1, _TREND_ODDS, _TREND_ODDS], width)
        tuned = np.empty((2, len(values), len(TUNED_LEADS)))
        for column, lead in enumerate(TUNED_LEADS):
            anomaly = values - np.einsum("ij,ij->i", waves, earlier(season, lead))
            forecasts = (
                earlier(levels, lead) + earlier(slopes, lead) * (steps - earlier(steps, lead))[:, None]
            )
            squares = smoothed(np.square(anomaly[:, None] - forecasts), _MEMORY, np.ones(len(values)))
            losses = np.log(squares + 1e-300)
            independent = np.minimum(np.arange(len(values)), 2 * _MEMORY) / lead  # errors overlap
            shares = odds * np.exp(independent[:, None] / 2 * (losses.min(axis=1, keepdims=True) - losses))
            shares /= shares.sum(axis=1, keepdims=True)
            tuned[:, :, column] = np.einsum("ij,ij->i", shares, levels), np.einsum("ij,ij->i", shares, slopes)
        return tuned[0], tuned[1]


def smoothed(lines: Floats, half_life: float, weights: Floats) -> Floats:
    """The exponentially weighted mean up to each line; NaN until one has any weight."""
    from scipy.signal import lfilter

    weighted = np.column_stack([lines * weights[:, None], weights])
    sums = lfilter([1], [1, -(0.5 ** (1 / half_life))], weighted, axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(sums[:, :-1] / sums[:, -1:])


def earlier(values: Floats, lag: int = 1) -> Floats:
    """Each line's predecessor. The first line stands in for those before it."""
    return values[np.maximum(np.arange(len(values)) - lag, 0)]
