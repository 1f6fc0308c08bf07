"""The values that a numeric target can take, as far as its training rows show."""

from dataclasses import dataclass
from math import inf

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data
from foldwise.models import Candidate
from foldwise.models.target import are_counts, is_skewed

_WHOLES = (1.0, 100.0)  # of a proportion and of a percentage
_PILE = 3  # this many values exactly at an end show that it is a limit


@dataclass(frozen=True)
class TargetRange:
    """The limits that the training values pile up against. That they stay short of one shows nothing."""

    floor: float = -inf
    ceiling: float = inf
    lifted_below: float = -inf  # an extrapolation below this shows that the floor was a coincidence
    counts: bool = False

    @classmethod
    def of(cls, data: Data, candidate: Candidate | None = None) -> "TargetRange":
        y = data.y
        if y.min() < 0:
            return cls()
        top = float(y.max())
        if (
            top in _WHOLES
            and np.count_nonzero(y == top) >= _PILE
            and not (candidate.effort if candidate else data.efforts)
        ):
            return cls(0.0, top, counts=are_counts(y))
        if are_counts(y) or np.count_nonzero(y == 0) >= _PILE or (candidate and candidate.source.transform):
            return cls(0.0, counts=are_counts(y))
        # Sizes and prices crowd towards 0, and thin out away from it.
        crowded = is_skewed(y) and y.min() < y.mean() / 2
        return cls(0.0, lifted_below=float(y.min())) if crowded else cls()

    def floors(self, predicted: Floats, extrapolated: Bools) -> Floats:
        """The least value of each row."""
        return np.where(extrapolated & (predicted < self.lifted_below), -inf, self.floor)
