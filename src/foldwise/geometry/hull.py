"""Points spread evenly over a sample's convex hull, on a plane or on the globe."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.geometry.points import EARTH_RADIUS, Points, principal_axes
from foldwise.geometry.projection import DOMAIN_POINTS

GOLDEN_RATIO = (1 + 5**0.5) / 2
FLAT_ENOUGH = 0.15  # radians; a spherical triangle this wide is within 1% of its flat one
HORIZON = 1e-6  # the cosine past which a point no longer counts as inside a hemisphere


def fill_hull(points: Points) -> Points:
    """Points spread evenly over the convex hull of `points`, or along it if it is a line.

    On the globe the hull's edges are great circles, and the hull of points that no hemisphere holds is the
    whole globe.
    """
    if not points.lonlat:
        corners = points.xyz[_corners(points.xyz)]
        return Points(fill_triangles(_fan(corners)) if len(corners) > 2 else _along(corners))
    unit = points.xyz / EARTH_RADIUS
    pole = hemisphere(unit)
    if pole is None:
        return _globe()
    # Seen from the Earth's centre on a tangent plane, great circles are straight lines.
    corners = unit[_corners(unit @ east_and_north(pole).T / (unit @ pole)[:, None])]
    if len(corners) == 2:
        angle = 2 * np.arcsin(np.linalg.norm(corners[0] - corners[1]) / 2)
        shares = _along(np.eye(2))
        return Points(EARTH_RADIUS * _unit(shares * np.sinc(shares * angle / np.pi) @ corners), lonlat=True)
    triangles = _unit(_fan(corners))
    while np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max() > FLAT_ENOUGH:
        triangles = _quartered(triangles)
    return Points(EARTH_RADIUS * _unit(fill_triangles(triangles)), lonlat=True)


def fill_triangles(triangles: Floats, count: int = DOMAIN_POINTS) -> Floats:
    """A golden-ratio lattice of equal density over triangles of shape (triangles, 3, 2 or 3)."""
    apex, left, right = triangles.transpose(1, 0, 2)
    sides = np.pad([left - apex, right - apex], [(0, 0), (0, 0), (0, 3 - triangles.shape[2])])
    areas = np.linalg.norm(np.cross(*sides), axis=1)
    ends = np.cumsum(areas)
    across, outward = _lattice(count)
    which = np.searchsorted(ends, across * ends[-1])
    along = ((ends[which] - across * ends[-1]) / areas[which])[:, None]
    base = along * left[which] + (1 - along) * right[which]
    filled: Floats = apex[which] + np.sqrt(outward)[:, None] * (base - apex[which])
    return filled


def hemisphere(unit: Floats) -> Floats | None:
    """The middle of a hemisphere that holds all these unit vectors, if there is one."""
    pole = unit.mean(axis=0)
    if (unit @ pole).min() <= HORIZON:
        from scipy.optimize import nnls

        # The hull's nearest point to the Earth's centre is the direction that leaves the widest margin.
        pole = nnls(np.vstack([unit.T, np.ones(len(unit))]), [0, 0, 0, 1])[0] @ unit
    length = np.linalg.norm(pole)
    return pole / length if length > HORIZON and (unit @ pole).min() > HORIZON * length else None


def east_and_north(place: Floats) -> Floats:
    """The two directions of the plane that touches the globe at a unit vector."""
    longitude = np.arctan2(place[1], place[0])
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    return np.array([east, np.cross(place, east)])


def _corners(xy: Floats) -> Ints:
    """The hull's corners in order, or the two ends of points in a line."""
    from scipy.spatial import ConvexHull, QhullError

    centred = xy - xy.mean(axis=0)
    along, aside = principal_axes(centred) @ centred.T
    if np.ptp(aside) > 1e-7 * np.ptp(along):
        try:
            return np.asarray(ConvexHull(centred).vertices, dtype=np.intp)
        except QhullError:  # flat to rounding
            pass
    return np.array([along.argmin(), along.argmax()])


def _fan(corners: Floats) -> Floats:
    middle = np.broadcast_to(corners.mean(axis=0), corners.shape)
    return np.stack([middle, corners, np.roll(corners, -1, axis=0)], axis=1)


def _quartered(triangles: Floats) -> Floats:
    halfway = _unit(triangles + np.roll(triangles, -1, axis=1))
    six = np.concatenate([triangles, halfway], axis=1)
    return six[:, [[0, 3, 5], [3, 1, 4], [3, 4, 5], [5, 4, 2]]].reshape(-1, 3, 3)


def _along(ends: Floats) -> Floats:
    filled: Floats = ends[0] + _lattice()[0][:, None] * (ends[1] - ends[0])
    return filled


def _globe() -> Points:
    height, turn = _lattice()
    return Points.of(np.column_stack([360 * turn, np.degrees(np.arcsin(2 * height - 1))]), lonlat=True)


def _lattice(count: int = DOMAIN_POINTS) -> tuple[Floats, Floats]:
    steps = np.arange(count) + 0.5
    return steps / count, steps * GOLDEN_RATIO % 1


def _unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled
