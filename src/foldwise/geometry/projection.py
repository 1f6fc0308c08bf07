"""What a coordinate system's units are worth on the ground. It needs pyproj, from the geo extra."""

from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.tables.coordinates import WGS84

TRUE_ENOUGH = 0.01  # the error of scale that still counts as none; the sphere itself has half of it


def in_true_metres(xy: Floats, crs: Any) -> bool:
    """Whether a unit is a metre at these points, as in UTM, but not in Web Mercator or feet."""
    lengths = np.linalg.norm(_unit_steps(xy, crs), axis=2)
    return bool(np.abs(lengths - 1).max() < TRUE_ENOUGH)


def unit_areas(xy: Floats, crs: Any) -> Floats:
    """The square metres that a square unit covers at each point; 0 off the globe."""
    areas: Floats = np.linalg.norm(np.cross(*_unit_steps(xy, crs)), axis=1)
    return np.where(np.isfinite(areas), areas, 0)


def _unit_steps(xy: Floats, crs: Any) -> Floats:
    """Where a step of one unit along x, and along y, leads on the ground: (2, points, 3) in metres."""
    from pyproj import Transformer

    to_degrees = Transformer.from_crs(crs, WGS84, always_xy=True)
    to_metres = Transformer.from_crs(WGS84, 4978, always_xy=True)  # from the Earth's centre
    step = 1e-3
    here, *there = (
        np.column_stack(to_metres.transform(*to_degrees.transform(*(xy + move).T), np.zeros(len(xy))))
        for move in ([0, 0], [step, 0], [0, step])
    )
    with np.errstate(invalid="ignore"):
        return np.asarray((np.array(there) - here) / step)
