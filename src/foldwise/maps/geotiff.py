"""A tiled, compressed GeoTIFF that appears whole or not at all."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.atomic_writes import replacing_path
from foldwise.core.errors import InputError
from foldwise.maps.rasters import MAP_TAG, TILE, RasterGrid

SUFFIXES = (".tif", ".tiff")
_SIDECARS = (".aux.xml", ".ovr", ".msk")  # a GIS would show the old map's statistics and overviews


def write_geotiff(
    path: Path,
    grid: RasterGrid,
    bands: Mapping[str, Mapping[str, str]],
    tags: Mapping[str, str],
    parts: Iterable[tuple[tuple[slice, slice], NDArray[np.float32]]],
) -> None:
    """`bands` has each one's name and tags. `parts` are windows with values, a row of tiles at a time."""
    import rasterio

    try:
        with replacing_path(path) as partial:
            with rasterio.open(partial, "w", **_profile(grid, len(bands))) as raster:
                raster.descriptions = tuple(bands)
                raster.update_tags(**{MAP_TAG: "map", **tags})
                for at, own in enumerate(bands.values(), 1):
                    raster.update_tags(at, **own)
                _write_rows(raster, parts)
            _check_whole(partial)
        for ending in _SIDECARS:
            path.with_name(path.name + ending).unlink(missing_ok=True)
    except (OSError, rasterio.errors.RasterioError) as error:
        cause = getattr(error, "strerror", None) or "the disk may be full"
        raise InputError(
            f"{str(path)!r} can't be written ({cause}); choose another place, or make room."
        ) from None


def _profile(grid: RasterGrid, count: int) -> dict[str, Any]:
    return {
        "driver": "GTiff",
        "height": grid.height,
        "width": grid.width,
        "crs": grid.crs,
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
    }


def _write_rows(raster: Any, parts: Iterable[tuple[tuple[slice, slice], NDArray[np.float32]]]) -> None:
    """Only whole tiles are written, since a compressed one can't be changed in place."""
    tiles = np.empty((raster.count, min(TILE, raster.height), raster.width), dtype=np.float32)
    for (rows, columns), values in parts:
        top = rows.start // TILE * TILE
        tiles[:, rows.start - top : rows.stop - top, columns] = values
        if columns.stop == raster.width and rows.stop in (top + TILE, raster.height):
            raster.write(tiles[:, : rows.stop - top], window=((top, rows.stop), (0, raster.width)))


def _check_whole(path: Path) -> None:
    """GDAL writes its last tiles as it closes, when it can no longer report a full disk."""
    import rasterio

    size = path.stat().st_size
    with rasterio.open(path) as raster:
        for band in raster.indexes:
            for (row, column), _ in raster.block_windows(band):
                start, length = (
                    int(raster.get_tag_item(f"BLOCK_{each}_{column}_{row}", "TIFF", bidx=band) or 0)
                    for each in ("OFFSET", "SIZE")
                )
                if not length or start + length > size:
                    raise OSError
