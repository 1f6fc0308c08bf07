"""From a table and its roles to Data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core import limits
from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.framing import Framing
from foldwise.core.notes import Note
from foldwise.tables.array_table import ArrayTable
from foldwise.tables.cells.column import HEMISPHERES, Axis, Column, ColumnFormat, Kind, whole
from foldwise.tables.coordinates import Reference, find_reference
from foldwise.tables.options import option
from foldwise.tables.roles.declared import ROLE_NOUNS, Roles
from foldwise.tables.roles.target import CodedTarget, read_target
from foldwise.tables.table import Table, TableColumns

_EXPECTED: dict[str, Kind | Axis] = {
    "time": "date",
    "x": "x",
    "y": "y",
    "weights": "number",
    "effort": "number",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class UsableRows:
    """The rows of a table that have a value for every role, and how they were read."""

    table: Table | ArrayTable
    kept: Ints  # where they are in the table
    data: Data
    predictors: Mapping[str, ColumnFormat]
    by_role: Mapping[str, Column]
    reference: Reference
    ids: NDArray[Any] | None
    notes: tuple[Note, ...]


def usable_rows(
    table: Table | ArrayTable,
    roles: Roles,
    role_columns: Mapping[str, str],
    *,
    adopted: Collection[Note] = (),
    reference: Reference | None = None,
    without: Collection[str] = (),
) -> UsableRows:
    """Read the rows that have a value for every role.

    `adopted` are notes on the coordinates, and `reference` says what those are, if that is settled.

    The columns in `without` get their notes, but are no predictors.
    """
    task, by_role = _read_roles(table, roles, role_columns)
    understood = [note for column in by_role.values() for note in column.notes]
    kept, notes = _complete_rows(
        by_role, table.usable() if isinstance(table, Table) else np.ones(len(table), bool)
    )
    some = None if len(kept) == len(table) else kept
    by_role = {role: column.take(some) for role, column in by_role.items()}
    row_numbers = table.row_numbers[kept]
    columns: Mapping[str, NDArray[Any]]
    if isinstance(table, Table):
        X, formats, on_cells, on_dates = _predictors(table, roles, some, without)
        if some is not None or table.positions is not None:
            X = np.ascontiguousarray(X)  # folds take rows
        columns = TableColumns(table, some)
        framing = table.framing
        notes = [*table.notes, *_merged([*understood, *on_cells]), *adopted, *notes]
    else:
        X = table.X if some is None and table.positions is None else table.X[row_numbers]
        formats = [ColumnFormat(name=name, kind="number") for name in table.features]
        others = table.others
        columns = {name: table.column(name).take(some).plain() for name in others}
        framing = Framing("array")
        on_dates = []
    target = CodedTarget(np.zeros(len(X)))
    if "target" in by_role:
        if "effort" in by_role:
            task = _task_of_rates(by_role["target"], task)
        target = read_target(by_role["target"], task, roles.positive)
        if roles.kind is not None:
            roles.kind.check_classes(target.classes, by_role["target"].name)
    coords = None
    if "x" in by_role:
        coords = np.column_stack([by_role["x"].values, by_role["y"].values])
        names = by_role["x"].name, by_role["y"].name
        reference = reference or find_reference(coords, names, roles.crs, row_numbers)
    elif roles.crs is not None:
        raise InputError(
            f"{option('crs')} describes coordinates; name their columns with {option('coords')}."
        )
    reference = reference or Reference()
    data = Data(
        X=X,
        y=target.y,
        features=tuple(predictor.name for predictor in formats),
        target=roles.target or "y",
        levels={predictor.name: predictor.levels for predictor in formats if predictor.kind == "text"},
        classes=target.classes,
        positive=target.positive,
        declared_kind=roles.kind if target.classes else None,
        weights=_weights(by_role["weights"], row_numbers) if "weights" in by_role else None,
        groups=np.unique(by_role["groups"].values, return_inverse=True)[1] if "groups" in by_role else None,
        time=by_role["time"].values if "time" in by_role else None,
        coords=coords,
        coord_names=tuple(roles.coords or ()),
        lonlat=reference.lonlat,
        crs=reference.crs,
        columns=columns,
        efforts=_efforts(by_role["effort"], row_numbers) if "effort" in by_role else {},
        question=roles.question,
        framing=framing,
    )
    notes += [
        *target.notes,
        *([reference.note] if reference.note else []),
        *on_dates,
    ]
    return UsableRows(
        table=table,
        kept=kept,
        data=data,
        predictors={predictor.name: predictor for predictor in formats},
        by_role=by_role,
        reference=reference,
        ids=_ids(by_role["id"], row_numbers) if "id" in by_role else None,
        notes=tuple(notes),
    )


def _read_roles(
    table: Table | ArrayTable, roles: Roles, names: Mapping[str, str]
) -> tuple[str | None, dict[str, Column]]:
    """The task, if anything declares it, and each role's column."""
    task = roles.task
    expected: dict[str, Kind | Axis] = (
        {**_EXPECTED, "target": "number"} if task == "regression" else _EXPECTED
    )
    columns = {role: table.column(name, expect=expected.get(role)) for role, name in names.items()}
    if not isinstance(table, Table):
        return task, columns
    # Any text will do for a label, and ids that differ at all are different.
    labelled = {"groups", *(["target"] if task == "classification" else [])}
    for role in labelled & columns.keys():
        if columns[role].problem and (role == "groups" or columns[role].kind == "text"):
            columns[role] = table.column(names[role], expect="text")
    if "id" in columns and (columns["id"].problem or columns["id"].notes):
        exact = replace(table, options=replace(table.options, keep_case=True))
        columns["id"] = exact.column(names["id"], expect="text")
    if "target" in columns and task != "regression":
        target = columns["target"]
        declared = table.is_categorical(names["target"])
        # One 050 among amounts makes labels of them all, but far too many to be classes.
        if declared or (task is None and len(target.levels) > limits.CLASSES.most):
            numbers = table.column(target.name, expect="number")
            if not numbers.problem and (not declared or numbers.as_text().levels == target.levels):
                columns["target"] = numbers  # 0 and 1, not "0" and "1"
            task = "classification" if declared else task
    return task, columns


def _complete_rows(by_role: Mapping[str, Column], usable: Bools) -> tuple[Ints, list[Note]]:
    notes = []
    for role, column in by_role.items():
        absent = column.checked().absent & usable
        if role != "id" and absent.any():
            usable &= ~absent
            if not usable.any():
                raise InputError(
                    f"No usable row has {ROLE_NOUNS[role]} in {column.name!r}; "
                    "choose a column that has values."
                )
            notes.append(Note("dropped-without-role", count=int(absent.sum()), role=role, name=column.name))
        if role in _EXPECTED and (column.kind == "text" or (role != "time" and column.kind == "date")):
            raise InputError(f"Column {column.name!r} holds no numbers; choose another for that role.")
    return np.flatnonzero(usable), notes


def _predictors(
    table: Table, roles: Roles, kept: Ints | None, without: Collection[str]
) -> tuple[Floats, list[ColumnFormat], list[Note], list[Note]]:
    """`X` for the kept rows, its columns' formats, the notes on their cells, and a note on dates."""
    names = roles.predictors(table.names)
    named = roles.features is not None
    X = np.empty((len(table if kept is None else kept), len(names)), order="F")
    formats: list[ColumnFormat] = []
    understood: list[Note] = []
    dates = []
    axes = dict(zip(roles.coords or (), HEMISPHERES, strict=False))
    for name in names:
        column = table.column(name, expect=axes.get(name))
        if name == roles.time and (time := table.column(name, expect="date")).kind == "date":
            column = time  # one column has one reading
        if column.kind == "date":
            dates.append(name)
        # Without a target nothing will be fitted, so nothing needs to be clear.
        if named or not (column.kind == "date" or (roles.target is None and column.problem)):
            understood += column.checked().notes
            if name not in without:
                X[:, len(formats)] = column.take(kept).numbers()
                formats.append(column.format)
    notes = []
    if dates and named:
        notes.append(Note("dates-as-days", names=dates))
    elif dates:
        notes.append(Note("dates-unused", names=dates, has_time=bool(roles.time)))
    return X[:, : len(formats)], formats, understood, notes


def _merged(notes: list[Note]) -> list[Note]:
    """The notes, with those that say the same of several columns merged into one."""
    columns: dict[Note, list[str]] = {}
    for note in notes:
        if note.code == "in-columns":
            columns.setdefault(note.arguments["statement"], []).extend(note.arguments["names"])
        else:
            columns[note] = []
    return [
        Note("in-columns", statement=note, names=list(dict.fromkeys(names))) if names else note
        for note, names in columns.items()
    ]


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


def _task_of_rates(target: Column, task: str | None) -> str:
    """The task of a target that has an effort: regression, or else an error.

    A few small counts might pass for classes, but not with an effort. Just two values may still be either.
    """
    is_amount = target.kind == "number" and (len(np.unique(target.values)) > 2 or not whole(target.values))
    if task == "regression" or (task is None and is_amount):
        return "regression"
    raise InputError(
        f"An effort is for counts or amounts, and {target.name!r} holds classes; leave out "
        f"{option('effort')}, which makes its column a predictor"
        + ("." if target.kind == "text" else f", or for counts set {option('task', 'regression')}.")
    )


def _efforts(column: Column, row_numbers: Ints) -> dict[str, Floats]:
    values = column.numbers()
    if (values <= 0).any():
        at = int(np.argmax(values <= 0))
        raise InputError(
            f"The effort in {column.name!r} is {values[at]:g} in row {row_numbers[at]}, and must be above 0; "
            "give the effort itself, not its log, and leave it blank where nothing was sampled."
        )
    return {column.name: values}


def _ids(column: Column, row_numbers: Ints) -> NDArray[Any]:
    column = column.as_text()
    if column.absent.any():
        row = row_numbers[np.argmax(column.absent)]
        raise InputError(
            f"Row {row} has no id in {column.name!r}; give every row one, or leave out {option('id')}."
        )
    ids = column.plain()
    codes = column.values.astype(np.intp)
    repeated = np.bincount(codes)[codes] > 1
    if repeated.any():
        first, second = np.flatnonzero(codes == codes[np.argmax(repeated)])[:2]
        raise InputError(
            f"Rows {row_numbers[first]} and {row_numbers[second]} share the id {ids[first]!r} in "
            f"{column.name!r}; make the ids unique or, if the rows belong together, use "
            f"{option('groups', column.name)} in place of the id."
        )
    return ids
