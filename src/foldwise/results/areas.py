"""The types of what `areas` returns. Every value is strict JSON."""

from typing import Literal, TypeAlias, TypedDict

# A row of the table. Its keys depend on the target, and on whether two maps are compared.
AreaLine: TypeAlias = dict[str, str | int | float | bool | None]
AreaUnit: TypeAlias = Literal["km2", "ha", "m2"]


class AreasDict(TypedDict):
    target: str
    map: str
    change: str | None  # the other map
    of_classes: bool
    level: float
    per: AreaUnit  # the area that a number is an amount per, for its total
    lines: list[AreaLine]
    notes: list[str]
