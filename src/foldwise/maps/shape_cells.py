"""The cells of a grid that polygons cover, as GDAL burns them. This module needs the geo extra."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.features import rasterize

from foldwise.core import limits
from foldwise.core.arrays import Floats, Ints
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.raster_grid import RasterGrid

_PIECES = 200  # an outline is cut this finely before it is bent into the grid's system
_CELLS_AT_ONCE = 2**22
_LONGEST_EDGE = 300  # degrees of longitude; a longer one goes the short way, over the antimeridian


def covered_cells(
    shapes: NDArray[Any], grid: RasterGrid, to_grid: Callable[[Floats], Floats], *, degrees: bool
) -> list[Ints]:
    """For each shape, the cells whose centres are inside it or, for lines and points, that it lies on.

    `to_grid` takes coordinates to the grid's system, and `degrees` says whether the shapes are in degrees.
    """
    parts, owners = in_cell_units(shapes, grid, to_grid, degrees)
    on_grid = shapely.intersection(shapely.make_valid(parts), shapely.box(0, 0, grid.width, grid.height))
    limits.COVERED_CELLS.check(round(shapely.area(on_grid).sum()), subject="The area of the shapes")
    cells: list[list[Ints]] = [[np.empty(0, dtype=np.intp)] for _ in shapes]
    is_near = ~shapely.is_empty(on_grid)
    with gdal_settings():
        for part, owner in zip(parts[is_near], owners[is_near], strict=True):
            cells[owner] += _burned(part, grid)
    covered = [np.unique(np.concatenate(pieces)) for pieces in cells]
    limits.COVERED_CELLS.check(sum(map(len, covered)), subject="The area of the shapes")  # lines count too
    return covered


def in_cell_units(
    shapes: NDArray[Any], grid: RasterGrid, to_grid: Callable[[Floats], Floats], degrees: bool
) -> tuple[NDArray[Any], Ints]:
    """The shapes' parts, with columns for x and rows for y, and the shape that each is part of."""
    parts, owners = shapely.get_parts(np.array(shapes), return_index=True)  # 2.1.0 needs a writable copy
    if degrees:
        parts = _unbroken(parts)
    has_length = shapely.length(parts) > 0
    outlines = parts[has_length]
    parts[has_length] = _cut(outlines, shapely.length(outlines) / _PIECES)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    xy = to_grid(xy)
    is_lost = np.isin(np.arange(len(parts)), part[np.isnan(xy).any(axis=1)])  # the system can't hold it
    parts = shapely.set_coordinates(parts[~is_lost], xy[~is_lost[part]])
    if len(turns := turns_of(grid)) > 1:
        parts = _unbroken(parts)
    inverse = np.reshape(~grid.transform, (3, 3))[:2]
    moved = [
        shapely.transform(
            parts, lambda xy, turn=turn: (xy + np.array([turn, 0])) @ inverse[:, :2].T + inverse[:, 2]
        )
        for turn in turns
    ]
    return np.concatenate(moved), np.tile(owners[~is_lost], len(turns))


def turns_of(grid: RasterGrid) -> list[int]:
    """The shifts in x at which a shape is laid on the grid. One in degrees may run from 0 to 360."""
    return [-360, 0, 360] if grid.crs is not None and grid.crs.is_geographic else [0]


def _cut(parts: NDArray[Any], lengths: Floats) -> NDArray[Any]:
    """Shapes with no edge longer than these. GEOS would keep one loop of an outline that crosses itself."""
    return np.asarray(shapely.segmentize(shapely.make_valid(parts), lengths))


def _unbroken(parts: NDArray[Any]) -> NDArray[Any]:
    """Shapes in degrees, with those that cross the antimeridian running on past 180."""
    xy, part = shapely.get_coordinates(parts, return_index=True)
    steps = np.abs(np.diff(xy[:, 0]))
    crossing = part[1:][(steps > _LONGEST_EDGE) & (steps < 360) & (np.diff(part) == 0)]
    xy[np.isin(part, crossing), 0] %= 360
    return np.asarray(shapely.set_coordinates(parts.copy(), xy))


def _burned(part: Any, grid: RasterGrid) -> Iterator[Ints]:
    """The cells of one shape in cell units, a strip of its bounding box at a time."""
    corners = np.floor(np.reshape(part.bounds, (2, 2)) + np.array([[0], [1]]))
    (left, top), (right, bottom) = np.clip(corners, 0, [grid.width, grid.height]).astype(int).tolist()
    if right == left:
        return
    step = max(1, _CELLS_AT_ONCE // (right - left))
    for first in range(top, bottom, step):
        shape = min(step, bottom - first), right - left
        burned = rasterize([part], shape, transform=Affine.translation(left, first), dtype="uint8")
        row, column = np.nonzero(burned)
        yield (row + first) * grid.width + column + left
