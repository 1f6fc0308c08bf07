"""The roles that a table gives its own columns. Once adopted, they are just as if they had been declared."""

from dataclasses import replace

import numpy as np

from foldwise.core.errors import listing
from foldwise.tables.coordinates import beyond_degrees, declared, lonlat_columns
from foldwise.tables.names import distinct
from foldwise.tables.options import option
from foldwise.tables.roles.declared import Roles
from foldwise.tables.table import Table

_TURN_OFF = "adopt_coords=False (--no-coords) turns that off"


def adopt_roles(table: Table, roles: Roles, adopt_coords: bool | None) -> tuple[Table, Roles, list[str]]:
    """The table, its resolved roles and notes on them. `adopt_coords` is as for a Dataset."""
    notes: list[str] = []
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
        and roles.coords == geometry.copies_in(table.frame, geometry.code)
    ):
        roles = replace(roles, crs=geometry.reference)
    if roles.features is None:
        if index := [name for name in table.index if name in roles.predictors(table.names)]:
            notes.append(f"Left out of the predictors as the frame's index: {listing(index)}.")
        roles = replace(roles, drop=(*roles.drop, *index, *([geometry.name] if geometry else [])))
    return table, roles, notes


def _from_geometry(table: Table, roles: Roles) -> tuple[Table, Roles, list[str]]:
    geometry = table.geometry
    assert geometry is not None
    crs = roles.crs or geometry.reference
    code = None if crs is None else declared(crs).epsg
    names = geometry.copies_in(table.frame, code)
    if names is None:
        roles = replace(roles, drop=(*roles.drop, *(geometry.copies_in(table.frame) or ())))
        names = tuple(distinct([f"{geometry.name}_{axis}" for axis in "xy"], taken=table.names))
        table = table.with_coordinates(names, code)
    shapes = "points" if geometry.all_points else "centres of the shapes"
    note = f"The {shapes} in {geometry.name!r} are the coordinates, as {listing(names)}; {_TURN_OFF}."
    return table, replace(roles, coords=names, crs=crs), [note]


def _by_name(table: Table, roles: Roles) -> tuple[Roles, list[str]]:
    pair = lonlat_columns([name for name in table.names if name != roles.target])
    if pair is None:
        return roles, []
    both = f"{pair[0]!r} and {pair[1]!r}"
    columns = [table.column(name) for name in pair]
    # Rows without coordinates get dropped, and nobody asked to lose many.
    if any(each.kind != "number" or each.problem or each.absent.mean() > 0.05 for each in columns) or (
        roles.crs is None and beyond_degrees(np.column_stack([each.values for each in columns])) is not None
    ):
        return roles, [
            f"{both} have gaps or aren't degrees, so only {option('coords')} makes them coordinates."
        ]
    note = (
        f"{both} are taken as coordinates, and predict only if {option('features')} names them; {_TURN_OFF}."
    )
    return replace(roles, coords=pair), [note]
