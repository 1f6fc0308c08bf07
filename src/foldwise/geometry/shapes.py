"""Polygons and lines as points spread over them. This module needs the geo extra."""

from typing import Any

import numpy as np
import pyproj
import shapely

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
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


def polygon(geometry: Any, declared: Any, crs: Any) -> Any:
    """All of the shapes as one, in the system `crs`. Without a `declared` system, they are in it already."""
    shapes = np.atleast_1d(np.asarray(geometry, dtype=object))
    whole = shapely.union_all(shapely.make_valid(shapes[~shapely.is_missing(shapes)]))
    if not whole.area:
        raise InputError("The study area holds no polygon; give one that outlines it.")
    if declared and crs:
        whole = shapely.segmentize(whole, whole.length / PIECES)
        whole = shapely.transform(
            whole, lambda xy: reprojected(xy, declared, crs, what="The study area's corners")
        )
    shapely.prepare(whole)
    return whole


def cover(geometry: Any, declared: Any, data: Data) -> Floats:
    """Points over shapely geometries in the `declared` system, or with none in the data's."""
    shapes, crs = np.atleast_1d(np.asarray(geometry, dtype=object)), system_of(declared, data)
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
    """An edge from 170 to -170 degrees goes the short way, unless most rows lie along the long way."""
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
