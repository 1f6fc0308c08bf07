"""Whether coordinates are degrees or distances."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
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
    epsg: int | None = None
    note: Note | None = None


def axis(name: str) -> str | None:
    """What a column's name plainly says it holds: "lon", "lat" or "planar"."""
    parts = [word for word in words(name) if word not in _FILLER | _OWNERS]
    if len(parts) == 2 and POINTS.get(parts[1], "?") in {"lon": "EW", "lat": "NS"}.get(
        axis(parts[0]) or "", ""
    ):
        parts.pop()  # as in "Longitude (°W)"
    return _AXES.get("".join(parts))


def lonlat_columns(names: Sequence[str]) -> tuple[str, str] | None:
    """The one pair that is named so. Beside `lon`, neither `site_lon` nor `lon_dms` is a rival."""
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
    text = str(crs).strip().lower()
    if text in ("lonlat", "planar"):
        return Reference(lonlat=text == "lonlat")
    match = re.fullmatch(r"(?:epsg:)?(\d+)", text)
    if not match:
        raise InputError(f"{option('crs')} must be 'lonlat', 'planar' or an EPSG code, not {crs!r}.")
    code = int(match[1])
    if code == WGS84:
        return Reference(lonlat=True, epsg=code)
    try:
        import pyproj
    except ImportError:
        raise InputError(
            f"EPSG:{code} needs the geo extra; {to_install('geo')}, or set "
            f"{option('crs', 'planar')} or {option('crs', 'lonlat')}."
        ) from None
    try:
        system = pyproj.CRS.from_epsg(code)
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"There is no EPSG code {code}; check it, or set {option('crs', 'planar')}."
        ) from None
    return Reference(lonlat=in_degrees(system), epsg=code if on_earth(system) else None)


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
