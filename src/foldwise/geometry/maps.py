"""Polygons and rasters as points spread over them. This module needs the geo extra."""

from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import pyproj
import rasterio
import shapely

from foldwise.arrays import Floats
from foldwise.data import Data
from foldwise.errors import InputError, listing, unknown
from foldwise.geometry.hull import DOMAIN_POINTS, fill_triangles
from foldwise.geometry.points import some_of
from foldwise.geometry.projection import TRUE_ENOUGH, unit_areas
from foldwise.tables.coordinates import WGS84, in_degrees, on_earth, reprojected

RASTER_SIDE = 1000  # larger rasters are read at this resolution
PIECES = 200  # an outline is cut this finely before its degrees are bent onto an equal-area plane
MOST_CELLS = 25 * DOMAIN_POINTS  # the points that a domain is drawn from, where their areas differ


def read_shapes(path: Path, layer: str | None, data: Data) -> Floats:
    """Points over a file's polygons or lines, or its own points, in the data's coordinates."""
    try:
        layer = _layer(path, layer)
        about, _, shapes, _ = pyogrio.raw.read(path.resolve(), layer=layer, columns=[], force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError):
        raise _unreadable(path) from None
    return cover(shapely.from_wkb([] if shapes is None else shapes), about["crs"], data)


def read_raster(path: Path, data: Data) -> Floats:
    """Points over the filled cells of a raster's first band, in the data's coordinates."""
    try:
        with rasterio.open(path.resolve()) as raster:
            if not raster.count:
                raise InputError(
                    f"The raster {path.name!r} has no band of its own; save one layer as a GeoTIFF."
                )
            shape = (min(raster.height, RASTER_SIDE), min(raster.width, RASTER_SIDE))
            cells = raster.read(1, out_shape=shape, masked=True)
            scale = [raster.width / shape[1], raster.height / shape[0], 1]
            to_map, crs = np.reshape(raster.transform, (3, 3))[:2] * scale, _system(raster.crs, data)
    except rasterio.errors.RasterioError:
        raise _unreadable(path) from None
    row, column = np.nonzero(~np.ma.getmaskarray(cells) & ~np.isnan(cells.data))
    if not len(row):
        raise InputError(f"Every cell of the raster {path.name!r} is missing; give one that covers the area.")
    # Predictions are made at cell centres, so those are the domain.
    xy = np.column_stack([column + 0.5, row + 0.5, np.ones(len(row))]) @ to_map.T
    xy = xy[some_of(len(xy), MOST_CELLS)]
    if len(xy) > DOMAIN_POINTS or _areas_differ(xy, crs):
        xy = _by_area(xy, crs)
    return _in_table_system(xy, crs, data)


def cover(geometry: Any, declared: Any, data: Data) -> Floats:
    """Points over shapely geometries in the `declared` system, or with none in the data's."""
    shapes, crs = np.atleast_1d(np.asarray(geometry, dtype=object)), _system(declared, data)
    shapes = shapes[~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)]
    if not len(shapes):
        raise InputError("The domain holds no shape; give polygons or points that cover the area.")
    if shapely.get_dimensions(shapes).max() == 0:
        return _in_table_system(shapely.get_coordinates(shapes), crs, data)
    if crs is not None and in_degrees(crs):
        shapes = _over_the_antimeridian(shapes, data)
    whole = shapely.union_all(shapely.make_valid(shapes))
    return _in_table_system(_over_polygons(whole, crs) if whole.area else _along_lines(whole), crs, data)


def _layer(path: Path, wanted: str | None) -> str | None:
    layers = [name for name, geometry in pyogrio.list_layers(path.resolve()) if geometry is not None]
    if wanted is not None and wanted not in layers:
        raise unknown("layer", wanted, layers)
    if wanted is None and len(layers) > 1:
        raise InputError(
            f"The domain {path.name!r} has the layers {listing(layers)}; say which to use, as in "
            f"{f'{path}:{layers[0]}'!r}."
        )
    return wanted or next(iter(layers), None)


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"The domain {path.name!r} can't be read as a map; give a GeoPackage, GeoJSON, shapefile or "
        "GeoTIFF, or a CSV of points."
    )


def _over_the_antimeridian(shapes: Any, data: Data) -> Any:
    """An edge from 170 to -170 degrees goes the short way, unless most rows lie along the long way."""
    parts = shapely.get_parts(shapes)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    steps = np.abs(np.diff(xy[:, 0]))
    crossing = np.unique(part[1:][(steps > 180) & (steps < 360) & (np.diff(part) == 0)])
    if not len(crossing) or (code := _code(data)) is None:
        return shapes
    short = parts.copy()
    short[crossing] = shapely.transform(parts[crossing], lambda x, y: (x % 360, y), interleaved=False)
    assert data.coords is not None
    lon, lat = reprojected(data.coords[some_of(len(data), 1000)], code, WGS84, what="The coordinates").T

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
    return _by_area(fill_triangles(triangles, MOST_CELLS), crs) if _areas_differ(xy, crs) else xy


def _triangles(whole: Any) -> Floats:
    corners: Floats = shapely.get_coordinates(shapely.constrained_delaunay_triangles(whole))
    return corners.reshape(-1, 4, 2)[:, :3]


def _areas_differ(xy: Floats, crs: pyproj.CRS | None) -> bool:
    return crs is not None and np.ptp(areas := unit_areas(xy, crs)) > 2 * TRUE_ENOUGH * areas.max()


def _by_area(xy: Floats, crs: pyproj.CRS | None) -> Floats:
    """From points that are even on the map, a stratified sample that is even on the ground."""
    ends = np.cumsum(np.ones(len(xy)) if crs is None else unit_areas(xy, crs))
    shares = (np.arange(DOMAIN_POINTS) + np.random.default_rng(0).random(DOMAIN_POINTS)) / DOMAIN_POINTS
    return np.asarray(xy[np.searchsorted(ends, shares * ends[-1])])


def _code(data: Data) -> int | None:
    return data.epsg or (WGS84 if data.lonlat else None)


def _system(declared: Any, data: Data) -> pyproj.CRS | None:
    """A map that declares no system, or only a local grid, is in the table's."""
    if declared and on_earth(crs := pyproj.CRS.from_user_input(declared)):
        return crs
    return None if (code := _code(data)) is None else pyproj.CRS.from_epsg(code)


def _in_table_system(xy: Floats, crs: pyproj.CRS | None, data: Data) -> Floats:
    """A projected map beside a table without a code is taken as it is."""
    if crs is not None and (code := _code(data)) is not None:
        return reprojected(xy, crs, code, what="The domain's points")
    if crs is not None and crs.is_geographic:
        raise InputError(
            f"The domain is in degrees ({crs.name}), but the table's projection is not known; "
            "give its EPSG code as the crs."
        )
    return xy
