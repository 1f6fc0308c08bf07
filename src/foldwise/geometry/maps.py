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
from foldwise.errors import InputError
from foldwise.geometry.hull import DOMAIN_POINTS, fill_triangles

RASTER_SIDE = 1000  # larger rasters are read at this resolution
PIECES = 200  # an outline is cut this finely before its degrees are bent onto an equal-area plane


def read_map(path: Path, data: Data, *, raster: bool) -> Floats:
    """Points over a file's polygons or filled cells, or its own points, in the data's coordinates."""
    try:
        xy, crs = (_read_raster if raster else _read_shapes)(path, data)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, rasterio.errors.RasterioError):
        raise InputError(
            f"The domain {path.name!r} can't be read as a map; give a GeoPackage, GeoJSON, shapefile or "
            "GeoTIFF, or a CSV of points."
        ) from None
    return _reprojected(xy, crs, data)


def cover(geometry: Any, data: Data) -> Floats:
    """Points over a shapely geometry in the data's coordinates, or a GeoPandas object in its own."""
    crs = _crs(getattr(geometry, "crs", None))
    shapes = np.atleast_1d(np.asarray(getattr(geometry, "geometry", geometry), dtype=object))
    return _reprojected(_spread(shapes, degrees=_in_degrees(crs, data)), crs, data)


def _read_shapes(path: Path, data: Data) -> tuple[Floats, pyproj.CRS | None]:
    about, _, shapes, _ = pyogrio.raw.read(path.resolve(), columns=[], force_2d=True)
    crs = _crs(about["crs"])
    return _spread(shapely.from_wkb([] if shapes is None else shapes), degrees=_in_degrees(crs, data)), crs


def _read_raster(path: Path, data: Data) -> tuple[Floats, pyproj.CRS | None]:
    with rasterio.open(path.resolve()) as raster:
        if not raster.count:
            raise InputError(f"The raster {path.name!r} has no band of its own; save one layer as a GeoTIFF.")
        shape = (min(raster.height, RASTER_SIDE), min(raster.width, RASTER_SIDE))
        cells = raster.read(1, out_shape=shape, masked=True)
        to_map = np.reshape(raster.transform, (3, 3))[:2] * [
            raster.width / shape[1],
            raster.height / shape[0],
            1,
        ]
        crs = _crs(raster.crs)
    row, column = np.nonzero(~np.ma.getmaskarray(cells) & ~np.isnan(cells.data))
    if not len(row):
        raise InputError(f"Every cell of the raster {path.name!r} is missing; give one that covers the area.")
    # Predictions are made at cell centres, so those are the domain.
    xy = np.column_stack([column + 0.5, row + 0.5, np.ones(len(row))]) @ to_map.T
    area = np.cos(np.radians(xy[:, 1])) if _in_degrees(crs, data) else np.ones(len(xy))
    draws = np.random.default_rng(0).choice(len(xy), DOMAIN_POINTS, p=np.abs(area) / np.abs(area).sum())
    return (xy if len(xy) <= DOMAIN_POINTS else xy[draws]), crs


def _spread(shapes: Any, *, degrees: bool) -> Floats:
    """Equal areas of the polygons; failing those, equal lengths of the lines; failing those, the points."""
    shapes = shapes[~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)]
    if not len(shapes):
        raise InputError("The domain holds no shape; give polygons or points that cover the area.")
    if shapely.get_dimensions(shapes).max() == 0:
        return np.asarray(shapely.get_coordinates(shapes))
    whole = shapely.union_all(shapely.make_valid(shapes))
    if not whole.area:
        steps = (np.arange(DOMAIN_POINTS) + 0.5) / DOMAIN_POINTS
        parts = shapely.get_parts(whole)
        lines = shapely.multilinestrings(parts[shapely.get_dimensions(parts) == 1])
        return np.asarray(
            shapely.get_coordinates(shapely.line_interpolate_point(lines, steps, normalized=True))
        )
    if degrees:  # longitude against the sine of latitude has equal areas
        whole = shapely.segmentize(whole, whole.length / PIECES)
        flat = shapely.transform(whole, lambda x, y: (x, np.sin(np.radians(y))), interleaved=False)
        whole = shapely.make_valid(flat)
    corners = shapely.get_coordinates(shapely.constrained_delaunay_triangles(whole))
    xy = fill_triangles(corners.reshape(-1, 4, 2)[:, :3])
    if degrees:
        xy[:, 1] = np.degrees(np.arcsin(xy[:, 1]))
    return xy


def _crs(declared: Any) -> pyproj.CRS | None:
    return pyproj.CRS.from_user_input(declared) if declared else None


def _in_degrees(crs: pyproj.CRS | None, data: Data) -> bool:
    return data.lonlat if crs is None else crs.is_geographic


def _reprojected(xy: Floats, crs: pyproj.CRS | None, data: Data) -> Floats:
    """A map that declares no system, or a projected one beside an undeclared table, is taken as it is."""
    code = data.epsg or (4326 if data.lonlat else None)
    if crs is not None and code is None and crs.is_geographic:
        raise InputError(
            f"The domain is in degrees ({crs.name}), but the table's projection is not known; "
            "give its EPSG code as the crs."
        )
    if crs is None or code is None:
        return xy
    moved = np.column_stack(pyproj.Transformer.from_crs(crs, code, always_xy=True).transform(*xy.T))
    if not np.isfinite(moved).all():
        raise InputError(
            f"Part of the domain lies outside what EPSG:{code} can show; check both coordinate systems."
        )
    return moved
