"""The domain: the places where a model will predict."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError, listing, to_install
from foldwise.geometry.hull import fill_hull
from foldwise.geometry.points import Points, some_of
from foldwise.maps.cell_samples import domain_of
from foldwise.maps.layers import find_layers, names_a_raster
from foldwise.maps.rasters import Rasters
from foldwise.tables import read_table
from foldwise.tables.coordinates import lonlat_columns
from foldwise.tables.files.vector import file_and_layer, is_vector, read_shapes
from foldwise.tables.names import find, words

Domain: TypeAlias = Any  # an (m, 2) array, a frame, a shapely geometry, or the path of a table or map
MOST_POINTS = 20_000  # more add nothing to a distribution of distances
X_WORDS = {"x", "lon", "long", "lng", "longitude", "east", "easting"}
Y_WORDS = {"y", "lat", "latitude", "north", "northing"}


def domain_points(domain: Domain | None, data: Data, sample: Points) -> Points:
    """The domain as points like those of `sample`; with no domain, points that fill its convex hull."""
    coords = read_domain(domain, data)
    return fill_hull(sample) if coords is None else sample.beside(coords, data)


def distances_to_sample(domain: Points, sample: Points) -> Floats:
    """The distance from each point of the domain to the nearest row.

    It refuses a domain so far away that no folds could imitate any of these distances.
    """
    distances = sample.nearest(domain)
    if distances.min() > max(sample.width, domain.width) > 0:
        raise InputError(
            f"The domain is {sample.spell(distances.min())} from the nearest row, and the rows span "
            f"{sample.spell(sample.width)}, so no folds can imitate it; give it in the table's units with x "
            "first, or leave it out and ask about other regions with SpatialClusters (--cv clusters)."
        )
    return distances


def read_domain(domain: Domain | None, data: Data | HasData) -> Floats | None:
    """Any kind of domain as an (m, 2) array in the coordinates of `data`. None is its rasters, if any."""
    data = as_data(data)
    if domain is None:
        return data.domain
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


def read_study_area(area: Domain, crs: Any, data: Data) -> Callable[[Floats], Bools]:
    """A polygon file, a GeoDataFrame or a shapely geometry, as a test of points in the system `crs`."""
    if isinstance(area, str | os.PathLike):
        shapes, declared = read_shapes(_existing(area, "study area"))
    elif hasattr(area, "geom_type"):
        shapes = getattr(area, "geometry", area)
        declared = getattr(area, "crs", None)
    else:
        raise InputError(f"The study area is a {type(area).__name__}; give a polygon, or a file of them.")
    holds: Callable[[Floats], Bools] = _shapes().StudyArea.of(shapes, declared, crs, data).holds
    return holds


def _coords(domain: Domain, data: Data) -> Any:
    if isinstance(domain, str | os.PathLike):
        if names_a_raster(Path(domain)):
            return domain_of(Rasters(find_layers(domain)[:1]), data)
        if is_vector(path := _existing(domain, "domain")):
            return _shapes().cover(*read_shapes(path), data)
    elif hasattr(domain, "geom_type"):
        return _shapes().cover(getattr(domain, "geometry", domain), getattr(domain, "crs", None), data)
    elif not hasattr(domain, "columns"):
        return domain
    table = read_table(domain)
    if table.geometry is not None:
        return _shapes().cover(table.geometry.shapes, table.geometry.crs, data)
    names = _coordinate_columns(table.names, data.coord_names)
    return table.coordinates(names)


def _existing(given: str | os.PathLike[str], what: str) -> Path:
    path = Path(given).expanduser()
    if not file_and_layer(path)[0].exists():
        raise InputError(f"There is no {what} file {str(path)!r}; check the path.")
    return path


def _coordinate_columns(names: Sequence[str], own: Sequence[str]) -> Sequence[str]:
    """The columns named like the data's `own` coordinates, or plainly as x and y, or else the only two."""
    alike = [match for name in own if (match := find(name, names))]
    if len(alike) == 2:
        return alike
    columns = coordinate_columns(names) or names
    if len(columns) != 2:
        raise InputError(
            f"It is not clear which of the domain's columns ({listing(names)}) are its coordinates; "
            "keep only those two, with x or longitude first."
        )
    return columns


def coordinate_columns(names: Sequence[str]) -> Sequence[str] | None:
    """The two columns that are plainly named as x and y, if there are such."""
    return _x_and_y(names, lambda name: [name.lower()]) or lonlat_columns(names) or _x_and_y(names, words)


def _x_and_y(names: Sequence[str], parts: Callable[[str], list[str]]) -> list[str] | None:
    x, y = ([name for name in names if known.intersection(parts(name))] for known in (X_WORDS, Y_WORDS))
    return x + y if len(x) == len(y) == 1 and x != y else None


def _shapes() -> Any:
    try:
        import foldwise.geometry.shapes as shapes
    except ImportError:
        raise InputError(f"Polygons need the geo extra; {to_install('geo')}.") from None
    return shapes
