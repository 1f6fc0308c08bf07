"""Raster layers as predictors, read at each row's coordinates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from foldwise.core.arrays import Floats
from foldwise.core.derived.derivation import Derivation, RoleValues
from foldwise.core.errors import InputError, listing


@dataclass(frozen=True)
class RasterLayers(Derivation):
    """The layers' values under each row. They are derived as a table is read, since a gap may drop a row.

    A study keeps only their names: the files may have moved, and a map may be for another climate.
    """

    stored_name: ClassVar[str] = "rasters"
    role: ClassVar[str] = "coords"

    names: tuple[str, ...]
    # Gives a (layers, rows) array. Like any field that isn't compared, it is not stored.
    read: Callable[[RoleValues], Floats] | None = field(default=None, compare=False, repr=False)

    def makes(self, name: str) -> bool:
        return name in self.names

    def columns(self, rows: RoleValues, names: Sequence[str]) -> list[Floats]:
        if self.read is None:
            raise InputError(f"The layers {listing(names)} are not at hand; give their rasters.")
        values = dict(zip(self.names, self.read(rows), strict=True))
        return [values[name] for name in names]
