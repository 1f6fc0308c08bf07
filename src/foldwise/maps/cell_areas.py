"""The area that each cell of a grid covers on the ground."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.geometry.projection import unit_areas
from foldwise.maps.raster_grid import RasterGrid

_SMOOTH_METRES = 40_000  # over this distance, a straight line gives the area to within a few millionths
_GAUSS_POINTS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) / 12**0.5  # from a cell's centre


class CellAreas:
    """Square kilometres on the ellipsoid, for a grid with a coordinate system."""

    def __init__(self, grid: RasterGrid) -> None:
        self._grid = grid
        side = grid.cell_area() ** 0.5 or _SMOOTH_METRES
        self._step = max(1, int(_SMOOTH_METRES / side))
        self._offsets = _GAUSS_POINTS if side >= _SMOOTH_METRES else np.zeros((1, 2))

    def in_window(self, window: tuple[slice, slice]) -> Floats:
        """The cells' areas by row and column, measured at some cells and interpolated between those."""
        rows, columns = (np.arange(side.start, side.stop) for side in window)
        some_rows, some_columns = (np.union1d(side[:: self._step], side[-1]) for side in (rows, columns))
        areas = self._measured(some_rows, some_columns)
        if not areas.all():  # the edge of the globe is in the window
            return self._measured(rows, columns)
        return _interpolated(_interpolated(areas.T, some_columns, columns).T, some_rows, rows)

    def _measured(self, rows: Ints, columns: Ints) -> Floats:
        grid = self._grid
        row, column = rows.repeat(len(columns)), np.tile(columns, len(rows))
        points = [grid.centres(row + down, column + across) for down, across in self._offsets]
        per_unit = np.mean([unit_areas(xy, grid.crs) for xy in points], axis=0)
        areas: Floats = per_unit * abs(grid.transform.determinant) / 1e6
        return areas.reshape(len(rows), len(columns))


def _interpolated(lines: Floats, known: Ints, wanted: Ints) -> Floats:
    """The lines at the `wanted` positions, interpolated from those at the `known` ones."""
    position = np.interp(wanted, known, np.arange(len(known)))
    before = position.astype(np.intp)
    after = np.minimum(before + 1, len(known) - 1)
    return np.asarray(lines[before] + (position - before)[:, None] * (lines[after] - lines[before]))
