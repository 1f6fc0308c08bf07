"""Raster layers, read on one grid as numbers with NaN for no-data. Reading them needs the geo extra."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.maps.band_reader import BandReader, FillValues
from foldwise.maps.gdal import open_raster
from foldwise.maps.layers import Layer
from foldwise.maps.raster_grid import RasterGrid
from foldwise.tables.options import option

TILE = 256  # cells along a side
_VALUES_AT_ONCE = 2**21
_BYTE_FILLS = (255.0, -128.0)
_SEARCHED_SIDE = 100  # cells along a side of the sample that is searched for those


@dataclass(frozen=True, eq=False)
class Rasters:
    """Layers, read on the finest of their grids.

    A cell of that grid takes the value of the layer's cell that holds its centre, so no value is made up,
    and categories stay whole.
    """

    layers: Sequence[Layer]
    fills: FillValues = field(default_factory=FillValues)
    within: Callable[[Floats], Bools] | None = None  # which points of the grid's system have data
    grid: RasterGrid = field(init=False)

    def __post_init__(self) -> None:
        first = min(self.layers, key=lambda layer: layer.grid.crs is None)
        unlike = [layer for layer in self.layers if not layer.grid.same_as(first.grid)]
        if unlike and first.grid.crs and (lacking := [layer for layer in unlike if layer.grid.crs is None]):
            raise InputError(
                f"The layer {lacking[0].name!r} has no coordinate system, and another grid than "
                f"{first.name!r}, so they can't be aligned; assign it one in a GIS."
            )
        areas = np.array([layer.grid.cell_area() for layer in (first, *unlike)] if unlike else [1.0])
        finest = (first, *unlike)[int(np.argmax(areas < 1.01 * areas.min()))]
        object.__setattr__(self, "grid", finest.grid)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(layer.name for layer in self.layers)

    @property
    def notes(self) -> list[Note]:
        if not (moved := [layer.name for layer in self.layers if not layer.grid.same_as(self.grid)]):
            return []
        kept = next(layer.name for layer in self.layers if layer.grid is self.grid)
        return [Note("layers-aligned", moved=moved, finest=kept)]

    def windows(self) -> list[tuple[slice, slice]]:
        """Rows and columns that cover the grid, a row of tiles at a time, in the shape that reads fastest."""
        height = self.grid.height
        width = self.grid.width
        cells = _VALUES_AT_ONCE // len(self.layers)
        if any(layer.striped for layer in self.layers):
            down, across = int(np.clip(cells // width, 1, TILE)), width
        else:
            down, across = TILE, max(1, cells // TILE**2) * TILE
        return [
            (slice(top, min(top + down, first + TILE, height)), slice(left, min(left + across, width)))
            for first in range(0, height, TILE)
            for top in range(first, min(first + TILE, height), down)
            for left in range(0, width, across)
        ]

    def read(self, windows: Iterable[tuple[slice, slice]]) -> Iterator[Floats]:
        """The values (layers, rows, columns) in each window."""
        with self._readers() as readers:
            for rows, columns in windows:
                yield self._block(readers, (rows, columns))

    def coarse(self, shape: tuple[int, int]) -> Iterator[Floats]:
        """Each layer in evenly spaced cells, whose rows and columns are those of `spaced`."""
        rows, columns = (places.astype(np.intp) for places in self.spaced(shape))
        whole = slice(0, self.grid.height), slice(0, self.grid.width)
        beyond = ~self.inside(rows[:, None], columns)
        with self._readers(singly=True) as readers:
            for _, reader in readers:
                if reader.grid.same_as(self.grid):
                    values = reader.read(whole, shape)
                else:
                    values = reader.at(reader.grid.cells_under(self.grid, rows[:, None], columns).ravel())
                yield np.where(beyond, np.nan, values.reshape(shape))

    def at(self, cells: Ints) -> Floats:
        """The values (layers, cells) in these cells. Only the parts of a file that hold some are read."""
        values = np.empty((len(self.layers), len(cells)))
        rows, columns = np.divmod(cells, self.grid.width)
        wanted = (cells >= 0) & self.inside(rows, columns)
        with self._readers() as readers:
            for places, reader in readers:
                values[places] = reader.at(
                    np.where(wanted, reader.grid.cells_under(self.grid, rows, columns), -1)
                )
        return values

    def spaced(self, shape: tuple[int, int]) -> tuple[Floats, Floats]:
        down, across = (
            np.floor((np.arange(count) + 0.5) * whole / count)
            for count, whole in zip(shape, (self.grid.height, self.grid.width), strict=True)
        )
        return down, across

    def inside(self, rows: Ints, columns: Ints) -> Bools:
        """Whether these cells' centres are in the study area, if there is one."""
        rows, columns = np.broadcast_arrays(rows, columns)
        if self.within is None:
            return np.ones(rows.shape, dtype=bool)
        return self.within(self.grid.centres(rows.ravel(), columns.ravel())).reshape(rows.shape)

    def check_fills(self) -> None:
        """Ask about a byte's extreme that is far from the rest of a layer, as 255 is from percentages."""
        for layer in (layer for layer in self.layers if layer.whole_numbers):
            shape = min(layer.grid.height, _SEARCHED_SIDE), min(layer.grid.width, _SEARCHED_SIDE)
            (values,) = Rasters([layer], self.fills).coarse(shape)
            held, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            for fill in {*_BYTE_FILLS} - self.fills.real - layer.categories.keys():
                rest = held[held != fill]
                if counts[held == fill].sum() < 3 or len(rest) < 2:
                    continue
                if max(fill - rest[-1], rest[0] - fill) > max(np.ptp(rest), 100):
                    raise InputError(
                        f"The layer {layer.name!r} runs from {rest[0]:g} to {rest[-1]:g}, but has cells of "
                        f"{fill:g}, which may be undeclared no-data; if so, set "
                        f"{option('missing', f'{fill:g}')}, and if it is real, "
                        f"{option('literal', f'{fill:g}')}."
                    )

    def _block(self, readers: "_Readers", window: tuple[slice, slice]) -> Floats:
        rows, columns = (np.arange(side.start, side.stop) for side in window)
        values = np.empty((len(self.layers), len(rows), len(columns)))
        under: list[tuple[RasterGrid, Ints]] = []  # files often share a grid, and reprojecting is slow
        for places, reader in readers:
            if reader.grid.same_as(self.grid):
                values[places] = reader.read(window)
                continue
            cells = next((cells for grid, cells in under if grid.same_as(reader.grid)), None)
            if cells is None:
                cells = reader.grid.cells_under(self.grid, rows[:, None], columns).ravel()
                under.append((reader.grid, cells))
            values[places] = reader.at(cells).reshape(-1, len(rows), len(columns))
        if self.within is not None:
            values[:, ~self.inside(rows[:, None], columns)] = np.nan
        return values

    @contextmanager
    def _readers(self, *, singly: bool = False) -> Iterator["_Readers"]:
        """A reader for each file, or `singly` for each layer, with the positions of its layers."""
        positions: dict[str, list[int]] = {}
        for at, layer in enumerate(self.layers):
            positions.setdefault(layer.address, []).append(at)
        groups = [[at] for at in range(len(self.layers))] if singly else list(positions.values())
        with ExitStack() as stack:
            files = {
                address: stack.enter_context(open_raster(address, overviews=False)) for address in positions
            }
            readers = []
            for group in groups:
                layers = [self.layers[at] for at in group]
                readers.append(
                    (group, BandReader(files[layers[0].address], layers, self.fills, _VALUES_AT_ONCE))
                )
            yield readers


_Readers = list[tuple[list[int], BandReader]]
