"""The domain: the places where a model will predict."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from foldwise.arrays import Floats
from foldwise.data import Data
from foldwise.errors import InputError, listing
from foldwise.geometry.hull import fill_hull
from foldwise.geometry.points import Points, some_of

Domain: TypeAlias = Any  # an (m, 2) array, a frame, a shapely geometry, or the path of a table or map
MOST_POINTS = 20_000  # more add nothing to a distribution of distances
SHAPES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".kml", ".gdb", ".zip")
RASTERS = (".tif", ".tiff", ".asc", ".img", ".nc", ".grd", ".jp2")
X_NAMES, Y_NAMES = ("x", "lon", "long", "lng", "longitude", "easting"), ("y", "lat", "latitude", "northing")


def domain_points(domain: Domain | None, data: Data, sample: Points) -> Points:
    """The domain as points like those of `sample`; with no domain, points that fill its convex hull."""
    if domain is None:
        return fill_hull(sample)
    return Points.of(checked_coords(domain, data), lonlat=data.lonlat)


def checked_coords(domain: Domain, data: Data) -> Floats:
    """Any kind of domain as lines of x and y in the coordinate system of `data`."""
    given = _coords(domain, data)
    Points.of(given, lonlat=data.lonlat, what="The domain's coordinates")
    coords = np.asarray(given, dtype=np.float64)
    assert data.coords is not None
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
        return _from_frame(_read_table(path)) if is_table(path) else _maps().read_map(path, data)
    if hasattr(domain, "geom_type"):
        return _maps().cover(domain, data)
    return _from_frame(domain) if hasattr(domain, "columns") else domain


def is_table(domain: Domain) -> bool:
    """Whether the domain is a frame or a table's file, and not a map or an array."""
    if isinstance(domain, str | os.PathLike):
        return Path(domain).suffix.lower() not in SHAPES + RASTERS
    return hasattr(domain, "columns") and not hasattr(domain, "geom_type")


def coordinate_columns(names: list[str]) -> list[str]:
    """The x and y among a domain's columns: by their names, or in order if there are only two."""
    x, y = ([name for name in names if str(name).lower() in known] for known in (X_NAMES, Y_NAMES))
    if len(x) == len(y) == 1:
        return x + y
    if len(names) == 2:
        return names
    raise InputError(
        f"It is not clear which of the domain's columns ({listing(names)}) are its coordinates; "
        "keep only those two, with x or longitude first."
    )


def _from_frame(frame: Any) -> Floats:
    return np.column_stack([frame[name].to_numpy() for name in coordinate_columns(list(frame.columns))])


def _read_table(path: Path) -> Any:
    import polars as pl

    try:
        return pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(
            f"The domain {path.name!r} is not plain CSV or Parquet; pass it as a frame."
        ) from None


def _maps() -> Any:
    try:
        return import_module("foldwise.geometry.maps")
    except ImportError:
        raise InputError(
            "A polygon or raster as the domain needs the geo extra; "
            "run pip install 'foldwise[geo]', or give the domain as a table of points."
        ) from None
