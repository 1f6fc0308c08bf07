"""Where a raster's cells are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.longitudes import east_of
from foldwise.tables.coordinates import in_degrees, reprojected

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
        row, column = self.positions(xy).T
        inside = (np.minimum(row, column) >= -_ON_EDGE) & (row <= self.height + _ON_EDGE)
        inside &= column <= self.width + _ON_EDGE
        row = np.minimum(np.floor(row + _ON_EDGE), self.height - 1)
        column = np.minimum(np.floor(column + _ON_EDGE), self.width - 1)
        return np.where(inside, row * self.width + column, -1).astype(np.intp)

    def cells_under(self, other: "RasterGrid", rows: Ints, columns: Ints) -> Ints:
        """The cell that holds the centre of each of another grid's cells; -1 for none."""
        if self.same_as(other):
            return rows * self.width + columns
        xy = other.centres(rows, columns)
        return self.cells(xy if self._same_system(other) else reprojected(xy, other.crs, self.crs, what=None))

    def same_as(self, other: "RasterGrid") -> bool:
        if (self.height, self.width) != (other.height, other.width) or not self._same_system(other):
            return False
        return bool(np.abs(self._corners - other._corners).max() < _SAME_PLACE * self._side)

    def _same_system(self, other: "RasterGrid") -> bool:
        return not (self.crs and other.crs) or self.crs.equals(other.crs, ignore_axis_order=True)

    def cell_area(self) -> float:
        """In the middle, in square metres if that can be known."""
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
