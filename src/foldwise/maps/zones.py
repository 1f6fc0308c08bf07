"""Named polygons, and the cells of a map that each holds. This module needs the geo extra."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.features import rasterize

from foldwise.core import limits
from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError
from foldwise.maps.layers import names_a_raster
from foldwise.maps.raster_grid import RasterGrid
from foldwise.maps.shape_cells import in_cell_units, turns_of
from foldwise.tables import Table, read_table
from foldwise.tables.coordinates import in_degrees, reprojected
from foldwise.tables.names import words
from foldwise.tables.options import option

_NO_POLYGONS = "The zones must be polygons; give a GeoPackage, shapefile or GeoJSON of them."


@dataclass(frozen=True, eq=False, kw_only=True)
class Zones:
    """Polygons of one name are one zone. Zones may overlap, and a cell is in those that hold its centre."""

    names: Sequence[str]
    parts: NDArray[Any]  # polygons, with the grid's columns for x and its rows for y
    owners: Ints  # each part's zone
    sizes: Floats  # each zone's area in cells, with any that lies beyond the grid

    @classmethod
    def read(cls, source: object, column: str | None, grid: RasterGrid) -> "Zones":
        """The zones in a vector file or a GeoDataFrame. Shapes that declare no system are in the grid's."""
        if isinstance(source, str | os.PathLike) and names_a_raster(Path(source)):
            raise InputError(_NO_POLYGONS)
        table = read_table(source)
        if table.geometry is None or not (shapely.area(shapely.make_valid(table.geometry.shapes)) > 0).any():
            raise InputError(_NO_POLYGONS)
        column = _naming_column(table) if column is None else table.column_name(column)
        labels = _labels(table, column)
        position = {name: at for at, name in enumerate(dict.fromkeys(labels))}
        limits.ZONES.check(len(position), subject="The file of zones")
        crs = grid.crs if table.geometry.system is None else table.geometry.crs
        to_grid = partial(reprojected, source=crs, target=grid.crs, what=None)
        parts, shapes = in_cell_units(table.geometry.shapes, grid, to_grid, in_degrees(crs))
        parts, pieces = shapely.get_parts(shapely.make_valid(parts), return_index=True)
        owners = np.array([position[label] for label in labels])[shapes[pieces]]
        has_area = shapely.area(parts) > 0
        parts, owners = parts[has_area], owners[has_area]
        sizes = np.array([shapely.union_all(parts[owners == zone]).area for zone in range(len(position))])
        return cls(names=list(position), parts=parts, owners=owners, sizes=sizes / len(turns_of(grid)))

    def cells_in(self, window: tuple[slice, slice]) -> Iterator[tuple[int, Ints]]:
        """Each zone that reaches a window, with its cells there, numbered row by row within the window."""
        rows, columns = window
        frame = shapely.box(columns.start, rows.start, columns.stop, rows.stop)
        is_near = shapely.intersects(frame, self.parts)
        for zone in np.unique(self.owners[is_near]).tolist():
            # A detailed outline is slow to burn, and most of it is far away.
            parts = shapely.get_parts(
                shapely.intersection(self.parts[is_near & (self.owners == zone)], frame)
            )
            if not len(parts := parts[shapely.area(parts) > 0]):
                continue
            corners = shapely.total_bounds(parts)
            left, top = np.maximum(np.floor(corners[:2]), [columns.start, rows.start]).astype(int)
            right, bottom = np.minimum(np.ceil(corners[2:]), [columns.stop, rows.stop]).astype(int)
            # GDAL gives a centre on a border to both sides, so the centres are moved off round numbers.
            corner = Affine.translation(left + 1e-6, top + 2e-6)
            row, column = np.nonzero(
                rasterize(list(parts), (bottom - top, right - left), transform=corner, dtype="uint8")
            )
            yield (
                zone,
                (row + top - rows.start) * (columns.stop - columns.start) + column + left - columns.start,
            )


def _naming_column(table: Table) -> str | None:
    """A field called zone; or else text that differs between all polygons, and if possible a name."""
    import polars as pl

    assert table.geometry is not None
    fields = [field for field in table.frame if field.name != table.geometry.name and not field.has_nulls()]
    for field in fields:
        if field.name.casefold() == "zone":
            return field.name
    names = [field.name for field in fields if field.dtype == pl.String and field.is_unique().all()]
    return next((name for name in names if "name" in words(name)), next(iter(names), None))


def _labels(table: Table, column: str | None) -> list[str]:
    if column is None:
        return [str(number) for number in range(1, len(table) + 1)]
    cells = table.frame[column]
    if cells.has_nulls():
        raise InputError(
            f"Polygon {cells.is_null().arg_true()[0] + 1} of the zones has no {column!r}; fill it in, or "
            f"name another field with {option('zone_name')}."
        )
    return [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in cells]
