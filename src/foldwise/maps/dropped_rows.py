"""The rows that rasters make useless: those off the grid, on gaps, or repeating a presence's cell."""

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.core.target_kinds import PRESENCES
from foldwise.maps.rasters import Rasters
from foldwise.tables import Roles, Table
from foldwise.tables.options import option
from foldwise.tables.roles.target import read_target


def unusable_rows(
    table: Table, roles: Roles, places: Data, cells: Ints, values: Floats, rasters: Rasters, *, drawing: bool
) -> tuple[Bools, list[Note]]:
    """The rows to leave out, and why. A map has only the cells with every layer, so only those are scored."""
    assert places.coords is not None
    located = np.isfinite(places.coords).all(axis=1)
    gaps = np.isnan(values)
    is_wanted = table.usable()
    empty = is_wanted & gaps.any(axis=0) & (cells >= 0)
    lacking = [name for name, gap in zip(rasters.names, gaps, strict=True) if gap[empty].any()]
    outside = is_wanted & located & (cells < 0)
    usable = is_wanted & (cells >= 0) & ~empty
    if not is_wanted.any():
        raise InputError("Every cell lies in shapes that disagree on its target; remove their overlaps.")
    if not usable.any() and not gaps.all():
        raise InputError(
            f"No row lies on a cell with every layer: {listing(lacking)} had no data under them. "
            "Fill the gaps, or leave out the rasters that have them."
        )
    if not usable.any():
        (west, south), (east, north) = np.fmin.reduce(places.coords), np.fmax.reduce(places.coords)
        raise InputError(
            f"No row lies on a cell with values: the rows span x {west:.7g} to {east:.7g} and y {south:.7g} "
            f"to {north:.7g}, and the rasters {rasters.grid}. Check {option('crs')}, and that x comes first."
        )
    dropped = ~is_wanted | outside | empty
    notes = []
    if outside.any():
        notes.append(Note("dropped-outside-rasters", count=int(outside.sum())))
    if empty.any() and gaps[:, empty].all():
        has_area = rasters.within is not None
        notes.append(Note("dropped-on-empty-cells", count=int(empty.sum()), has_area=has_area))
    elif empty.any():
        notes.append(Note("dropped-on-gaps", count=int(empty.sum()), layers=lacking))
    if roles.kind == PRESENCES and not drawing:
        usable &= _presences(table, roles)
    repeated = _repeats(table, roles, cells, usable)
    if not (count := int(repeated.sum())):
        return dropped, notes
    if roles.kind != PRESENCES:
        return dropped, [*notes, Note("kept-in-same-cell", count=count)]
    note = Note("dropped-in-same-cell", count=count, left=int(usable.sum()) - count)
    return dropped | repeated, [*notes, note]


def _repeats(table: Table, roles: Roles, cells: Ints, usable: Bools) -> Bools:
    """The usable rows that share a cell and a time with another that stands for them."""
    rows = np.flatnonzero(usable)
    # Sorting the table must not change whose id, group or weight is kept.
    if deciding := [name for name in (roles.weights, roles.groups, roles.id) if name]:
        rows = rows[np.lexsort([table.column(name, expect="text").values[rows] for name in deciding])]
    visits = np.column_stack([cells, time_codes(table, roles)])
    repeated = usable.copy()
    repeated[rows[np.unique(visits[rows], axis=0, return_index=True)[1]]] = False
    return repeated


def time_codes(table: Table, roles: Roles) -> Ints:
    """A whole number for each row, which depends on its time alone."""
    if roles.time is None:
        return np.zeros(len(table), dtype=np.int64)
    return np.nan_to_num(table.column(roles.time, expect="date").numbers(), nan=np.inf).view(np.int64)


def _presences(table: Table, roles: Roles) -> Bools:
    present = np.zeros(len(table), dtype=bool)
    if roles.target is not None:
        column = table.column(roles.target).checked()
        known = np.flatnonzero(~column.absent)
        target = read_target(column.take(known), "classification", roles.positive)
        present[known] = target.y == target.positive
    return present
