"""How far an interval must reach on each side to hold a given share of held-out errors."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints

_TAIL = 0.05  # the quantiles that set the ratio of the two sides, at every level
_EVEN_SIDES = 50  # with this many independent errors, the sides differ by half of what they seem to


def fewest_units(level: float) -> int:
    """The largest of n errors exceeds a new one with probability n / (n + 1)."""
    return max(2, ceil(round(level / (1 - level), 9)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Conformal:
    """A row's score is the multiple of its side that just reaches its error."""

    sides: Floats  # below, then above
    scores: Floats
    weights: Floats
    independent: float  # how many independent scores these are worth

    @classmethod
    def of(cls, errors: Floats, *, held: Bools, weights: Floats, units: Ints) -> "Conformal":
        """`held` marks the rows that an interval of any level would hold."""
        sides = np.maximum(np.array([-1, 1]) * _quantile(errors, [_TAIL, 1 - _TAIL], weights), 0)
        even = _EVEN_SIDES / (_EVEN_SIDES + independent_count(errors, weights, units))
        sides = (1 - even) * sides + even * (sides.mean() or 1.0)
        scores = np.where(held, 0, np.maximum(-errors / sides[0], errors / sides[1]))
        independent = min(independent_count(each, weights, units) for each in (scores, errors))
        return cls(sides=sides, scores=scores, weights=weights, independent=independent)

    def error_bounds(self, level: float) -> Floats:
        """The lowest and highest error. The new row counts as one more score, larger than all the others."""
        share = min(1.0, level * (1 + 1 / self.independent))
        return np.asarray(np.array([-1, 1]) * self.sides * _quantile(self.scores, share, self.weights))


def _quantile(values: Floats, shares: float | list[float], weights: Floats) -> Floats:
    return np.asarray(np.quantile(values, shares, weights=weights, method="inverted_cdf"))


def independent_count(values: Floats, weights: Floats, units: Ints) -> float:
    """From the number of units, if a unit's values rank alike, to the number of rows, if they don't."""
    from scipy.stats import rankdata

    shares, unit = weights / weights.sum(), np.unique(units, return_inverse=True)[1]
    least, most = 1 / np.square(np.bincount(unit, shares)).sum(), 1 / np.square(shares).sum()
    ranks = rankdata(values)
    ranks -= shares @ ranks
    between = np.square(np.bincount(unit, shares * ranks)).sum()
    if not (between and unit.any()):
        return float(most)
    return float(np.clip(shares @ ranks**2 / between * (1 - 1 / least), least, most))
