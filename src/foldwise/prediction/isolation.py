"""How far a row lies from the places that a model learned from, which its errors may grow with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.geometry.points import Points, tree


@dataclass(frozen=True, eq=False)
class Isolation:
    """New rows' distances to the nearest training place, in the units of `Calibration.isolation`."""

    places: Points
    search: Any
    near: float  # a short distance for a held-out row, within which errors stop shrinking
    usual: float

    @classmethod
    def of(cls, training: Data, held_out: Floats) -> "Isolation":
        points = Points.of_rows(training, needed_by="Prediction intervals")
        places = points.take(points.distinct())
        apart = held_out[held_out > 0]
        return cls(places, tree(places.xyz), float(np.quantile(apart, 0.1)), float(np.median(apart)))

    def distances(self, rows: Data) -> Floats:
        """Each row's distance to the nearest training place; the usual one if it has no coordinates."""
        assert rows.coords is not None
        distances = np.full(len(rows), self.usual)
        if (is_placed := np.isfinite(rows.coords).all(axis=1)).any():
            points = self.places.beside(rows.coords[is_placed], rows)
            distances[is_placed] = self.places.distance(self.search.query(points.xyz)[0])
        return distances
