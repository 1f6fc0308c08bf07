"""The values that a numeric target can take, as far as its training rows show."""

from dataclasses import dataclass
from math import inf

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.models import Candidate

_WHOLES = (1.0, 100.0)  # of a proportion and of a percentage


@dataclass(frozen=True)
class TargetRange:
    """It is not the range of the rows, which a trend or a greater effort may leave."""

    floor: float = -inf
    ceiling: float = inf
    lifted_from: float = inf  # a prediction above this shows that the ceiling was a coincidence

    @classmethod
    def of(cls, data: Data, candidate: Candidate) -> "TargetRange":
        if data.y.min() < 0:
            return cls()
        top = float(data.y.max())
        whole = next((each for each in _WHOLES if 0.9 * each <= top <= each), None)
        if whole is None or candidate.effort:
            return cls(0.0)
        if np.count_nonzero(data.y == whole) > 2:
            return cls(0.0, whole)
        return cls(0.0) if data.time is not None else cls(0.0, whole, lifted_from=top)

    def limits(self, predicted: Floats) -> tuple[float, Floats]:
        return self.floor, np.where(predicted > self.lifted_from, inf, self.ceiling)
