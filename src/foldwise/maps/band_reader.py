"""The values of one file's bands on its own grid: unpacked, and with NaN for no-data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.maps.gdal import unreadable
from foldwise.maps.layers import Layer
from foldwise.maps.raster_grid import RasterGrid
from foldwise.tables import ReadOptions
from foldwise.tables.cells.missing import missing_codes, stated_numbers

_CLIMATE_FILLS = {1e20, float(np.float32(1e20)), 9.969209968386869e36}  # CMIP's, and NetCDF's default
_TYPE_FILLS: dict[str, set[float]] = {
    "float32": _CLIMATE_FILLS,
    "float64": _CLIMATE_FILLS,
    "int16": {2**15 - 1},
    "uint16": {2**16 - 1},
    "int32": {-(2**31), 2**31 - 1},
    "uint32": {2**32 - 1},
}
_LEAST_FILL = 3e38  # single precision's extremes, which programs write for no-data


@dataclass(frozen=True, kw_only=True)
class FillValues:
    """The values that mean no-data though no file says so, and those that the user says are real."""

    stated: frozenset[float] = frozenset()
    usual: frozenset[float] = frozenset()
    real: frozenset[float] = frozenset()

    @classmethod
    def of(cls, options: ReadOptions, decimal: str | None = ".") -> "FillValues":
        return cls(
            stated=frozenset(stated_numbers(options.missing, decimal)),
            usual=frozenset(missing_codes(options, decimal)),
            real=frozenset(stated_numbers(options.literal, decimal)),
        )


@dataclass(frozen=True, eq=False)
class BandReader:
    """Reads layers that are bands of one open raster."""

    raster: Any
    layers: Sequence[Layer]
    fills: FillValues
    values_at_once: int

    @property
    def grid(self) -> RasterGrid:
        return self.layers[0].grid

    def read(self, window: tuple[slice, slice], shape: tuple[int, int] | None = None) -> Floats:
        """The values (layers, rows, columns) in a window or, with a `shape`, in evenly spaced cells of it."""
        return self._values(window, shape, None)

    def at(self, cells: Ints) -> Floats:
        """The values (layers, cells) in these cells, of which -1 has none."""
        if not len(cells) or cells.min() < 0:
            return self._in_parts(cells, [cells >= 0])
        rows = cells // self.grid.width
        columns = cells - rows * self.grid.width
        (top, bottom), (left, right) = _span(rows), _span(columns)
        height, width = bottom - top, right - left
        if height * width <= max(1, self.values_at_once // len(self.layers)):
            window = slice(top, bottom), slice(left, right)
            return self._values(window, None, (rows - top) * width + columns - left)
        # The cells' bounding box is too large to read at once, so it is halved.
        by_rows = height >= width or (self.layers[0].striped and height > 1)
        first = rows < top + height // 2 if by_rows else columns < left + width // 2
        return self._in_parts(cells, [first, ~first])

    def _in_parts(self, cells: Ints, parts: Sequence[Bools]) -> Floats:
        values = np.full((len(self.layers), len(cells)), np.nan)
        for part in parts:
            if len(some := np.flatnonzero(part)):
                values[:, some] = self.at(cells[some])
        return values

    def _values(
        self, window: tuple[slice, slice], shape: tuple[int, int] | None, kept: Ints | None
    ) -> Floats:
        """The layers in a window, or in those of its cells, numbered row by row, that are `kept`."""
        from rasterio.errors import RasterioError

        where = {"window": tuple((side.start, side.stop) for side in window), "out_shape": shape}

        def read(method: Any, band: int) -> NDArray[Any]:
            block: NDArray[Any] = method(band, **where)
            return block if kept is None else block.take(kept)

        layers = []
        try:
            for layer in self.layers:
                values = self._numbers(read(self.raster.read, layer.band), layer)
                if self._needs_mask(layer.band - 1):
                    values[read(self.raster.read_masks, layer.band) == 0] = np.nan
                if layer.alpha is not None:  # GDAL applies one only to some types and numbers of bands
                    values[read(self.raster.read, layer.alpha) == 0] = np.nan
                layers.append(values)
        except RasterioError:
            raise unreadable(self.layers[0].path) from None
        return np.stack(layers) if len(layers) > 1 else layers[0][None]

    def _needs_mask(self, at: int) -> bool:
        from rasterio.enums import MaskFlags

        flags = self.raster.mask_flag_enums[at]
        if MaskFlags.per_dataset in flags:
            return MaskFlags.alpha not in flags
        # GDAL also masks a float that is only nearly the no-data value, as after a change of type.
        inexact = MaskFlags.nodata in flags and self.raster.dtypes[at].startswith("float")
        return inexact and not np.isnan(self.raster.nodatavals[at])

    def _numbers(self, stored: NDArray[Any], layer: Layer) -> Floats:
        at = layer.band - 1
        no_data = self.raster.nodatavals[at]
        scale = self.raster.scales[at]
        offset = self.raster.offsets[at]
        packed = (scale, offset) != (1, 0)
        fills = set(self.fills.stated)
        if no_data is None or not packed:  # packing spreads real values over the whole of a type
            fills |= self.fills.usual | _TYPE_FILLS.get(stored.dtype.name, set())
        codes = np.array([*(fills - self.fills.real), no_data, *layer.missing_values], dtype=np.float64)
        with np.errstate(over="ignore"):  # as the file would hold them
            codes = codes.astype(np.float32) if stored.dtype == np.float32 else codes
        values = stored.astype(np.float64)
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        for code in codes[(low <= codes) & (codes <= high)]:
            np.copyto(values, np.nan, where=stored == code)
        if max(-low, high) > _LEAST_FILL:
            np.copyto(values, np.nan, where=np.abs(values) > _LEAST_FILL)
        return values * scale + offset if packed else values


def _span(places: Ints) -> tuple[int, int]:
    return int(places.min()), int(places.max()) + 1
