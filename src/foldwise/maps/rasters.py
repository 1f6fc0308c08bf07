"""Raster layers, read on one grid as numbers with NaN for no-data. Reading them needs the geo extra."""

import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.errors import InputError, listing, to_install
from foldwise.core.longitudes import east_of
from foldwise.core.notes import Note
from foldwise.tables.coordinates import on_earth
from foldwise.tables.names import folded

RasterSource: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

SUFFIXES = (".tif", ".tiff", ".asc", ".img", ".nc", ".grd", ".jp2", ".bil", ".sdat", ".vrt")
MAP_TAG = "FOLDWISE"  # marks our own maps, which must not become predictors
TILE = 256  # cells along a side
_VALUES_AT_ONCE = 2**21
_CACHE_BYTES = 2**27  # GDAL would take a twentieth of the memory
_SAME_PLACE = 1e-3  # of a cell
_INTEGER_FILLS = {
    "int16": [2**15 - 1],
    "uint16": [2**16 - 1],
    "int32": [-(2**31), 2**31 - 1],
    "uint32": [2**32 - 1],
}
_LEAST_FILL = 3e38  # single precision's extremes, which programs write for no-data


@dataclass(frozen=True, kw_only=True)
class RasterGrid:
    crs: Any  # pyproj's; None if the file has none, or only a local one
    transform: Any
    height: int
    width: int

    def centres(self, rows: Ints | Floats, columns: Ints | Floats) -> Floats:
        a, b, c, d, e, f = self.transform[:6]
        across, down = columns + 0.5, rows + 0.5
        return np.column_stack([a * across + b * down + c, d * across + e * down + f])

    def positions(self, xy: Floats) -> Floats:
        """Each point's row and column, counted in cells from the first corner."""
        x, y = xy.T
        if self.crs is not None and self.crs.is_geographic:  # the grid may run from 0 to 360
            x = east_of(x, self._corners[:, 0].min())
        a, b, c, d, e, f = self.transform[:6]
        x, y = x - c, y - f
        return np.asarray(np.column_stack([a * y - d * x, e * x - b * y]) / (a * e - b * d))

    def cells(self, xy: Floats) -> Ints:
        """The cell that each point is in, numbered row by row; -1 for none."""
        place = np.floor(self.positions(xy) + 1e-9)  # a point on an edge is in the later cell
        inside = ((place >= 0) & (place < [self.height, self.width])).all(axis=1)
        return np.asarray(np.where(inside, place @ [self.width, 1], -1), dtype=np.intp)

    def same_as(self, other: "RasterGrid") -> bool:
        if (self.height, self.width) != (other.height, other.width):
            return False
        if self.crs and other.crs and not self.crs.equals(other.crs, ignore_axis_order=True):
            return False
        return bool(np.abs(self._corners - other._corners).max() < _SAME_PLACE * self._side)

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


@dataclass(frozen=True, kw_only=True)
class Layer:
    name: str
    path: Path
    band: int
    grid: RasterGrid
    categorical: bool  # it has a colour for each value
    striped: bool  # it is stored in whole rows, not tiles


def find_layers(source: RasterSource) -> list[Layer]:
    """Those of a file, a folder or a list of either. A folder's own earlier maps are passed over."""
    layers = []
    for given in [source] if isinstance(source, str | os.PathLike) else source:
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"Rasters are given by their paths, not as a {type(given).__name__}; save them.")
        if not (path := Path(given).expanduser()).exists():
            raise InputError(f"There is no raster file or folder {str(path)!r}; check the path.")
        if not path.is_dir():
            layers += _layers_in(path, unless_map=False)
            continue
        files = (each for each in sorted(path.iterdir()) if not each.name.startswith("."))
        layers += [
            layer
            for each in files
            if each.suffix.lower() in SUFFIXES
            for layer in _layers_in(each, unless_map=True)
        ]
    if not layers:
        raise InputError(
            f"No rasters were found; name files, or a folder of files ending in {listing(SUFFIXES)}."
        )
    return layers


def _layers_in(path: Path, *, unless_map: bool) -> list[Layer]:
    with _opened(path) as raster:
        from pyproj import CRS

        if unless_map and MAP_TAG in raster.tags():
            return []
        if not raster.count:
            raise InputError(f"The raster {path.name!r} has no band of its own; save its layers as GeoTIFFs.")
        if raster.transform.is_identity and not raster.crs:
            raise InputError(f"The raster {path.name!r} doesn't say where it is; georeference it in a GIS.")
        crs = CRS.from_user_input(raster.crs) if raster.crs else None
        grid = RasterGrid(
            crs=crs if crs and on_earth(crs) else None,
            transform=raster.transform,
            height=raster.height,
            width=raster.width,
        )
        bands = [at for at, each in enumerate(raster.colorinterp, 1) if each.name != "alpha"]
        return [
            Layer(
                name=path.stem if len(bands) == 1 else raster.descriptions[at - 1] or f"{path.stem}_{at}",
                path=path,
                band=at,
                grid=grid,
                categorical=raster.colorinterp[at - 1].name == "palette",
                striped=raster.block_shapes[at - 1][1] >= raster.width,
            )
            for at in bands
        ]


def check_names(layers: Sequence[Layer]) -> None:
    seen: dict[str, Layer] = {}
    for layer in layers:
        if (other := seen.setdefault(folded(layer.name), layer)) is not layer:
            raise InputError(
                f"{str(other.path)!r} and {str(layer.path)!r} both give a layer named {layer.name!r}; "
                "rename one, or name only the files that you need."
            )


@dataclass(frozen=True, eq=False)
class Rasters:
    """Layers on the finest of their grids. Each of its cells takes the value of the cell that holds its
    centre, so no value is made up, and categories stay whole.
    """

    layers: Sequence[Layer]
    missing: Collection[float] = ()  # values that mean no-data, though no file says so
    within: Any = None  # a shapely geometry in the grid's system, beyond which there is no data
    grid: RasterGrid = field(init=False)

    def __post_init__(self) -> None:
        first = min(self.layers, key=lambda each: each.grid.crs is None)
        unlike = [each for each in self.layers if not each.grid.same_as(first.grid)]
        if unlike and first.grid.crs and (lacking := [each for each in unlike if each.grid.crs is None]):
            raise InputError(
                f"The layer {lacking[0].name!r} has no coordinate system, and another grid than "
                f"{first.name!r}, so they can't be aligned; assign it one in a GIS."
            )
        areas = np.array([each.grid.cell_area() for each in (first, *unlike)] if unlike else [1.0])
        finest = (first, *unlike)[int(np.argmax(areas < 1.01 * areas.min()))]
        object.__setattr__(self, "grid", finest.grid)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.layers)

    @property
    def notes(self) -> list[Note]:
        if not (moved := [each.name for each in self.layers if not each.grid.same_as(self.grid)]):
            return []
        kept = next(each.name for each in self.layers if each.grid is self.grid)
        return [Note("layers-aligned", moved=moved, finest=kept)]

    def windows(self) -> list[tuple[slice, slice]]:
        """Rows and columns that cover the grid, a row of tiles at a time, in the shape that reads fastest."""
        height, width, cells = self.grid.height, self.grid.width, _VALUES_AT_ONCE // len(self.layers)
        if any(each.striped for each in self.layers):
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
        with self._sources() as sources:
            for rows, columns in windows:
                values = np.empty((len(sources), rows.stop - rows.start, columns.stop - columns.start))
                for out, layer, source in zip(values, self.layers, sources, strict=True):
                    self._fill(out, layer, source, ((rows.start, rows.stop), (columns.start, columns.stop)))
                values[:, self._beyond(np.r_[rows], np.r_[columns])] = np.nan
                yield values

    def at(self, cells: Ints) -> Floats:
        """The values (layers, cells) in these cells. Only the windows that hold some are read."""
        values, order = np.full((len(self.layers), len(cells)), np.nan), np.argsort(cells)
        row, column = np.divmod(cells[order], self.grid.width)
        parts, windows = [], []
        for rows, columns in self.windows():
            some = np.arange(*np.searchsorted(row, [rows.start, rows.stop]))
            if len(some := some[(columns.start <= column[some]) & (column[some] < columns.stop)]):
                parts.append(some)
                windows.append((_span(row[some]), _span(column[some])))
        for some, (rows, columns), read in zip(parts, windows, self.read(windows), strict=True):
            values[:, order[some]] = read[:, row[some] - rows.start, column[some] - columns.start]
        return values

    def coarse(self, shape: tuple[int, int]) -> Iterator[Floats]:
        """Each layer in evenly spaced cells, whose rows and columns are those of `spaced`."""
        with self._sources() as sources:
            beyond = self._beyond(*self.spaced(shape))
            for layer, source in zip(self.layers, sources, strict=True):
                yield np.where(beyond, np.nan, self._fill(np.empty(shape), layer, source, None))

    def spaced(self, shape: tuple[int, int]) -> tuple[Floats, Floats]:
        down, across = (
            np.floor((np.arange(count) + 0.5) * whole / count)
            for count, whole in zip(shape, (self.grid.height, self.grid.width), strict=True)
        )
        return down, across

    def _beyond(self, rows: Floats, columns: Floats) -> Bools:
        if self.within is None:
            return np.zeros((len(rows), len(columns)), dtype=bool)
        from shapely import intersects_xy

        xy = self.grid.centres(*(each.ravel() for each in np.meshgrid(rows, columns, indexing="ij")))
        if self.grid.crs is not None and self.grid.crs.is_geographic:
            xy[:, 0] = east_of(xy[:, 0], self.within.bounds[0])
        return np.asarray(~intersects_xy(self.within, xy).reshape(len(rows), len(columns)))

    @contextmanager
    def _sources(self) -> Iterator[list[tuple[Any, Any]]]:
        """For each layer, its file and the same on the grid."""
        with ExitStack() as stack:
            files = {path: stack.enter_context(_opened(path)) for path in {each.path for each in self.layers}}
            aligned = dict(files)
            for path, grid in {each.path: each.grid for each in self.layers}.items():
                if not grid.same_as(self.grid):
                    aligned[path] = stack.enter_context(self._warped(files[path]))
            yield [(files[each.path], aligned[each.path]) for each in self.layers]

    def _warped(self, raster: Any) -> Any:
        from rasterio.vrt import WarpedVRT

        grid = self.grid
        systems = {"crs": grid.crs} if grid.crs else dict.fromkeys(("crs", "src_crs"), "EPSG:3857")  # any one
        return WarpedVRT(
            raster,
            transform=grid.transform,
            height=grid.height,
            width=grid.width,
            dtype="float64",
            nodata=np.nan,
            tolerance=1e-6,  # of a cell; the default's error would depend on the window
            **systems,
        )

    def _fill(self, out: Floats, layer: Layer, source: tuple[Any, Any], window: Any) -> Floats:
        from rasterio.enums import MaskFlags
        from rasterio.errors import RasterioError

        (file, aligned), at = source, layer.band - 1
        try:
            values = aligned.read(layer.band, window=window, out_shape=out.shape)
            out[:] = values
            if MaskFlags.per_dataset in aligned.mask_flag_enums[at]:
                out[aligned.read_masks(layer.band, window=window, out_shape=out.shape) == 0] = np.nan
        except RasterioError:
            raise _unreadable(layer.path) from None
        low, high = np.fmin.reduce(out, axis=None), np.fmax.reduce(out, axis=None)
        codes = np.array(
            [*self.missing, aligned.nodatavals[at], *_INTEGER_FILLS.get(file.dtypes[at], ())], float
        )
        with np.errstate(over="ignore"):  # as the file would hold them
            codes = codes.astype(np.float32) if file.dtypes[at] == "float32" else codes
        for code in codes[(low <= codes) & (codes <= high)]:
            np.copyto(out, np.nan, where=values == code)
        if max(-low, high) > _LEAST_FILL:
            np.copyto(out, np.nan, where=np.abs(out) > _LEAST_FILL)
        if (file.scales[at], file.offsets[at]) != (1, 0):
            out[:] = out * file.scales[at] + file.offsets[at]
        return out


def _span(places: Ints) -> slice:
    return slice(int(places.min()), int(places.max()) + 1)


def gdal_settings() -> Any:
    """Hold them around long reading or writing."""
    return _rasterio().Env(GDAL_CACHEMAX=_CACHE_BYTES)


def _rasterio() -> Any:
    try:
        import pyproj  # noqa: F401
        import rasterio
    except ImportError:
        raise InputError(f"Rasters need the geo extra; {to_install('geo')}.") from None
    return rasterio


def _opened(path: Path) -> Any:
    rasterio = _rasterio()
    try:
        with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
            return rasterio.open(path.resolve())
    except rasterio.errors.RasterioError:
        raise _unreadable(path) from None


def _unreadable(path: Path) -> InputError:
    return InputError(f"{path.name!r} can't be read as a raster; give a whole GeoTIFF, or leave it out.")
