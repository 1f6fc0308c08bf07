"""Whether coordinates are degrees or distances."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import InputError
from foldwise.tables.names import words
from foldwise.tables.options import option

_FILLER = {"decimal", "dd", "deg", "degrees", "wgs84", "wgs", "84"}
_AXES = {
    **dict.fromkeys(("lon", "long", "lng", "longitude", "decimallongitude"), "lon"),
    **dict.fromkeys(("lat", "latitude", "decimallatitude"), "lat"),
    **dict.fromkeys(("easting", "northing", "utmx", "utmy"), "planar"),
}


@dataclass(frozen=True)
class Reference:
    lonlat: bool = False
    epsg: int | None = None
    note: str | None = None


def axis(name: str) -> str | None:
    """What a column's name plainly says it holds: "lon", "lat" or "planar"."""
    return _AXES.get("".join(word for word in words(name) if word not in _FILLER))


def lonlat_columns(names: Sequence[str]) -> tuple[str, str] | None:
    lon, lat = ([name for name in names if axis(name) == wanted] for wanted in ("lon", "lat"))
    return (lon[0], lat[0]) if len(lon) == len(lat) == 1 else None


def beyond_degrees(coords: Floats) -> int | None:
    """The position of the first point that is not on the globe."""
    beyond = (coords[:, 0] < -180) | (coords[:, 0] > 360) | (np.abs(coords[:, 1]) > 90)
    return int(np.argmax(beyond)) if beyond.any() else None


def find_reference(coords: Floats, names: Sequence[str], crs: str | int | None, rows: Ints) -> Reference:
    both = f"{names[0]!r} and {names[1]!r}"
    axes = [axis(name) for name in names]
    beyond = beyond_degrees(coords)
    if crs is not None:
        reference = _declared(crs)
    elif axes == ["lon", "lat"]:
        reference = Reference(
            lonlat=True, note=f"{both} are longitude and latitude; distances are in metres."
        )
    elif beyond is not None or axes == ["planar", "planar"]:
        reference = Reference(note=f"{both} are planar coordinates; distances are in their units.")
    else:
        raise InputError(
            f"The coordinates {both} could be degrees or distances; say which with "
            f"{option('crs', 'lonlat')}, {option('crs', 'planar')} or an EPSG code."
        )
    if reference.lonlat and beyond is not None:
        x, y = coords[beyond]
        raise InputError(
            f"{both} are {x:g} and {y:g} in row {rows[beyond]}, which is no longitude and latitude; "
            f"correct the row, give longitude first, or set {option('crs', 'planar')}."
        )
    return reference


def _declared(crs: str | int) -> Reference:
    text = str(crs).strip().lower()
    if text in ("lonlat", "planar"):
        return Reference(lonlat=text == "lonlat")
    match = re.fullmatch(r"(?:epsg:)?(\d+)", text)
    if not match:
        raise InputError(f"{option('crs')} must be 'lonlat', 'planar' or an EPSG code, not {crs!r}.")
    code = int(match[1])
    if code == 4326:
        return Reference(lonlat=True, epsg=code)
    try:
        import pyproj
    except ImportError:
        raise InputError(
            f"EPSG:{code} needs the geo extra (pip install 'foldwise[geo]'); without it, set "
            f"{option('crs', 'planar')} or {option('crs', 'lonlat')}."
        ) from None
    try:
        return Reference(lonlat=pyproj.CRS.from_epsg(code).is_geographic, epsg=code)
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"There is no EPSG code {code}; check it, or set {option('crs', 'planar')}."
        ) from None
