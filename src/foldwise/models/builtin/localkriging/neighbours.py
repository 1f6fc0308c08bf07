"""The places that a point is kriged from: the nearest of all, and of ever thinner samples of them.

Beside a wide gap, the nearest places all lie on one side. Those of a thin sample surround it.
"""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.geometry.points import tree

_LEVELS = 4
_THINNEST = 500  # places, or fewer for a small table
_LEAST_THINNING = 3  # from one level to the next


class NeighbourSearch:
    """Finds `count` neighbours, or all if there are fewer, among places that are in a random order."""

    def __init__(self, places: Floats, count: int) -> None:
        self.count = min(count, len(places))
        self._levels = []
        thinning = max(_LEAST_THINNING, (len(places) / _THINNEST) ** (1 / (_LEVELS - 1)))
        start, left = 0, self.count
        for level in reversed(range(_LEVELS)):  # the thinnest first. No place is in two
            wanted = left // (level + 1)
            stop = max(int(len(places) / thinning**level), start + wanted)
            stop = min(stop, len(places) - (left - wanted))
            if wanted:
                self._levels.append((tree(places[start:stop]), start, wanted))
                start = stop
            left -= wanted

    def around(self, points: Floats) -> Ints:
        """A line of positions in the places for each point."""
        return np.column_stack(
            [start + search.query(points, count)[1] for search, start, count in self._levels]
        )
