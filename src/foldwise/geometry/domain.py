"""The domain: the places where a model will predict."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from foldwise.arrays import Floats
from foldwise.data import Data, HasData, as_data
from foldwise.errors import InputError, listing
from foldwise.geometry.hull import fill_hull
from foldwise.geometry.points import Points, some_of
from foldwise.tables import read_table
from foldwise.tables.coordinates import lonlat_columns
from foldwise.tables.names import find

Domain: TypeAlias = Any  # an (m, 2) array, a frame, a shapely geometry, or the path of a table or map
MOST_POINTS = 20_000  # more add nothing to a distribution of distances
SHAPES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml", ".gdb", ".zip")
RASTERS = (".tif", ".tiff", ".asc", ".img", ".nc", ".grd", ".jp2")
X_NAMES, Y_NAMES = ("x", "lon", "long", "lng", "longitude", "easting"), ("y", "lat", "latitude", "northing")


def domain_points(domain: Domain | None, data: Data, sample: Points) -> Points:
    """The domain as points like those of `sample`; with no domain, points that fill its convex hull."""
    coords = read_domain(domain, data)
    return fill_hull(sample) if coords is None else Points.of(coords, lonlat=data.lonlat)


def read_domain(domain: Domain | None, data: Data | HasData) -> Floats | None:
    """Any kind of domain as an (m, 2) array in the coordinates of `data`; None stays None."""
    if domain is None:
        return None
    data = as_data(data)
    if data.coords is None:
        raise InputError("A domain is compared with where the rows are; name the table's coordinate columns.")
    given = _coords(domain, data)
    Points.of(given, lonlat=data.lonlat, what="The domain's coordinates")
    coords = np.asarray(given, dtype=np.float64)
    if coords.shape[1] != data.coords.shape[1]:
        raise InputError(f"The domain has {coords.shape[1]} columns; give only its x and y.")
    if np.abs(coords).max() <= 360 and np.abs(data.coords).max(axis=1).min() > 10_000:
        raise InputError(
            "The domain's coordinates look like degrees, but the table's are projected; "
            "give both in the same coordinate system."
        )
    return coords[some_of(len(coords), MOST_POINTS)]


def _coords(domain: Domain, data: Data) -> Any:
    if isinstance(domain, str | os.PathLike):
        path = Path(domain).expanduser()
        if not path.exists():
            raise InputError(f"There is no domain file {str(path)!r}; check the path.")
        suffix = path.suffix.lower()
        if suffix in SHAPES + RASTERS:
            return _maps().read_map(path, data, raster=suffix in RASTERS)
    elif hasattr(domain, "geom_type"):
        return _maps().cover(domain, data)
    elif not hasattr(domain, "columns"):
        return domain
    table = read_table(domain)
    names = _coordinate_columns(table.names, data.coord_names)
    return np.column_stack([table.column(name, expect="number").checked().numbers() for name in names])


def _coordinate_columns(names: Sequence[str], own: Sequence[str]) -> Sequence[str]:
    """The columns named like the data's `own` coordinates, or plainly as x and y, or else the only two."""
    alike = [match for name in own if (match := find(name, names))]
    if len(alike) == 2:
        return alike
    x, y = ([name for name in names if name.lower() in known] for known in (X_NAMES, Y_NAMES))
    found = x + y if len(x) == len(y) == 1 else lonlat_columns(names) or names
    if len(found) != 2:
        raise InputError(
            f"It is not clear which of the domain's columns ({listing(names)}) are its coordinates; "
            "keep only those two, with x or longitude first."
        )
    return found


def _maps() -> Any:
    try:
        import foldwise.geometry.maps as maps
    except ImportError:
        raise InputError(
            "A polygon or raster as the domain needs the geo extra; "
            "run pip install 'foldwise[geo]', or give the domain as a table of points."
        ) from None
    return maps
