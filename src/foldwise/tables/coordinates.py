"""Whether coordinates are degrees or distances, and in which coordinate system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isclose, radians
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError, to_install
from foldwise.core.notes import Note
from foldwise.tables.names import words
from foldwise.tables.options import option

WGS84 = 4326
POINTS = {word: name[0].upper() for name in ("north", "south", "east", "west") for word in (name, name[0])}
_EPSG = re.compile(r"(?:epsg:)?(\d+)", re.IGNORECASE)
_FILLER = {"decimal", "dec", "dd", "dms", "ddm", "deg", "degree", "degrees", "wgs84", "wgs", "84"}
_OWNERS = {"location", "gps", "site", "plot", "station"}  # as in Movebank's location-long
_AXES = {
    **dict.fromkeys(("lon", "long", "lng", "longitude", "decimallongitude"), "lon"),
    **dict.fromkeys(("lat", "latitude", "decimallatitude"), "lat"),
    **dict.fromkeys(("easting", "northing", "utmx", "utmy"), "planar"),
}


@dataclass(frozen=True)
class Reference:
    lonlat: bool = False
    crs: int | str | None = None  # as from `definition`
    note: Note | None = None


def axis(name: str) -> str | None:
    """What a column's name plainly says it holds: "lon", "lat" or "planar"."""
    parts = [word for word in words(name) if word not in _FILLER | _OWNERS]
    if len(parts) == 2:
        hemispheres = {"lon": "EW", "lat": "NS"}.get(axis(parts[0]) or "", "")
        if POINTS.get(parts[1], "?") in hemispheres:
            parts.pop()  # as in "Longitude (°W)"
    return _AXES.get("".join(parts))


def lonlat_columns(names: Sequence[str]) -> tuple[str, str] | None:
    """The one pair of columns that are named as longitude and latitude, if there is one.

    Beside `lon`, neither `site_lon` nor `lon_dms` is a rival.
    """
    plain = [name for name in names if not {*words(name)} & {*_OWNERS, *POINTS, "dms", "ddm"}]
    for among in (plain, names):
        lon, lat = ([name for name in among if axis(name) == wanted] for wanted in ("lon", "lat"))
        if len(lon) == len(lat) == 1:
            return lon[0], lat[0]
    return None


def beyond_degrees(coords: Floats) -> int | None:
    """The position of the first point that is not on the globe."""
    beyond = (coords[:, 0] < -180) | (coords[:, 0] > 360) | (np.abs(coords[:, 1]) > 90)
    return int(np.argmax(beyond)) if beyond.any() else None


def find_reference(coords: Floats, names: Sequence[str], crs: str | int | None, rows: Ints) -> Reference:
    both = f"{names[0]!r} and {names[1]!r}"
    axes = [axis(name) for name in names]
    beyond = beyond_degrees(coords)
    if crs is not None:
        reference = declared(crs)
    elif axes == ["lon", "lat"]:
        reference = Reference(lonlat=True, note=Note("coords-lonlat", x=names[0], y=names[1]))
    elif beyond is not None or axes == ["planar", "planar"]:
        reference = Reference(note=Note("coords-planar", x=names[0], y=names[1]))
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


def declared(crs: str | int) -> Reference:
    """What the `crs` option says: lonlat, planar, an authority's code, a PROJ string or WKT."""
    text = str(crs).strip()
    if text.lower() in ("lonlat", "planar"):
        return Reference(lonlat=text.lower() == "lonlat")
    match = _EPSG.fullmatch(text)
    code = int(match[1]) if match else None
    if code == WGS84:
        return Reference(lonlat=True, crs=code)
    if code is None and not re.search(r"[:=\[]", text):  # PROJ would take a bare word for some system's name
        raise _not_a_system(text)
    try:
        import pyproj
    except ImportError:
        raise InputError(
            f"A coordinate system other than WGS 84 needs the geo extra; {to_install('geo')}, or set "
            f"{option('crs', 'planar')} or {option('crs', 'lonlat')}."
        ) from None
    try:
        system = pyproj.CRS.from_user_input(text if code is None else code)
    except pyproj.exceptions.CRSError:
        if code is None:
            raise _not_a_system(text) from None
        raise InputError(
            f"There is no EPSG code {code}; check it, or set {option('crs', 'planar')}."
        ) from None
    if not on_earth(system):
        return Reference()
    return Reference(lonlat=in_degrees(system), crs=code or definition(system))


def _not_a_system(text: str) -> InputError:
    return InputError(
        f"{option('crs')} must be a PROJ string, WKT, 'lonlat', 'planar' or an EPSG code, not {text[:80]!r}."
    )


def stated_system(crs: Any) -> int | str | None:
    """The `crs` option as a plain value, which it isn't if the user gave a CRS object."""
    return definition(crs) if hasattr(crs, "to_wkt") else crs


def system_text(crs: int | str | None) -> str | None:
    """The `crs` option as a result gives it: text, with an EPSG code always spelled as in "EPSG:32633"."""
    if crs is None:
        return None
    text = str(crs).strip()
    return f"EPSG:{match[1]}" if (match := _EPSG.fullmatch(text)) else text


def definition(crs: Any) -> int | str:
    """A pyproj or rasterio CRS as a plain value that loses nothing: its EPSG code, or else its WKT."""
    return _definition(crs.to_wkt(version="WKT2_2019"))


@lru_cache(maxsize=32)  # searching the codes takes up to a second
def _definition(wkt: str) -> int | str:
    from pyproj import CRS

    crs = CRS.from_wkt(wkt)
    code = crs.to_epsg()  # the likeliest, which may have another datum
    return code if code and crs.equals(CRS.from_epsg(code), ignore_axis_order=True) else wkt


def on_earth(crs: Any) -> bool:
    """Whether a pyproj CRS can be reprojected, as a site's local grid can't."""
    return bool(crs.is_geographic or crs.is_projected)


def in_degrees(crs: Any) -> bool:
    """Whether a pyproj CRS is longitude and latitude, and not in grads."""
    return bool(crs.is_geographic) and isclose(crs.axis_info[0].unit_conversion_factor, radians(1))


def reprojected(xy: Floats, source: Any, target: Any, *, what: str | None) -> Floats:
    """Points in another coordinate system. Missing ones stay missing.

    `what` opens the error for points that the system can't hold; without it, they are missing too.
    """
    from pyproj import CRS, Transformer

    moved = np.column_stack(Transformer.from_crs(source, target, always_xy=True).transform(*xy.T))
    present = np.asarray(np.isfinite(xy if what else moved).all(axis=1))
    if not np.isfinite(moved[present]).all():
        raise InputError(
            f"{what} can't all be taken from {CRS(source).name} to {CRS(target).name}; "
            "check the coordinate systems, and that x comes first."
        )
    return np.where(present[:, None], moved, np.nan)
