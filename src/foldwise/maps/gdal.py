"""Opening a raster with GDAL, through rasterio."""

import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from foldwise.core.errors import InputError, to_install

_CACHE_BYTES = 2**27  # GDAL would take a twentieth of the memory


def gdal_settings() -> Any:
    """A context that limits GDAL's cache, to hold around long reading or writing."""
    return _rasterio().Env(GDAL_CACHEMAX=_CACHE_BYTES)


def open_raster(address: str, *, overviews: bool = True) -> Any:
    """Without `overviews`, whose averages are not the values of any cell, the bands also lose their names."""
    rasterio = _rasterio()
    try:
        with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
            raster = rasterio.open(address)
            if overviews or not raster.count or not raster.overviews(1):
                return raster
            raster.close()
            return rasterio.open(address, OVERVIEW_LEVEL="NONE")
    except (rasterio.errors.RasterioError, UnicodeDecodeError):
        raise unreadable(Path(address)) from None
    except UnicodeEncodeError:
        raise InputError(f"GDAL can't open {address!r}, since that path isn't UTF-8; rename it.") from None


def address_of(path: Path) -> str:
    """The name to open a file by. A link's sidecars may be beside it, or beside the file that it leads to."""
    if not path.is_symlink():
        return str(path.absolute())
    return max(str(path.absolute()), str(path.resolve()), key=_count_files)


def _count_files(address: str) -> int:
    try:
        with open_raster(address) as raster:
            return len(raster.files)
    except InputError:
        return 0


def described_bands(raster: Any) -> list[ElementTree.Element]:
    """All that GDAL knows of each band, as VRT elements. rasterio has no other way to categories' names."""
    from rasterio.io import MemoryFile
    from rasterio.shutil import copy

    with MemoryFile(ext=".vrt") as memory:
        copy(raster, memory.name, driver="VRT")
        lines = memory.read().splitlines()
    return ElementTree.fromstring("\n".join(map(_decoded, lines))).findall("VRTRasterBand")


def _decoded(line: bytes) -> str:
    """A line from GDAL as text. GDAL passes on a file's text in whichever encoding it was written."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def unreadable(path: Path) -> InputError:
    return InputError(f"{path.name!r} can't be read as a raster; give a whole GeoTIFF, or leave it out.")


def _rasterio() -> Any:
    try:
        import pyproj  # noqa: F401
        import rasterio
    except ImportError:
        raise InputError(f"Rasters need the geo extra; {to_install('geo')}.") from None
    return rasterio
