"""Where a raster's cells are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.longitudes import east_of
from foldwise.tables.coordinates import WGS84, beyond_degrees, in_degrees, reprojected

_SAME_PLACE = 1e-3  # of a cell
_ON_EDGE = 1e-9  # of a cell


@dataclass(frozen=True, kw_only=True)
class RasterGrid:
    crs: Any  # pyproj's; None if the file has none, or only a local one
    transform: Any
    height: int
    width: int
    stated_crs: Any = None  # rasterio's, just as the file has it

    def centres(self, rows: Ints | Floats, columns: Ints | Floats) -> Floats:
        a, b, c, d, e, f = self.transform[:6]
        across, down = columns + 0.5, rows + 0.5
        return np.column_stack([a * across + b * down + c, d * across + e * down + f])

    def positions(self, xy: Floats) -> Floats:
        """Each point's row and column, counted in cells from the first corner."""
        x, y = xy.T
        if self.crs is not None and in_degrees(self.crs):  # the grid may run from 0 to 360
            west, east = self._corners[:, 0].min(), self._corners[:, 0].max()
            x = np.where((west <= x) & (x <= east), x, east_of(x, west - _ON_EDGE * self._side))
        a, b, c, d, e, f = self.transform[:6]
        x, y = x - c, y - f
        return np.asarray(np.column_stack([a * y - d * x, e * x - b * y]) / (a * e - b * d))

    def cells(self, xy: Floats) -> Ints:
        """The cell that each point is in, numbered row by row; -1 for none.

        As in terra, a point between two cells is in the later one, and one on the grid's border is inside.
        """
        return self._numbered(*self.positions(xy).T)

    def cells_under(self, other: "RasterGrid", rows: Ints, columns: Ints) -> Ints:
        """The cell that holds the centre of each of another grid's cells; -1 for none.

        `rows` and `columns` are lists of the same length, or a block's rows as a column and its columns.
        """
        if self.same_as(other):
            return rows * self.width + columns
        same_system = self._same_system(other)
        if same_system and not any(grid.transform.b or grid.transform.d for grid in (self, other)):
            # Rows and columns are then placed apart, which is much quicker for a block.
            row = self.positions(other.centres(rows.ravel(), np.zeros(rows.size)))[:, 0]
            column = self.positions(other.centres(np.zeros(columns.size), columns))[:, 1]
            return self._numbered(row.reshape(rows.shape), column)
        rows, columns = np.broadcast_arrays(rows, columns)
        xy = other.centres(rows.ravel(), columns.ravel())
        moved = xy if same_system else reprojected(xy, other.crs, self.crs, what=None)
        return self.cells(moved).reshape(rows.shape)

    def _numbered(self, rows: Floats, columns: Floats) -> Ints:
        row, column = _index(rows, self.height), _index(columns, self.width)
        return np.where((row >= 0) & (column >= 0), row * self.width + column, -1)

    def in_wgs84(self) -> "RasterGrid":
        """A grid without a system as longitude and latitude, unless its cells are beyond the globe."""
        from pyproj import CRS

        ends = self.centres(np.array([0, self.height - 1]), np.array([0, self.width - 1]))
        return replace(self, crs=CRS.from_epsg(WGS84)) if beyond_degrees(ends) is None else self

    def same_as(self, other: "RasterGrid") -> bool:
        if (self.height, self.width) != (other.height, other.width) or not self._same_system(other):
            return False
        return bool(np.abs(self._corners - other._corners).max() < _SAME_PLACE * self._side)

    def _same_system(self, other: "RasterGrid") -> bool:
        return not (self.crs and other.crs) or self.crs.equals(other.crs, ignore_axis_order=True)

    def cell_area(self) -> float:
        """The area of a cell in the middle of the grid, in square metres if that can be known."""
        from foldwise.geometry.projection import unit_areas

        middle = self._corners.mean(axis=0, keepdims=True)
        return self._side**2 * (1.0 if self.crs is None else float(unit_areas(middle, self.crs)[0]))

    def __str__(self) -> str:
        (west, south), (east, north) = self._corners.min(axis=0), self._corners.max(axis=0)
        system = "no coordinate system" if self.crs is None else self.crs.name
        return f"x {west:.7g} to {east:.7g} and y {south:.7g} to {north:.7g} ({system})"

    @property
    def _side(self) -> float:
        return float(abs(self.transform.determinant) ** 0.5)

    @property
    def _corners(self) -> Floats:
        return self.centres(
            np.array([0, 0, 1, 1]) * self.height - 0.5, np.array([0, 1, 0, 1]) * self.width - 0.5
        )


def _index(positions: Floats, count: int) -> Ints:
    """Which of `count` cells along an axis each position is in; -1 for none."""
    inside = (positions >= -_ON_EDGE) & (positions <= count + _ON_EDGE)
    return np.where(inside, np.minimum(np.floor(positions + _ON_EDGE), count - 1), -1).astype(np.intp)
