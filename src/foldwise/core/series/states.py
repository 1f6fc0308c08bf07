"""What a series looks like just after each of its observations. No line uses a later observation."""

from dataclasses import dataclass, fields

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.series.steps import Step

HALF_LIVES = (0.5, 1, 2, 4, 8, 16, 32, 64)  # of the levels, in observations
LAGS = 4
P = dict(white=0.5, pen=0.1, power=1.0, recent=2, slow=30, eb=1.0, spread=48)
_CHUNK = 4_096  # observations at a time, which bounds the memory of the running normal equations


@dataclass(frozen=True, eq=False, kw_only=True)
class States:
    """A line for each observation. Lags, levels and the mean are of the values less their season."""

    lags: Floats  # the observation itself, and then those before it
    levels: Floats  # an exponentially weighted mean for each half-life
    mean: Floats
    slope: Floats  # per step, of a line through all the values
    season: Floats  # the coefficients of `waves`
    recent_season: Floats  # the same, from the last few cycles
    surprise: Floats  # how far the observation was from what the line before it implied
    spreads: Floats  # the mean surprise, lately and in the long run; then the mean distance from the mean
    count: Ints  # of the series' observations so far

    @classmethod
    def of_series(cls, values: Floats, index: Ints, step: Step) -> "States":
        """From one series' observations, in order."""
        datum, count = values[0], np.arange(1, len(values) + 1)
        values, basis = values - datum, waves(index, step)
        season, recent_season = _seasons(values, basis, step)
        both = np.column_stack([values, basis])

        def less_season(summary: Floats) -> Floats:
            return np.asarray(summary[:, 0] - np.einsum("ij,ij->i", summary[:, 1:], season))

        lags = np.column_stack([less_season(_earlier(both, lag)) for lag in range(LAGS)])
        levels = np.column_stack([less_season(_smoothed(both, half_life)) for half_life in HALF_LIVES])
        means = np.cumsum(both, axis=0) / count[:, None]
        mean = less_season(means)
        elapsed = (index - index[0]).astype(np.float64)
        middle = np.cumsum(elapsed) / count
        products = np.cumsum(both * elapsed[:, None], axis=0) / count[:, None] - means * middle[:, None]
        slope = less_season(products) / (np.cumsum(elapsed**2) / count - middle**2 + 1)
        anomaly = values - np.einsum("ij,ij->i", basis, _earlier(season))
        surprise = np.abs(anomaly - _earlier(levels[:, 1]))
        departure = np.abs(anomaly - _earlier(mean))
        spreads = np.zeros((len(values), 3))
        if len(values) > 1:  # the first observation is no surprise
            parts = ((surprise, 6), (surprise, P["spread"]), (departure, 2 * P["spread"]))
            spreads[1:] = np.column_stack([_smoothed(sizes[1:], half_life) for sizes, half_life in parts])
        return cls(
            lags=lags + datum,
            levels=levels + datum,
            mean=mean + datum,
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


def _seasons(values: Floats, basis: Floats, step: Step) -> tuple[Floats, Floats]:
    """The waves' coefficients after each observation, with a long memory and with a short one.

    Values and waves are both taken from their own recent level, so that a trend isn't mistaken for a season.
    """
    if not step.cycles:
        return basis, basis
    length = step.cycles[0][0]
    both = np.column_stack([basis, values])
    both -= _earlier(_smoothed(both, P["white"] * length))
    design = np.column_stack([both[:, :-1], np.ones(len(values))])
    # Long cycles have many observations to a wave, and those move together.
    penalties = [P["pen"] * max(1, cycle / 12) * harmonic**P["power"] for cycle, most in step.cycles for harmonic in range(1, most + 1)]
    penalty = np.diag([*penalties, *penalties, 1e-3 * length])
    slow, recent = (_running_ridge(design, both[:, -1], penalty, cycles * length) for cycles in (P["slow"], P["recent"]))
    return slow[:, :-1], recent[:, :-1]


def _running_ridge(design: Floats, target: Floats, penalty: Floats, half_life: float) -> Floats:
    """The ridge coefficients after each row, with earlier rows discounted."""
    from scipy.signal import lfilter

    both, decay = np.column_stack([design, target]), 0.5 ** (1 / half_life)
    carried, coefficients = np.zeros((1, design.shape[1], both.shape[1])), np.empty(design.shape)
    for start in range(0, len(design), _CHUNK):
        rows = slice(start, start + _CHUNK)
        sums, carried = lfilter([1], [1, -decay], design[rows, :, None] * both[rows, None], axis=0, zi=carried)
        coefficients[rows] = np.linalg.solve(sums[..., :-1] + penalty, sums[..., -1:])[..., 0]
    return coefficients


def _smoothed(values: Floats, half_life: float) -> Floats:
    """The exponentially weighted mean up to each line."""
    from scipy.signal import lfilter

    decay = 0.5 ** (1 / half_life)
    total = (1 - decay ** np.arange(1, len(values) + 1)) / (1 - decay)
    return np.asarray((lfilter([1], [1, -decay], values, axis=0).T / total).T)


def _earlier(values: Floats, lag: int = 1) -> Floats:
    """Each line's predecessor. The first line stands in for those before it."""
    return values[np.maximum(np.arange(len(values)) - lag, 0)]
