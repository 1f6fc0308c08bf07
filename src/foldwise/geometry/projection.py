"""What a coordinate system's units are worth on the ground. It needs pyproj, from the geo extra."""

from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.derived.derivation import RoleValues
from foldwise.core.errors import InputError
from foldwise.core.longitudes import wrapped
from foldwise.tables.coordinates import WGS84, on_earth, reprojected

DOMAIN_POINTS = 2000
MOST_CELLS = 25 * DOMAIN_POINTS  # the points that a domain is drawn from, where their areas differ
TRUE_ENOUGH = 0.01  # the error of scale that still counts as none; the sphere itself has half of it


def in_true_metres(xy: Floats, crs: Any) -> bool:
    """Whether a unit is a metre at these points, as in UTM, but not in Web Mercator or feet."""
    lengths = np.linalg.norm(_unit_steps(xy, crs), axis=2)
    return bool(np.abs(lengths - 1).max() < TRUE_ENOUGH)


def unit_areas(xy: Floats, crs: Any) -> Floats:
    """The square metres that a square unit covers at each point; 0 off the globe."""
    with np.errstate(invalid="ignore"):
        areas: Floats = np.linalg.norm(np.cross(*_unit_steps(xy, crs)), axis=1)
    return np.where(np.isfinite(areas), areas, 0)


def metres_per_unit(xy: Floats, crs: Any, direction: tuple[float, float] = (1, 0)) -> float | None:
    """The ground that a step in this direction covers amid the points, if that can be known."""
    if crs is None:
        return None
    middle = (xy.min(axis=0) + xy.max(axis=0)) / 2
    metres = float(np.linalg.norm(np.array(direction) @ _unit_steps(middle[None], crs)[:, 0]))
    return metres if np.isfinite(metres) and metres > 0 else None


def areas_differ(xy: Floats, crs: Any) -> bool:
    return crs is not None and np.ptp(areas := unit_areas(xy, crs)) > 2 * TRUE_ENOUGH * areas.max()


def by_area(xy: Floats, crs: Any) -> Floats:
    """A stratified sample that is even on the ground, from points that are even on the map."""
    ends = np.cumsum(np.ones(len(xy)) if crs is None else unit_areas(xy, crs))
    shares = (np.arange(DOMAIN_POINTS) + np.random.default_rng(0).random(DOMAIN_POINTS)) / DOMAIN_POINTS
    return np.asarray(xy[np.searchsorted(ends, shares * ends[-1])])


def table_system(data: RoleValues) -> int | str | None:
    return data.crs or (WGS84 if data.lonlat else None)


def system_of(declared: Any, data: Data) -> Any:
    """A map's coordinate system. One that declares none, or only a local grid, is in the table's."""
    from pyproj import CRS

    if declared and on_earth(crs := CRS.from_user_input(declared)):
        return crs
    return None if (system := table_system(data)) is None else CRS.from_user_input(system)


def in_table_system(xy: Floats, crs: Any, data: Data, *, what: str) -> Floats:
    """A map's points in the table's system. `what` names the map in errors.

    A projected map beside a table without a system is taken as it is.
    """
    if crs is not None and (system := table_system(data)) is not None:
        moved = reprojected(xy, crs, system, what=f"{what}'s points")
        if data.lonlat and data.coords is not None:
            # A longitude may be a predictor, so it needs one spelling.
            west = 0 if np.fmax.reduce(data.coords[:, 0], initial=0) > 180 else -180
            moved[:, 0] = wrapped(moved[:, 0], west)
        return moved
    if crs is not None and crs.is_geographic:
        raise InputError(
            f"{what} is in degrees ({crs.name}), but the table's projection is not known; "
            "give its EPSG code as the crs."
        )
    return xy


def in_grid_system(xy: Floats, data: RoleValues, crs: Any) -> Floats:
    """The table's coordinates in a raster's system. A point that it can't hold is missing."""
    if crs is None or (system := table_system(data)) is None:
        return xy
    return reprojected(xy, system, crs, what=None)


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
