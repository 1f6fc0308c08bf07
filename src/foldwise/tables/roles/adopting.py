"""The roles that a table gives its own columns. Once adopted, they are just as if they had been declared."""

from dataclasses import replace

import numpy as np

from foldwise.core.notes import Note
from foldwise.tables.coordinates import beyond_degrees, declared, lonlat_columns
from foldwise.tables.names import distinct
from foldwise.tables.roles.declared import Roles
from foldwise.tables.table import Table


def adopt_roles(table: Table, roles: Roles, adopt_coords: bool | None) -> tuple[Table, Roles, list[Note]]:
    """The table, its resolved roles and notes on them. `adopt_coords` is as for a Dataset."""
    notes: list[Note] = []
    geometry = table.geometry
    if geometry is not None and roles.coords is None and adopt_coords is not False:
        table, roles, notes = _from_geometry(table, roles)
    roles = roles.resolved(table)
    if roles.coords is None and adopt_coords:
        roles, notes = _by_name(table, roles)
    if (
        geometry
        and roles.coords
        and roles.crs is None
        and roles.coords == geometry.copies_in(table.frame, geometry.system)
    ):
        roles = replace(roles, crs=geometry.reference)
    if roles.features is None:
        if index := [name for name in table.index if name in roles.predictors(table.names)]:
            notes.append(Note("index-left-out", names=index))
        roles = replace(roles, drop=(*roles.drop, *index, *([geometry.name] if geometry else [])))
    return table, roles, notes


def _from_geometry(table: Table, roles: Roles) -> tuple[Table, Roles, list[Note]]:
    geometry = table.geometry
    assert geometry is not None
    crs = roles.crs or geometry.reference
    system = None if crs is None else declared(crs).crs
    names = geometry.copies_in(table.frame, system)
    if names is None:
        roles = replace(roles, drop=(*roles.drop, *(geometry.copies_in(table.frame) or ())))
        names = tuple(distinct([f"{geometry.name}_{axis}" for axis in "xy"], taken=table.names))
        table = table.with_coordinates(names, system)
    note = Note("geometry-adopted", geometry=geometry.name, all_points=geometry.all_points, names=names)
    return table, replace(roles, coords=names, crs=crs), [note]


def _by_name(table: Table, roles: Roles) -> tuple[Roles, list[Note]]:
    pair = lonlat_columns([name for name in table.names if name != roles.target])
    if pair is None:
        return roles, []
    columns = [table.column(name) for name in pair]
    # Rows without coordinates get dropped, and nobody asked to lose many.
    if any(
        column.kind != "number" or column.problem or column.absent.mean() > 0.05 for column in columns
    ) or (
        roles.crs is None
        and beyond_degrees(np.column_stack([column.values for column in columns])) is not None
    ):
        return roles, [Note("coords-not-adopted", x=pair[0], y=pair[1])]
    return replace(roles, coords=pair), [Note("coords-adopted", x=pair[0], y=pair[1])]
