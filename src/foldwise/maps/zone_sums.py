"""Sums over the zones of a map, in which each cell counts by its area. The map is read a window at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core import limits
from foldwise.core.arrays import Floats, Ints
from foldwise.maps.cell_areas import CellAreas
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.rasters import Rasters

if TYPE_CHECKING:
    from foldwise.maps.zones import Zones

_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False, kw_only=True)
class ZoneCells:
    """Some cells of a zone that have a value in every layer."""

    values: Floats  # (layers, cells)
    km2: Floats
    rows: Ints
    columns: Ints


def zone_sums(
    rasters: Rasters, zones: "Zones | None", summed: Callable[[ZoneCells], Floats], size: int
) -> Floats:
    """For each zone, or else for the whole map, the total of the `size` numbers that `summed` gives."""
    limits.MAP_CELLS.check(rasters.grid.height * rasters.grid.width, subject="The map")
    sums = np.zeros((1 if zones is None else len(zones.names), size))
    with gdal_settings():
        for zone, cells in _zone_cells(rasters, zones):
            sums[zone] += summed(cells)
    return sums


def zone_members(rasters: Rasters, zones: "Zones | None", cells: Ints) -> list[Ints]:
    """For each zone, or else for the whole map, the positions of the `cells` that it holds."""
    if zones is None:
        return [np.arange(len(cells))]
    members = [np.empty(0, dtype=np.intp) for _ in zones.names]
    row, column = np.divmod(cells, rasters.grid.width)
    with gdal_settings():
        for rows, columns in rasters.windows():
            is_near = (rows.start <= row) & (row < rows.stop) & (columns.start <= column)
            if not len(near := np.flatnonzero(is_near & (column < columns.stop))):
                continue
            own = (row[near] - rows.start) * (columns.stop - columns.start) + column[near] - columns.start
            for zone, held in zones.cells_in((rows, columns)):
                members[zone] = np.append(members[zone], near[np.isin(own, held)])
    return members


def _zone_cells(rasters: Rasters, zones: "Zones | None") -> Iterator[tuple[int, ZoneCells]]:
    areas, windows = CellAreas(rasters.grid), rasters.windows()
    for window, block in zip(windows, rasters.read(windows), strict=True):
        values = block.reshape(len(block), -1)
        filled = np.asarray(~np.isnan(values).any(axis=0))
        if not filled.any():
            continue
        km2 = areas.in_window(window).ravel()
        for zone, cells in [(0, np.arange(len(km2)))] if zones is None else zones.cells_in(window):
            cells = cells[filled[cells]]
            for start in range(0, len(cells), _CELLS_AT_ONCE):
                some = cells[start : start + _CELLS_AT_ONCE]
                rows, columns = np.divmod(some, block.shape[2])
                rows += window[0].start
                columns += window[1].start
                yield zone, ZoneCells(values=values[:, some], km2=km2[some], rows=rows, columns=columns)
