"""A column read as a coordinate. A sign that its cells lack comes from elsewhere, or is asked for."""

import re
from dataclasses import replace
from typing import Protocol

import numpy as np
import polars as pl

from foldwise.core.arrays import Floats
from foldwise.core.notes import Note
from foldwise.tables.cells.angles import Angles, read_angles
from foldwise.tables.cells.column import (
    HEMISPHERES,
    Axis,
    Column,
    ColumnFormat,
    Kind,
    describe_cell,
    recode,
    whole,
)
from foldwise.tables.cells.distinct import Cells
from foldwise.tables.cells.missing import without_codes
from foldwise.tables.coordinates import POINTS
from foldwise.tables.coordinates import axis as named_axis
from foldwise.tables.names import words
from foldwise.tables.options import option

_NAMES_A_HEMISPHERE = re.compile(
    r"\bhem(i\w*|\d)?\b|\b(n ?s|e ?w|w ?e|lat|lon|long|lng|latitude|longitude)\b"
)
_PLAIN_HEADING = re.compile(r"([(\[°º]|deg(rees?)?)[ _.]*([sw]|south|west)\b", re.I)  # lat_s may be a start


class Sheet(Protocol):
    """What a coordinate needs of the Table that holds it."""

    @property
    def frame(self) -> pl.DataFrame: ...
    @property
    def signed(self) -> tuple[str, ...]: ...
    def cells(self, name: str) -> Cells: ...
    def column(self, name: str, *, expect: Kind | None = None) -> Column: ...
    def read(self, name: str, known: ColumnFormat) -> Column: ...
    def whole(self) -> "Sheet": ...


def read_coordinate(table: Sheet, name: str, axis: Axis, known: ColumnFormat | None = None) -> Column:
    """The column as numbers, or with a problem. `known` is its format in the training rows, if any."""
    angles = _as_written(table, name, axis, known)
    if name in table.signed:
        return replace(angles.column, axis=axis)
    column = _with_signs(table, angles, axis, known)
    return replace(column, problem=column.problem or _without_minutes(table, column))


def _as_written(table: Sheet, name: str, axis: Axis, known: ColumnFormat | None) -> Angles:
    cells = table.cells(name)
    if angles := read_angles(cells, axis):
        column = without_codes(angles.column, cells.options, cells.decimal, cells.row_numbers)
        return replace(angles, column=column)
    column = table.read(name, replace(known, axis=None)) if known else table.column(name, expect="number")
    if column.kind != "number" and not column.problem and not column.absent.all():
        at = int(np.argmin(column.absent))
        problem = (
            f"{_describe(cells, at)}, which is no coordinate; give numbers, or degrees such as 65°36'14\"W."
        )
        column = replace(column, problem=problem)
    none = np.zeros(len(column.values), dtype=bool)
    return Angles(column, lettered=none, needs_sign=none)


def _describe(cells: Cells, at: int) -> str:
    return describe_cell(cells.name, cells.row_numbers[at], cells.series[at])


def _has_minus(table: Sheet, name: str, axis: Axis, known: ColumnFormat | None) -> bool:
    """Whether any row of the file has a minus sign here, so that a bare number is positive."""
    angles = _as_written(table.whole(), name, axis, known)
    return bool(((angles.column.values < 0) & ~angles.lettered).any())


def _with_signs(table: Sheet, angles: Angles, axis: Axis, known: ColumnFormat | None) -> Column:
    column = replace(angles.column, axis=axis)
    if column.problem or column.kind != "number":
        return column
    bare = ~angles.lettered & (column.values > 0)
    if not bare.any() or (column.values > (360 if axis == "x" else 90)).any():
        return column
    positive, negative = HEMISPHERES[axis]
    cells = table.cells(column.name)
    heading = f"{column.name} ({cells.unit or ''})"
    is_plain = bool(_PLAIN_HEADING.search(heading))
    names_degrees = is_plain or named_axis(column.name) in ("lon", "lat")  # w alone may be a width
    in_heading = {POINTS.get(word) for word in words(heading) if names_degrees}
    stated = next((letter for letter in cells.options.hemisphere or "" if letter in HEMISPHERES[axis]), None)
    if stated is None and negative in in_heading and is_plain:
        stated = negative
    elif stated is None and positive in in_heading:
        stated = positive
    source, letters, is_named = _hemisphere_column(table, column.name, axis)
    all_unsigned = stated == negative or (stated is None and negative in in_heading)
    all_unsigned |= bool((letters < 0).any()) or (known is not None and known.unsigned)
    all_unsigned |= bool((column.values[angles.lettered] < 0).any())  # a bare 65.7 beside 65.6 W
    needed = bare if all_unsigned else bare & angles.needs_sign
    if not needed.any():
        return column
    if _has_minus(table, column.name, axis, known):
        return replace(column, hemisphere=positive)
    stated = stated or (known.hemisphere if known else None)
    signs = np.full(len(bare), {positive: 1, negative: -1, None: np.nan}[stated])
    if is_named:
        signs = np.where(np.isnan(letters), signs, letters)
    if (unknown := needed & np.isnan(signs)).any():
        cell = _describe(cells, int(np.argmax(unknown)))
        choices = " or ".join(option("hemisphere", quarter) for quarter in ("NW", "SW", "NE", "SE"))
        rename = f", or name {source!r} 'hemisphere' if it holds them" if source and not is_named else ""
        problem = (
            f"{cell}, which doesn't say whether it is "
            f"{positive} or {negative}; write the letters in the cells{rename}, or settle it with {choices}."
        )
        return replace(column, problem=problem)
    statement = Note("signs-from-column", source=source) if is_named else Note("hemisphere", letter=stated)
    values = np.where(needed, column.values * signs, column.values)
    return replace(
        column,
        values=values,
        span=(float(np.nanmin(values)), float(np.nanmax(values))),
        hemisphere=stated,
        unsigned=bool((needed & ~angles.needs_sign).any()),
        notes=(*column.notes, Note("in-columns", statement=statement, names=[column.name])),
    )


def _hemisphere_column(table: Sheet, name: str, axis: Axis) -> tuple[str | None, Floats, bool]:
    """A column of this axis's letters, its signs, and whether its name says so or it only comes next."""
    sign_of: dict[str | None, float] = dict(zip(HEMISPHERES[axis], (1, -1), strict=True))
    texts = [other for other, dtype in table.frame.schema.items() if other != name and not dtype.is_numeric()]
    named = [other for other in texts if _NAMES_A_HEMISPHERE.search(" ".join(words(other)))]
    following = _following(table, name)
    for other in (*named, *(other for other in following if other in texts)):
        column = table.column(other, expect="text")
        signs = [sign_of.get(POINTS.get(level.lower().rstrip(".")), np.nan) for level in column.levels]
        if signs and np.isnan(signs).sum() <= (len(signs) / 2 if other in named else 0):
            return other, recode(column.values, [*signs, np.nan]), other in named
    return None, np.full(len(table.cells(name).row_numbers), np.nan), False


def _following(table: Sheet, name: str) -> list[str]:
    """The name of the column after this one, in a list that is empty for the last column."""
    at = table.frame.get_column_index(name)
    return table.frame.columns[at + 1 : at + 2]


def _without_minutes(table: Sheet, column: Column) -> str | None:
    """A message if the column has only whole degrees, and the next column their minutes."""
    for other in _following(table, column.name):
        parts = words(other)
        are_minutes = {"min", "mins", "minutes"} & {*parts} and parts[:1] == words(column.name)[:1]
        if are_minutes and column.kind == "number" and whole(column.values) and (column.values <= 360).any():
            return (
                f"Column {column.name!r} has whole degrees, and {other!r} their minutes; put each "
                "coordinate in one cell, as in 65 36.2 W."
            )
    return None
