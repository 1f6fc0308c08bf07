"""A tiled, compressed GeoTIFF that appears whole or not at all."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from foldwise.core.atomic_writes import remove_abandoned, replacing, replacing_path
from foldwise.core.errors import InputError
from foldwise.maps.layers import MAP_TAG
from foldwise.maps.legend import STYLE_MARK, Legend
from foldwise.maps.raster_grid import RasterGrid
from foldwise.maps.rasters import TILE

SUFFIXES = (".tif", ".tiff")
_AUXILIARY = ".aux.xml"
# These are deleted with the old map, or a GIS would show its statistics and overviews.
_SIDECARS = (_AUXILIARY, ".ovr", ".msk", ".vat.dbf")
_NO_CLASS = 255


def write_geotiff(
    path: Path,
    grid: RasterGrid,
    bands: Mapping[str, Mapping[str, str]],
    tags: Mapping[str, str],
    parts: Iterable[tuple[tuple[slice, slice], NDArray[np.float32]]],
    legend: Legend | None = None,
) -> None:
    """Write a map, with its sidecar files.

    `bands` has each band's name and tags. `parts` are windows with their values, a row of tiles at a time.
    """
    import rasterio

    profile = _profile(grid, len(bands))
    palette = legend.palette if legend and len(bands) == 1 and legend.fits(_NO_CLASS) else None
    if palette:  # a TIFF can hold one only for a single band of integers
        profile |= {"dtype": "uint8", "nodata": _NO_CLASS, "predictor": 1, "photometric": "palette"}
    try:
        remove_abandoned(path.resolve().parent)
        with replacing_path(path) as partial:
            try:
                with rasterio.Env(GDAL_PAM_ENABLED=True), rasterio.open(partial, "w", **profile) as raster:
                    raster.descriptions = tuple(bands)
                    raster.update_tags(**{MAP_TAG: "map", **tags})
                    for at, own in enumerate(bands.values(), 1):
                        raster.update_tags(at, **own)
                    if palette:
                        raster.write_colormap(1, palette)
                    _write_rows(raster, parts)
                _check_whole(partial)
                auxiliary = _auxiliary(partial, legend)
            finally:
                _sidecar(partial, _AUXILIARY).unlink(missing_ok=True)
        for name in {path.parent.resolve() / path.name, path.resolve()}:  # a link, and its file
            _replace_sidecars(name, auxiliary, legend)
    except (OSError, ElementTree.ParseError, rasterio.errors.RasterioError) as error:
        cause = getattr(error, "strerror", None) or "the disk may be full"
        raise InputError(
            f"{str(path)!r} can't be written ({cause}); choose another place, or make room."
        ) from None


def _sidecar(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _auxiliary(written: Path, legend: Legend | None) -> ElementTree.Element:
    """What a GeoTIFF can't hold: the classes, and any coordinate system that GDAL has put beside it."""
    file = _sidecar(written, _AUXILIARY)
    root = ElementTree.parse(file).getroot() if file.exists() else ElementTree.Element("PAMDataset")
    if legend is not None:
        legend.add_to(root)
    return root


def _replace_sidecars(path: Path, auxiliary: ElementTree.Element, legend: Legend | None) -> None:
    for ending in _SIDECARS:
        _sidecar(path, ending).unlink(missing_ok=True)
    if len(auxiliary):
        with replacing(_sidecar(path, _AUXILIARY)) as file:
            file.write(ElementTree.tostring(auxiliary, encoding="utf-8"))
    style = path.with_suffix(".qml")
    if style.is_file() and style.read_bytes().startswith(STYLE_MARK):
        style.unlink()
    if legend is not None and legend.band == 1 and not style.exists():
        with replacing(style) as file:
            file.write(legend.qgis_style())


def _profile(grid: RasterGrid, count: int) -> dict[str, Any]:
    return {
        "driver": "GTiff",
        "height": grid.height,
        "width": grid.width,
        "crs": grid.stated_crs,
        "transform": grid.transform,
        "count": count,
        "dtype": "float32",
        "nodata": np.nan,
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "interleave": "band",
        "photometric": "minisblack",
        "compress": "deflate",  # which every GIS reads
        "zlevel": 1,
        "predictor": 3,
        "bigtiff": "if_safer",
        # Tiles are written as they come, even empty ones, and not all at once as a stopped map closes.
        "sparse_ok": True,
        "@write_empty_tiles_synchronously": True,
    }


def _write_rows(raster: Any, parts: Iterable[tuple[tuple[slice, slice], NDArray[np.float32]]]) -> None:
    """Write the parts a whole row of tiles at a time, since a compressed tile can't be changed in place."""
    tiles = np.empty((raster.count, min(TILE, raster.height), raster.width), dtype=np.float32)
    for (rows, columns), values in parts:
        top = rows.start // TILE * TILE
        tiles[:, rows.start - top : rows.stop - top, columns] = values
        if columns.stop == raster.width and rows.stop in (top + TILE, raster.height):
            done = tiles[:, : rows.stop - top]
            if raster.nodata == _NO_CLASS:
                done = np.nan_to_num(done, nan=_NO_CLASS).astype(np.uint8)
            raster.write(done, window=((top, rows.stop), (0, raster.width)))


def _check_whole(path: Path) -> None:
    """Raise OSError if a tile is missing. GDAL writes the last as it closes, and hides a full disk then."""
    import rasterio

    size = path.stat().st_size
    with rasterio.open(path) as raster:
        for band in raster.indexes:
            for (row, column), _ in raster.block_windows(band):
                start, length = (
                    int(raster.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", bidx=band) or 0)
                    for item in ("OFFSET", "SIZE")
                )
                if not length or start + length > size:
                    raise OSError
