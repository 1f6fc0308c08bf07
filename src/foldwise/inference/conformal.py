"""How far an interval must reach on each side to hold a given share of held-out errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints

_TAIL = 0.05  # the quantiles that set the ratio of the two sides, at every level
_EVEN_SIDES = 50  # with this many independent errors, the sides differ by half of what they seem to
_ROUNDING = 1e-9  # which must not carry a whole rank or count past the next


def fewest_units(level: float) -> int:
    """How many independent errors an interval of this level needs.

    The largest of n errors exceeds a new one with probability n / (n + 1).
    """
    return max(2, ceil(round(level / (1 - level), 9)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Conformal:
    """The conformal scores of held-out errors.

    A row's score is the multiple of its side that just reaches its error.
    """

    sides: Floats  # below, then above
    scores: Floats
    errors: Floats
    weights: Floats
    units: Ints  # rows that depend on each other
    importance: Floats | None = None  # the user's weights, by which the level must hold as well

    @classmethod
    def of(
        cls, errors: Floats, *, held: Bools, weights: Floats, units: Ints, importance: Floats | None = None
    ) -> "Conformal":
        """Score these errors. `held` marks the rows that an interval of any level would hold."""
        sides = np.maximum(np.array([-1, 1]) * _quantile(errors, [_TAIL, 1 - _TAIL], weights), 0)
        even = _EVEN_SIDES / (_EVEN_SIDES + independent_count(errors, weights, units))
        sides = (1 - even) * sides + even * (sides.mean() or 1.0)
        scores = np.where(held, 0, np.maximum(-errors / sides[0], errors / sides[1]))
        return cls(
            sides=sides, scores=scores, errors=errors, weights=weights, units=units, importance=importance
        )

    def among(self, rows: Bools) -> "Conformal":
        """A copy with the same sides, and the scores of only these rows."""
        if rows.all():
            return self
        return replace(
            self,
            scores=self.scores[rows],
            errors=self.errors[rows],
            weights=self.weights[rows],
            units=self.units[rows],
            importance=None if self.importance is None else self.importance[rows],
        )

    @cached_property
    def independent(self) -> float:
        """How many independent scores the rows' scores are worth."""
        return min(independent_count(part, self.weights, self.units) for part in (self.scores, self.errors))

    @property
    def worth(self) -> int:
        """The number of units, or more as far as the errors within one are unrelated."""
        return max(len(np.unique(self.units)), int(self.independent + _ROUNDING))

    def stretch(self, level: float) -> float:
        """The multiple of the sides that holds this level. A new row counts as the largest score."""
        share = min(1.0, level * (1 + 1 / self.independent)) - _ROUNDING
        by_row = float(_quantile(self.scores, max(share, 0), self.weights))
        if self.importance is None:
            return by_row
        return max(by_row, float(_quantile(self.scores, level, self.weights * self.importance)))


def _quantile(values: Floats, shares: float | list[float], weights: Floats) -> Floats:
    return np.asarray(np.quantile(values, shares, weights=weights, method="inverted_cdf"))


def independent_count(values: Floats, weights: Floats, units: Ints) -> float:
    """How many independent values these are worth.

    It runs from the number of units, if a unit's values rank alike, to the number of rows, if they don't.
    """
    from scipy.stats import rankdata

    shares = weights / weights.sum()
    unit = np.unique(units, return_inverse=True)[1]
    least, most = 1 / np.square(np.bincount(unit, shares)).sum(), 1 / np.square(shares).sum()
    ranks = rankdata(values)
    ranks -= shares @ ranks
    between = np.square(np.bincount(unit, shares * ranks)).sum()
    if not (between and unit.any()):
        return float(most)
    return float(np.clip(shares @ ranks**2 / between * (1 - 1 / least), least, most))
