"""What a series looks like just after each of its observations. No line uses a later observation."""

from dataclasses import dataclass, fields

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.series.smoothing import HALF_LIVES, Smoothers, earlier, smoothed
from foldwise.core.series.steps import Step

LAGS = 4
_RECENT, _LONG_RUN = 6, 48  # the half-lives of the spreads, in observations
_RECENT_SEASON, _USUAL_SEASON = 2, 10  # and those of the season, in cycles
_WAVE_PENALTY = 0.03  # for the first harmonic of a year of months
_UNSEEN_CYCLE = 1e4  # times that, until the series has run for a cycle; it is gone after one and a half
_CHUNK = 4_096  # observations at a time, which bounds the memory of the running normal equations


@dataclass(frozen=True, eq=False, kw_only=True)
class States:
    """A line for each observation. Lags, levels and the mean are of the values less their season."""

    lags: Floats  # the observation itself, and then those before it
    levels: Floats  # an exponentially weighted mean for each half-life
    mean: Floats
    sd: Floats  # of the values themselves
    slope: Floats  # per step, of a line through all the values
    tuned_level: Floats  # for each of TUNED_LEADS, from the smoothers that have forecast it best so far
    tuned_slope: Floats
    season: Floats  # the coefficients of `waves`
    recent_season: Floats  # the same, from the last few cycles
    surprise: Floats  # how far the observation was from what the line before it implied
    spreads: Floats  # the mean surprise, lately and in the long run; then the mean distance from the mean
    count: Ints  # of the series' observations so far

    @classmethod
    def of_series(cls, values: Floats, index: Ints, weights: Floats, step: Step) -> "States":
        """The states after each of one series' observations. The weights count in its levels and its mean."""
        datum, count = values[0], np.arange(1, len(values) + 1)
        values, basis = values - datum, waves(index, step)
        season, recent_season = _seasons(values, index - index[0], basis, step)
        both = np.column_stack([values, basis])

        def less_season(summary: Floats) -> Floats:
            return np.asarray(summary[:, 0] - np.einsum("ij,ij->i", summary[:, 1:], season))

        def running_mean(lines: Floats) -> Floats:
            return np.cumsum(lines * weights[:, None], axis=0) / np.cumsum(weights)[:, None]

        lags = np.column_stack([less_season(earlier(both, lag)) for lag in range(LAGS)])
        levels = np.column_stack(
            [less_season(smoothed(both, half_life, weights)) for half_life in HALF_LIVES]
        )
        means = running_mean(both)
        mean = less_season(means)
        elapsed = (index - index[0]).astype(np.float64)[:, None]
        middle = running_mean(elapsed)
        covariances = running_mean(both * elapsed) - means * middle
        slope = less_season(covariances / (running_mean(elapsed**2) - middle**2 + 1))
        variance = running_mean(both[:, :1] ** 2)[:, 0] - means[:, 0] ** 2
        anomaly = values - np.einsum("ij,ij->i", basis, earlier(season))
        surprise = np.abs(anomaly - earlier(levels[:, HALF_LIVES.index(1)]))
        departure = np.abs(anomaly - earlier(mean))
        spreads = np.zeros((len(values), 3))
        if len(values) > 1:  # the first observation is no surprise
            parts = ((surprise, _RECENT), (surprise, _LONG_RUN), (departure, 2 * _LONG_RUN))
            spreads[1:] = np.hstack([smoothed(sizes[1:, None], life, weights[1:]) for sizes, life in parts])
        ages = [elapsed - smoothed(elapsed, half_life, weights) for half_life in HALF_LIVES]
        smoothers = Smoothers(
            levels=np.column_stack([lags[:, 0], levels, mean]),
            ages=np.hstack([np.zeros_like(elapsed), *ages, elapsed - middle]),
            slope=slope,
        )
        tuned_level, tuned_slope = smoothers.tuned(values, elapsed[:, 0], basis, season)
        return cls(
            tuned_level=tuned_level + datum,
            tuned_slope=tuned_slope,
            lags=lags + datum,
            levels=levels + datum,
            mean=mean + datum,
            sd=np.sqrt(np.maximum(variance, 0)),
            slope=slope,
            season=season,
            recent_season=recent_season,
            surprise=surprise,
            spreads=spreads,
            count=count,
        )

    @classmethod
    def joined(cls, parts: list["States"]) -> "States":
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


def waves(index: Ints, step: Step) -> Floats:
    """A cosine and a sine for each harmonic of each of the step's cycles."""
    frequencies = [harmonic / length for length, most in step.cycles for harmonic in range(1, most + 1)]
    steps, step_of = np.unique(index, return_inverse=True)
    angles = 2 * np.pi * (np.outer(steps, frequencies) % 1)
    return np.hstack([np.cos(angles), np.sin(angles)])[step_of]


def _seasons(values: Floats, elapsed: Ints, basis: Floats, step: Step) -> tuple[Floats, Floats]:
    """The waves' coefficients after each observation, with a long memory and with a short one.

    Values and waves are both taken from their own recent level, so that a trend isn't mistaken for a season.
    """
    if not step.cycles:
        return basis, basis
    length, ones = step.cycles[0][0], np.ones(len(values))
    both = np.column_stack([basis, values])
    both -= earlier(smoothed(both, length / 2, ones))
    design = np.column_stack([both[:, :-1], ones])
    # Long cycles have many observations to a wave, and those move together.
    # Nor can a wave be told from a passing rise or fall until its cycle has come round again.
    penalties = [
        _WAVE_PENALTY
        * max(1, cycle / 12)
        * harmonic**2
        * _UNSEEN_CYCLE ** np.clip(3 - 2 * elapsed / cycle, 0, 1)
        for cycle, most in step.cycles
        for harmonic in range(1, most + 1)
    ]
    penalty = np.column_stack([*penalties, *penalties, np.full(len(values), 1e-3 * length)])
    usual = _running_ridge(design, both[:, -1], penalty, _USUAL_SEASON * length)
    recent = _running_ridge(design, both[:, -1], penalty, _RECENT_SEASON * length)
    return usual[:, :-1], recent[:, :-1]


def _running_ridge(design: Floats, target: Floats, penalty: Floats, half_life: float) -> Floats:
    """The ridge coefficients after each row, with earlier rows discounted."""
    from scipy.signal import lfilter

    both, decay = np.column_stack([design, target]), 0.5 ** (1 / half_life)
    carried, coefficients = np.zeros((1, design.shape[1], both.shape[1])), np.empty(design.shape)
    diagonal = np.arange(design.shape[1])
    for start in range(0, len(design), _CHUNK):
        rows = slice(start, start + _CHUNK)
        sums, carried = lfilter(
            [1], [1, -decay], design[rows, :, None] * both[rows, None], axis=0, zi=carried
        )
        sums[:, diagonal, diagonal] += penalty[rows]
        coefficients[rows] = np.linalg.solve(sums[..., :-1], sums[..., -1:])[..., 0]
    return coefficients
