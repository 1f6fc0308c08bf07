"""Samples of the cells in which every layer has a value, even on the ground."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from foldwise.core import limits
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, listing
from foldwise.core.streams import Stream
from foldwise.geometry.points import some_of
from foldwise.geometry.projection import (
    DOMAIN_POINTS,
    MOST_CELLS,
    areas_differ,
    by_area,
    in_table_system,
    system_of,
    unit_areas,
)
from foldwise.maps.bias import BiasLayer
from foldwise.maps.gdal import gdal_settings
from foldwise.maps.rasters import Rasters

_SIDE = 1000  # a domain is read at no finer a resolution than this
_VAST_SIDE = 150  # the same, where each of those cells is in a tile of its own
_POOL = 8  # times the cells wanted; enough while the mean cell has an eighth of the largest's area
_MOST_SHORTFALL = 0.1  # of biased background, that cells may be owed beyond their one draw


def domain_of(rasters: Rasters, data: Data) -> Floats:
    """Predictions are made at cell centres, so some of those are the domain, in the data's coordinates."""
    grid, crs = rasters.grid, system_of(rasters.grid.crs, data)
    side = _SIDE if grid.height * grid.width <= limits.MAP_CELLS.most else _VAST_SIDE
    shape = min(grid.height, side), min(grid.width, side)
    filled = np.ones(shape, dtype=bool)
    with gdal_settings():
        for name, values in zip(rasters.names, rasters.coarse(shape), strict=True):
            filled &= ~np.isnan(values)
            if not filled.any():
                earlier = rasters.names[: rasters.names.index(name)]
                where = "" if np.isnan(values).all() else f" where {listing(earlier)} have values"
                raise InputError(
                    f"Every cell of the raster {name!r} is missing{where}; give one that covers the area."
                )
    (row, column), (down, across) = np.nonzero(filled), rasters.spaced(shape)
    kept = some_of(len(row), MOST_CELLS)
    xy = grid.centres(down[row[kept]], across[column[kept]])
    xy = by_area(xy, crs) if len(xy) > DOMAIN_POINTS or areas_differ(xy, crs) else xy
    return in_table_system(xy, crs, data, what="The raster")


def draw_cells(rasters: Rasters, count: int, data: Data, bias: BiasLayer | None = None) -> Ints:
    """Distinct cells, with chances in proportion to their area and any `bias` (sequential Poisson sampling).

    There are fewer if that would take the largest cells twice. A cell's random number depends only on where
    it is, so a study keeps its background whatever its seed, records or layers.
    """
    grid = rasters.grid
    limits.MAP_CELLS.check(grid.height * grid.width, subject="The grid to draw background from")
    windows = rasters.windows()
    blocks = replace(rasters, within=None).read(windows)  # only the few cells with a chance are placed
    cells, chances, cutoff = np.empty(0, dtype=np.intp), np.empty(0), 1.0 if bias is None else np.inf
    with gdal_settings():
        for (rows, columns), values in zip(windows, blocks, strict=True):
            own = np.array([_numbers(row, columns) for row in range(rows.start, rows.stop)])
            if bias is not None:
                effort = bias.at(
                    np.arange(rows.start, rows.stop)[:, None], np.arange(columns.start, columns.stop)
                )
                own = np.divide(own, effort, out=np.full(own.shape, np.inf), where=effort > 0)
            row, column = np.nonzero((own < cutoff) & ~np.isnan(values).any(axis=0))
            inside = rasters.inside(row + rows.start, column + columns.start)
            row, column = row[inside], column[inside]
            cells = np.append(cells, (row + rows.start) * grid.width + column + columns.start)
            chances = np.append(chances, own[row, column])
            if len(cells) > _POOL * count:
                cutoff = float(np.partition(chances, _POOL * count)[_POOL * count])
                cells, chances = cells[chances < cutoff], chances[chances < cutoff]
    keys = chances  # before the areas have a say
    if (crs := system_of(grid.crs, data)) is not None and len(cells):
        xy = grid.centres(*np.divmod(cells, grid.width))
        if areas_differ(xy[some_of(len(xy), DOMAIN_POINTS)], crs):
            areas = unit_areas(xy, crs)
            chances = chances * areas.max() / np.maximum(areas, 1e-9 * areas.max())
    order = np.argsort(chances)[:count]
    order = order[chances[order] < cutoff]
    if bias is not None and len(order):
        with gdal_settings():
            weights = bias.at(*np.divmod(cells[order], grid.width)) * keys[order] / chances[order]
        order = order[: _count_in_proportion(chances[order], weights)]
    return np.sort(cells[order])


def _count_in_proportion(chances: Floats, weights: Floats) -> int:
    """How many of these cells can be drawn before the likeliest, which are drawn only once, fall short.

    Drawing up to the chance c owes each cell c x its weight draws.
    """

    def falls_short(count: int) -> bool:
        owed = np.maximum(chances[count - 1] * weights[:count], 1).sum()
        return bool(owed > (1 + _MOST_SHORTFALL) * count)

    return bisect_left(range(1, len(chances) + 1), True, key=falls_short)


def _numbers(row: int, columns: slice) -> Floats:
    generator = Stream.BACKGROUND.generator(row)
    generator.bit_generator.advance(columns.start)  # type: ignore[attr-defined]
    return generator.random(int(columns.stop - columns.start))
