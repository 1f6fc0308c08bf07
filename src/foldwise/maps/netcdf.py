"""A NetCDF file's variables, and the steps of their time or depth axes, by the CF conventions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from foldwise.core.errors import InputError, listing
from foldwise.maps.gdal import open_raster

EVERY_STEP = "all"
_SINCE = re.compile(r"(day|hour|minute|second)s? since (\d+)-(\d+)-(\d+)(?:[ T](\d+):(\d+))?")
_EAST = re.compile(r"degrees?_?(east|E)")
_NORTH = re.compile(r"degrees?_?(north|N)")
_GREGORIAN = ("standard", "gregorian", "proleptic_gregorian")


def variables(raster: Any) -> dict[str, str]:
    """GDAL's address for each variable of an open file, by the variable's name."""
    if raster.count:
        return {raster.tags(1).get("NETCDF_VARNAME", ""): raster.name}
    addresses = [value for key, value in raster.tags(ns="SUBDATASETS").items() if key.endswith("_NAME")]
    return {address.rpartition(":")[2].strip('"').rpartition("/")[2]: address for address in addresses}


def on_longitude_and_latitude(raster: Any) -> bool:
    """Whether the axes are in degrees, for which CF needs no grid mapping and GDAL then gives no system."""
    units = [value for key, value in raster.tags().items() if key.endswith("#units")]
    degrees = all(any(axis.fullmatch(unit) for unit in units) for axis in (_EAST, _NORTH))
    return degrees and max(map(abs, raster.bounds)) < 720


def missing_values(raster: Any, band: int) -> tuple[float, ...]:
    """A variable's `missing_value`, which GDAL passes over if there is a `_FillValue` too."""
    if raster.driver == "netCDF":
        with suppress(KeyError, ValueError):
            return tuple(map(float, raster.tags(band)["missing_value"].strip("{}").split(",")))
    return ()


def check_axis_order(raster: Any, path: Path) -> None:
    """Refuse a variable that is stored as (x, y), since GDAL takes the last axis for x whatever it is."""
    for name in _northward(raster.tags()):
        if _runs_across(raster, f'NETCDF:"{path.absolute()}":{name}'):
            raise InputError(
                f"{path.name!r} has {name!r} as its last axis, so a GIS reads it on its side; save it with "
                "y before x, as NCO's ncpdq or xarray's transpose does."
            )


def _runs_across(raster: Any, address: str) -> bool:
    """Whether the variable at this address is the axis of the raster's columns, and not that of its rows."""
    with suppress(InputError), open_raster(address) as axis:
        if axis.shape == (1, raster.width):
            steps = axis.read(1)
            middle = (steps.min() + steps.max()) / 2
            west, south, east, north = raster.bounds
            is_x = abs(middle - (west + east) / 2) + raster.res[0] / 2 < abs(middle - (south + north) / 2)
            return raster.height != raster.width or bool(is_x)
    return False


def _northward(tags: Mapping[str, str]) -> set[str]:
    """The variables that say they are latitude or y."""
    marks = {
        "#axis": re.compile("Y"),
        "#standard_name": re.compile("projection_y_coordinate"),
        "#units": _NORTH,
    }
    return {
        key.removesuffix(attribute)
        for key, value in tags.items()
        for attribute, mark in marks.items()
        if key.endswith(attribute) and mark.fullmatch(value)
    }


def axes(raster: Any) -> dict[str, list[str]]:
    """For each axis besides x and y, each band's step on it: a date if it can be told, or else a number."""
    tags = raster.tags()
    steps = {}
    for axis in filter(None, tags.get("NETCDF_DIM_EXTRA", "").strip("{}").split(",")):
        values = [raster.tags(band).get(f"NETCDF_DIM_{axis}", str(band)) for band in raster.indexes]
        steps[axis] = _dates(values, tags.get(f"{axis}#units", ""), tags.get(f"{axis}#calendar")) or values
    return steps


def chosen_bands(raster: Any, path: Path, chosen: Mapping[str, str]) -> list[int]:
    """The bands at the steps that are `chosen` by axis. An axis with several steps needs a choice."""
    bands = list(raster.indexes)
    for axis, steps in axes(raster).items():
        distinct = list(dict.fromkeys(steps))
        wanted = chosen.get(axis)
        if wanted == EVERY_STEP or (wanted is None and len(distinct) == 1):
            continue
        matches = [step for step in distinct if step == wanted] or [
            step for step in distinct if step.startswith((f"{wanted}-", f"{wanted}T"))
        ]
        if len(matches) != 1:
            given = ":".join(
                [str(path), *(f"{name}={step}" for name, step in chosen.items() if name != axis)]
            )
            unmatched = "" if wanted is None else f", and {wanted!r} is not just one of them"
            raise InputError(
                f"{path.name!r} has {len(distinct):,} steps on its axis {axis!r} ({listing(distinct)})"
                f"{unmatched}. Say which to read, as in {f'{given}:{axis}={distinct[0]}'!r}, or make each a "
                f"predictor with {f'{given}:{axis}={EVERY_STEP}'!r}."
            )
        bands = [band for band in bands if steps[band - 1] == matches[0]]
    return bands


def _dates(values: list[str], units: str, calendar: str | None) -> list[str] | None:
    calendar = (calendar or _GREGORIAN[0]).lower()
    if not (since := _SINCE.match(units)) or calendar not in _GREGORIAN:
        return None
    if int(since[2]) < 1583 and calendar != "proleptic_gregorian":  # it starts in the Julian calendar
        return None
    with suppress(ValueError, OverflowError):
        year, month, day, hour, minute = (int(part or 0) for part in since.groups()[1:])
        start = datetime(year, month, day, hour, minute)
        times = [start + timedelta(**{f"{since[1]}s": float(value)}) for value in values]
        for form in ("%Y-%m-%d", "%Y-%m-%dT%H%M"):
            if len(set(labels := [f"{time:{form}}" for time in times])) == len(set(values)):
                return labels
    return None
