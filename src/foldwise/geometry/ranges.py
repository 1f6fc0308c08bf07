"""How far rows lie beyond the training rows in one respect: the range of a column, or a cycle."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats

USUAL = 0.975  # the share of rows like the training rows that a margin leaves room for
_TAIL_VALUES = 10  # the outermost distinct values, whose spread is the scale of a tail
_BOUND = 0.2  # an end that this share of the rows sit on is a bound, and no tail
_WIDEST = 0.75  # of a range: the most that a margin gets without validation


@dataclass(frozen=True, eq=False)
class Ranges:
    """The least and greatest value of each column. Both are NaN for a column without any."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, X: Floats) -> "Ranges":
        return cls(np.fmin.reduce(X, initial=np.nan), np.fmax.reduce(X, initial=np.nan))

    @property
    def width(self) -> Floats:
        """Each range's width: infinite for a constant column, since no model can have learned from it."""
        return np.where(self.high > self.low, self.high - self.low, np.inf)

    def excess(self, X: Floats) -> Floats:
        """How far each value is below its range, and then how far above; 0 if it is inside or missing."""
        return np.asarray(np.fmax(np.array([self.low - X, X - self.high]), 0))

    def novelty(self, X: Floats) -> Floats:
        """Each row's greatest excess, in widths of that column's range."""
        with np.errstate(invalid="ignore"):
            excess = np.maximum(self.low - X, X - self.high) / self.width
        return np.asarray(np.fmax.reduce(excess, axis=1, initial=0))

    def widened(self, margins: Floats) -> "Ranges":
        """The ranges with margins below and above, and a little more so that rounding decides nothing."""
        below, above = margins + 1e-9 * self.width
        return Ranges(self.low - below, self.high + above)

    def exclude(self, X: Floats) -> Bools:
        """The rows with a value beyond its range."""
        return np.asarray((np.less(X, self.low) | np.greater(X, self.high)).any(axis=1))


def sampling_margins(X: Floats) -> Floats:
    """How far below and above each column's range fresh rows from the same source may well fall.

    A margin is a multiple of its own tail's scale, so a long cold tail makes no room at the hot end. Some
    column of a wide table is exceeded by nearly every fresh row. The multiple is therefore the one that
    would keep most training rows inside, were each end of a range left out in turn.
    """
    scales = np.zeros((2, X.shape[1]))
    strayed = np.zeros(len(X))
    for position, column in enumerate(X.T):
        distinct = np.unique(column[np.isfinite(column)])
        count = int(np.clip(len(distinct) // 4, 1, _TAIL_VALUES))
        if len(distinct) < 2:
            continue
        for side, inwards in enumerate((distinct, distinct[::-1])):
            scales[side, position] = _tail_scale(inwards, count)
            at_end = column == inwards[0]
            if len(distinct) > 2 and at_end.mean() < _BOUND:
                gap = abs(inwards[0] - inwards[1]) / _tail_scale(inwards[1:], count)
                strayed[at_end] = np.maximum(strayed[at_end], gap)
    multiple = max(1.0, float(np.quantile(strayed, USUAL)))
    return np.asarray(np.minimum(multiple * scales, _WIDEST * Ranges.of(X).width))


def cycle_distances(phases: Floats, known: Floats) -> Floats:
    """The distance from each phase to the nearest known one, round a cycle of length 1."""
    ring = np.unique(known)
    ring = np.concatenate([ring[-1:] - 1, ring, ring[:1] + 1])
    after = np.searchsorted(ring, phases).clip(1, len(ring) - 1)
    return np.asarray(np.minimum(ring[after] - phases, phases - ring[after - 1]))


def cycle_excess(phases: Floats, known: Floats) -> Floats:
    """How far each phase lies beyond the shortest arc that holds the known ones, as a share of the cycle."""
    ring = np.unique(known)
    gaps = np.diff(ring, append=ring[0] + 1)
    into_gap = (phases - ring[gaps.argmax()]) % 1
    return np.asarray(np.fmax(np.minimum(into_gap, gaps.max() - into_gap) - 1e-12, 0))


def _tail_scale(inwards: Floats, count: int) -> float:
    """The mean excess of the outermost values over the next, which is the scale of an exponential tail."""
    return float(np.abs(inwards[:count] - inwards[count]).mean())
