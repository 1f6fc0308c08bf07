"""Coordinates as predictors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from foldwise.core.arrays import Floats
from foldwise.core.derived.derivation import Derivation, RoleValues
from foldwise.core.longitudes import unbroken_from, wrapped

_X, _Y = "coords (x)", "coords (y)"
_LONGITUDE = {-180: "coords (x, -180 to 180)", 0: "coords (x, 0 to 360)"}  # by their western edge
_COLUMNS: dict[str, Callable[[Any], Floats]] = {
    _X: lambda coords: coords[:, 0],
    _LONGITUDE[-180]: lambda coords: wrapped(coords[:, 0], -180),
    _LONGITUDE[0]: lambda coords: wrapped(coords[:, 0], 0),
    _Y: lambda coords: coords[:, 1],
}


@dataclass(frozen=True)
class PlaceTerms(Derivation):
    stored_name: ClassVar[str] = "place"
    role: ClassVar[str] = "coords"

    def makes(self, name: str) -> bool:
        return name in _COLUMNS

    def columns(self, rows: RoleValues, names: Sequence[str]) -> list[Floats]:
        return [_COLUMNS[name](rows.coords) for name in names]

    def terms(self, training: RoleValues) -> tuple[str, ...]:
        """The two coordinates, with longitudes that don't break the training rows at the antimeridian."""
        assert training.coords is not None
        return (_LONGITUDE[unbroken_from(training.coords[:, 0])] if training.lonlat else _X, _Y)
