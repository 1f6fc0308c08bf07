"""Time and coordinates as predictors: `with=time` and `with=coords`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.tables.coordinates import unbroken_from, wrapped


def _fraction(time: Any, unit: str) -> Floats:
    """How far through its year or day each moment is."""
    start = time.astype(f"datetime64[{unit}]")
    length = (start + np.timedelta64(1, unit)).astype(time.dtype) - start  # type: ignore[call-overload]
    return np.asarray((time - start) / length)


def _year(time: Any) -> Floats:
    return np.asarray(1970 + time.astype("datetime64[Y]").astype(np.float64) + _fraction(time, "Y"))


def _cycle(wave: np.ufunc, unit: str) -> Callable[[Any], Floats]:
    return lambda time: np.asarray(wave(2 * np.pi * _fraction(time, unit)))


_SEASON = {"season (sine)": _cycle(np.sin, "Y"), "season (cosine)": _cycle(np.cos, "Y")}
_TIME_OF_DAY = {"time of day (sine)": _cycle(np.sin, "D"), "time of day (cosine)": _cycle(np.cos, "D")}
_LONGITUDE = {-180: "coords (x, -180 to 180)", 0: "coords (x, 0 to 360)"}
_TERMS: dict[str, dict[str, Callable[[Any], Floats]]] = {
    "time": {"time (trend)": np.asarray, "time (years)": _year, **_SEASON, **_TIME_OF_DAY},
    "coords": {
        "coords (x)": lambda coords: coords[:, 0],
        _LONGITUDE[-180]: lambda coords: wrapped(coords[:, 0], -180),
        _LONGITUDE[0]: lambda coords: wrapped(coords[:, 0], 0),
        "coords (y)": lambda coords: coords[:, 1],
    },
}


def terms_for(value: Any, model: str, data: Data) -> tuple[str, ...]:
    """The terms that a value of `with` stands for. Dates have a season if they spread over the year."""
    roles = [] if value is None else str(value).lower().split("+")
    for role in roles:
        if role not in _TERMS:
            raise InputError(f"There is no with={value}; write time, coords, time+coords or none.")
        if getattr(data, role) is None:
            raise InputError(
                f"The model {model!r} predicts from {role}, and the table has no such column; "
                f"name it with {role}= (--{role})."
            )
    terms = []
    if "time" in roles and data.time is not None and data.time.dtype.kind != "M":
        terms.append("time (trend)")
    elif "time" in roles:
        terms.append("time (years)")
        if np.ptp(_year(data.time)) > 0.5 and _covers_cycle(data.time, "Y"):
            terms += _SEASON
        if _covers_cycle(data.time, "D"):
            terms += _TIME_OF_DAY
    if "coords" in roles and data.coords is not None:
        terms += [_LONGITUDE[unbroken_from(data.coords[:, 0])] if data.lonlat else "coords (x)", "coords (y)"]
    return tuple(terms)


def _covers_cycle(time: Any, unit: str) -> bool:
    """A wave that is fitted to a quarter of its cycle or less would be wild in the rest."""
    rising = np.unique(_fraction(time, unit))
    return bool(np.diff(rising, append=rising[0] + 1).max() < 0.75)


def roles_of(terms: Iterable[str]) -> frozenset[str]:
    return frozenset(role for term in terms for role in _TERMS if term in _TERMS[role])


def with_terms(data: Data, terms: tuple[str, ...]) -> Data:
    """The same rows, with the terms as further predictors."""
    if not terms:
        return data
    columns = [_TERMS[role][term](getattr(data, role)) for term in terms for role in roles_of([term])]
    return replace(data, X=np.column_stack([data.X, *columns]), features=(*data.features, *terms))
