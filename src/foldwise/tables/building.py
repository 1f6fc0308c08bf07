"""From a table and its roles to Data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Floats, Ints
from foldwise.data import Data
from foldwise.errors import InputError, counted, listing
from foldwise.tables.column import Column, Kind
from foldwise.tables.coordinates import Reference, beyond_degrees, find_reference, lonlat_columns
from foldwise.tables.options import option
from foldwise.tables.roles import Roles
from foldwise.tables.table import Table, TableColumns
from foldwise.tables.target import Target, read_target

_WHAT = {"x": "a coordinate", "y": "a coordinate", "groups": "a group", "weights": "a weight"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Built:
    data: Data
    roles: Roles
    rows_read: int
    kept: Ints
    ids: NDArray[Any] | None
    group_labels: NDArray[Any] | None
    notes: tuple[str, ...]


def from_table(table: Table, roles: Roles) -> Built:
    roles, adopted = _adopt(table, roles.resolved(table))
    roles, parts = _role_columns(table, roles)
    X, predictors, left_out = _predictors(table, roles)
    built = from_columns(X, [column.name for column in predictors], parts, roles, table.row_numbers)
    data = replace(
        built.data,
        levels={column.name: column.levels for column in predictors if column.kind == "text"},
        framing=table.framing,
        columns=TableColumns(table, None if len(built.kept) == len(table) else built.kept),
    )
    understood = _merged([note for column in (*parts.values(), *predictors) for note in column.notes])
    return replace(built, data=data, notes=(*table.notes, *understood, *adopted, *built.notes, *left_out))


def _role_columns(table: Table, roles: Roles) -> tuple[Roles, dict[str, Column]]:
    x, y = roles.coords or (None, None)
    wanted: dict[str, tuple[str | None, Kind | None]] = {
        "target": (roles.target, "number" if roles.task == "regression" else None),
        "groups": (roles.groups, None),
        "time": (roles.time, "date"),
        "x": (x, "number"),
        "y": (y, "number"),
        "weights": (roles.weights, "number"),
        "id": (roles.id, None),
    }
    parts = {
        role: table.column(name, expect=kind) for role, (name, kind) in wanted.items() if name is not None
    }
    # Any text will do for a label, and ids that differ at all are different.
    labelled = {"groups", *(["target"] if roles.task == "classification" else [])}
    for role in labelled & parts.keys():
        if parts[role].problem and (role == "groups" or parts[role].kind == "text"):
            parts[role] = table.column(parts[role].name, expect="text")
    if roles.id is not None and (parts["id"].problem or parts["id"].notes):
        exact = replace(table, options=replace(table.options, keep_case=True))
        parts["id"] = exact.column(roles.id, expect="text")
    if roles.target is not None and roles.task != "regression" and table.is_categorical(roles.target):
        numbers = table.column(roles.target, expect="number")
        if not numbers.problem and numbers.as_text().levels == parts["target"].levels:
            parts["target"], roles = (
                numbers,
                replace(roles, task="classification"),
            )  # 0 and 1, not "0" and "1"
    return roles, parts


def from_columns(
    X: Floats, features: list[str], parts: Mapping[str, Column], roles: Roles, row_numbers: Ints
) -> Built:
    """Keep the rows that have a value for every role, and code the roles."""
    usable, notes = np.ones(len(X), dtype=bool), []
    for role, column in parts.items():
        absent = column.checked().absent & usable
        if role != "id" and absent.any():
            usable &= ~absent
            what = _WHAT.get(role, f"a {role}")
            if not usable.any():
                raise InputError(
                    f"No usable row has {what} in {column.name!r}; choose a column that has values."
                )
            notes.append(f"Dropped {counted(int(absent.sum()), 'row')} without {what} in {column.name!r}.")
    kept = np.flatnonzero(usable)
    if len(kept) < len(X):
        X, row_numbers = X[kept], row_numbers[kept]
        parts = {role: column.take(kept) for role, column in parts.items()}
    for role in parts.keys() & {"x", "y", "weights", "time"}:
        if parts[role].kind == "text" or (role != "time" and parts[role].kind == "date"):
            raise InputError(f"Column {parts[role].name!r} holds no numbers; choose another for that role.")
    target = Target(np.zeros(len(X)))
    if "target" in parts:
        target = read_target(parts["target"], roles.task, roles.positive)
    coords, reference = None, Reference()
    if "x" in parts:
        coords = np.column_stack([parts["x"].values, parts["y"].values])
        reference = find_reference(coords, (parts["x"].name, parts["y"].name), roles.crs, row_numbers)
    elif roles.crs is not None:
        raise InputError(
            f"{option('crs')} describes coordinates; name their columns with {option('coords')}."
        )
    data = Data(
        X=X,
        y=target.y,
        features=tuple(features),
        target=roles.target or "y",
        classes=target.classes,
        positive=target.positive,
        weights=_weights(parts["weights"], row_numbers) if "weights" in parts else None,
        groups=np.unique(parts["groups"].values, return_inverse=True)[1] if "groups" in parts else None,
        time=parts["time"].values if "time" in parts else None,
        coords=coords,
        coord_names=tuple(roles.coords or ()),
        lonlat=reference.lonlat,
        epsg=reference.epsg,
    )
    notes += [*target.notes, *([reference.note] if reference.note and not roles.adopt_coords else [])]
    ids = _ids(parts["id"], row_numbers) if "id" in parts else None
    labels = parts["groups"].as_text().plain() if "groups" in parts else None
    return Built(
        group_labels=labels,
        data=data,
        roles=roles,
        rows_read=len(usable),
        kept=kept,
        ids=ids,
        notes=tuple(notes),
    )


def _adopt(table: Table, roles: Roles) -> tuple[Roles, list[str]]:
    """Take columns that are plainly longitude and latitude as the coordinates, if that was asked for."""
    if not roles.adopt_coords:
        return roles, []
    unadopted = replace(roles, adopt_coords=False)
    pair = lonlat_columns([name for name in table.names if name != roles.target])
    if pair is None or roles.coords is not None:
        return unadopted, []
    both = f"{pair[0]!r} and {pair[1]!r}"
    columns = [table.column(name) for name in pair]
    # Rows without coordinates get dropped, and nobody asked to lose many.
    if any(each.kind != "number" or each.problem or each.absent.mean() > 0.05 for each in columns) or (
        roles.crs is None and beyond_degrees(np.column_stack([each.values for each in columns])) is not None
    ):
        note = f"{both} have gaps or aren't degrees, so only {option('coords')} makes them coordinates."
        return unadopted, [note]
    note = f"{both} also serve as coordinates; adopt_coords=False (--no-coords) turns that off."
    return replace(roles, coords=pair), [note]


def _predictors(table: Table, roles: Roles) -> tuple[Floats, list[Column], list[str]]:
    names, named = roles.predictors(table.names), roles.features is not None
    X = np.empty((len(table), len(names)), order="F")
    columns: list[Column] = []
    dates = []
    for name in names:
        column = table.column(name)
        if column.kind == "date":
            dates.append(name)
        # Without a target nothing will be fitted, so nothing needs to be clear.
        if named or not (column.kind == "date" or (roles.target is None and column.problem)):
            X[:, len(columns)] = column.checked().numbers()
            columns.append(replace(column, values=X[:, len(columns)]))
    notes = []
    if dates and named:
        notes.append(f"Dates count as days since 1970 in the predictors ({listing(dates)}).")
    elif dates:
        advice = "" if roles.time else f"; to validate on later dates, set {option('time', dates[0])}"
        notes.append(f"Dates are not used as predictors ({listing(dates)}){advice}.")
    return X[:, : len(columns)], columns, notes


def _merged(notes: list[str]) -> list[str]:
    """Say once what holds for several columns."""
    columns: dict[str, list[str]] = {}
    for note in dict.fromkeys(notes):
        statement, joint, column = note.rpartition(" in ")
        if column.endswith("'.") and column.startswith("'"):
            columns.setdefault(statement + joint, []).append(column[:-1])
        else:
            columns[note[:-1]] = []
    return [f"{statement}{', '.join(names)}." for statement, names in columns.items()]


def _weights(column: Column, row_numbers: Ints) -> Floats:
    if (column.values < 0).any():
        at = int(np.argmax(column.values < 0))
        raise InputError(
            f"The weight in {column.name!r} is {column.values[at]:g} in row {row_numbers[at]}; "
            "weights must be 0 or more."
        )
    if not column.values.any():
        raise InputError(f"Every weight in {column.name!r} is 0; some must be above 0.")
    return column.values


def _ids(column: Column, row_numbers: Ints) -> NDArray[Any]:
    column = column.as_text()
    if column.absent.any():
        row = row_numbers[np.argmax(column.absent)]
        raise InputError(
            f"Row {row} has no id in {column.name!r}; give every row one, or leave out {option('id')}."
        )
    ids, codes = column.plain(), column.values.astype(np.intp)
    repeated = np.bincount(codes)[codes] > 1
    if repeated.any():
        first, second = np.flatnonzero(codes == codes[np.argmax(repeated)])[:2]
        raise InputError(
            f"Rows {row_numbers[first]} and {row_numbers[second]} share the id {ids[first]!r} in "
            f"{column.name!r}; make the ids unique or, if the rows belong together, use "
            f"{option('groups', column.name)}."
        )
    return ids
