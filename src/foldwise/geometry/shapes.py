"""Polygons and lines as points spread over them. This module needs the geo extra."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyproj
import shapely

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.longitudes import east_of
from foldwise.geometry.hull import fill_triangles
from foldwise.geometry.points import some_of
from foldwise.geometry.projection import (
    DOMAIN_POINTS,
    MOST_CELLS,
    areas_differ,
    by_area,
    in_table_system,
    system_of,
    table_system,
)
from foldwise.tables.coordinates import WGS84, in_degrees, reprojected

PIECES = 200  # an outline is cut this finely before its degrees are bent onto an equal-area plane


@dataclass(frozen=True, eq=False)
class StudyArea:
    """Polygons, and the points of a raster that they hold.

    The points are reprojected, since an outline would tear at the antimeridian or a pole.
    """

    outline: Any
    crs: Any  # the outline's, or None
    points_crs: Any

    @classmethod
    def of(cls, geometry: Any, declared: Any, crs: Any, data: Data) -> "StudyArea":
        """The study area, to test points in the system `crs` against.

        Shapes that declare no system are in `crs` too, or else in the table's.
        """
        shapes = np.atleast_1d(np.asarray(geometry, dtype=object))
        shapes = shapes[~shapely.is_missing(shapes)]
        points_crs = system_of(crs, data)
        outline_crs = system_of(declared, data) if declared else points_crs
        if outline_crs is not None and in_degrees(outline_crs):
            shapes = _over_the_antimeridian(shapes, data)
        outline = shapely.union_all(shapely.make_valid(shapes))
        if not outline.area:
            raise InputError("The study area holds no polygon; give one that outlines it.")
        shapely.prepare(outline)
        return cls(outline, outline_crs, points_crs)

    def holds(self, xy: Floats) -> Bools:
        if self.crs and self.points_crs and not self.crs.equals(self.points_crs, ignore_axis_order=True):
            xy = reprojected(xy, self.points_crs, self.crs, what=None)
        x, y = xy.T
        if self.crs is None or not in_degrees(self.crs):
            return np.asarray(shapely.intersects_xy(self.outline, x, y))
        x = east_of(x, self.outline.bounds[0])
        return np.asarray(shapely.intersects_xy(self.outline, [x, x + 360], y).any(axis=0))


def cover(geometry: Any, declared: Any, data: Data) -> Floats:
    """Points over shapely geometries in the `declared` system, or with none in the data's."""
    shapes = np.atleast_1d(np.asarray(geometry, dtype=object))
    crs = system_of(declared, data)
    shapes = shapes[~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)]
    if not len(shapes):
        raise InputError("The domain holds no shape; give polygons or points that cover the area.")
    if shapely.get_dimensions(shapes).max() == 0:
        return in_table_system(shapely.get_coordinates(shapes), crs, data, what="The domain")
    if crs is not None and in_degrees(crs):
        shapes = _over_the_antimeridian(shapes, data)
    whole = shapely.union_all(shapely.make_valid(shapes))
    xy = _over_polygons(whole, crs) if whole.area else _along_lines(whole)
    return in_table_system(xy, crs, data, what="The domain")


def _over_the_antimeridian(shapes: Any, data: Data) -> Any:
    """The shapes, with edges such as 170 to -170 degrees going the short way round.

    They are left as they are if most rows lie along the long way.
    """
    parts = shapely.get_parts(shapes)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    steps = np.abs(np.diff(xy[:, 0]))
    crossing = np.unique(part[1:][(steps > 180) & (steps < 360) & (np.diff(part) == 0)])
    if not len(crossing) or (system := table_system(data)) is None:
        return shapes
    short = parts.copy()
    short[crossing] = shapely.transform(parts[crossing], lambda x, y: (x % 360, y), interleaved=False)
    assert data.coords is not None
    lon, lat = reprojected(data.coords[some_of(len(data), 1000)], system, WGS84, what="The coordinates").T

    def rows_in(reading: Any) -> int:
        whole = shapely.union_all(shapely.make_valid(reading))
        return int(shapely.intersects_xy(whole, [lon % 360, lon % 360 - 360], lat).any(axis=0).sum())

    return short if 2 * rows_in(short) >= rows_in(parts) else shapes


def _along_lines(whole: Any) -> Floats:
    steps = (np.arange(DOMAIN_POINTS) + 0.5) / DOMAIN_POINTS
    parts = shapely.get_parts(whole)
    lines = shapely.multilinestrings(parts[shapely.get_dimensions(parts) == 1])
    return np.asarray(shapely.get_coordinates(shapely.line_interpolate_point(lines, steps, normalized=True)))


def _over_polygons(whole: Any, crs: pyproj.CRS | None) -> Floats:
    """A point for each equal area of the ground."""
    if crs is not None and in_degrees(crs):  # longitude against the sine of latitude has equal areas
        whole = shapely.segmentize(whole, whole.length / PIECES)
        flat = shapely.transform(whole, lambda x, y: (x, np.sin(np.radians(y))), interleaved=False)
        x, sine = fill_triangles(_triangles(shapely.make_valid(flat))).T
        return np.column_stack([x, np.degrees(np.arcsin(sine))])
    triangles = _triangles(whole)
    xy = fill_triangles(triangles)
    return by_area(fill_triangles(triangles, MOST_CELLS), crs) if areas_differ(xy, crs) else xy


def _triangles(whole: Any) -> Floats:
    corners: Floats = shapely.get_coordinates(shapely.constrained_delaunay_triangles(whole))
    return corners.reshape(-1, 4, 2)[:, :3]
