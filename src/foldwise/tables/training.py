"""Training rows as if no other rows existed: their own classes, categories and useful predictors."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core import limits
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data, Label
from foldwise.core.derived import GroupTerm
from foldwise.core.errors import InputError, counted, listing
from foldwise.core.notes import Note
from foldwise.tables.cells.column import Column, label_text, recode, whole
from foldwise.tables.names import ROW_NAMES, names_an_identifier, words
from foldwise.tables.options import option
from foldwise.tables.roles.declared import Roles
from foldwise.tables.roles.group_names import FEW_LABELS, are_labels, may_be_labels, names_a_group
from foldwise.tables.roles.target import check_positive, default_positive
from foldwise.tables.roles.usable_rows import UsableRows
from foldwise.tables.schema import Schema
from foldwise.tables.table import Table, TableColumns

_SERIAL_WORDS = {
    "index",
    "no",
    "nr",
    "record",
    "row",
    "obs",
    "sample",
    "site",
    "station",
    "plot",
    "code",
    "tag",
}
_REMARK_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks"}


@dataclass(frozen=True, eq=False)
class TrainingRows:
    data: Data
    schema: Schema  # reads other rows as these were read
    notes: tuple[Note, ...]  # all that was understood about the table


def take(data: Data, rows: Ints) -> Data:
    """Like `Data.take`, but the table's other columns stay unread."""
    if not isinstance(data.columns, TableColumns):
        return data.take(rows)
    return replace(replace(data, columns={}).take(rows), columns=data.columns.take(rows))


def training_rows(usable: UsableRows, roles: Roles, *, keep: Collection[str]) -> TrainingRows:
    """The predictors in `keep` stay whatever they hold. Without a target nothing is fitted, or checked."""
    data, fitted = usable.data, roles.target is not None
    if fitted:
        _check_varies(usable)
    if roles.positive is not None:
        check_positive(data.classes, data.target)
    X, levels = data.X, dict(data.levels)
    left_out: dict[str, list[str]] = {}
    numbered, gone = list[str](), set[str]()
    for position, name in enumerate(data.features):
        values = X[:, position]
        if name in levels:
            held = np.flatnonzero(np.bincount(values[~np.isnan(values)].astype(np.intp)))
            if len(held) < len(levels[name]):
                new = np.full(len(levels[name]) + 1, np.nan)
                new[held] = np.arange(len(held))
                X = X.copy(order="K") if X is data.X else X
                values = X[:, position] = recode(values, new)
                levels[name] = tuple(levels[name][code] for code in held)
        if name not in keep and (reason := _useless(name, values, levels.get(name))):
            left_out.setdefault(reason, []).append(name)
            gone.add(name)
        elif name in levels:
            limits.CATEGORIES.check(len(levels[name]), subject=f"Column {name!r}")
        elif not usable.predictors[name].unit and may_be_labels(name, values):
            numbered.append(name)
            if name in keep or not are_labels(name, values, data):
                continue
            if _fits_as_categories(name, values, data):
                labels = Column(name=name, kind="number", values=values).as_text()
                X = X.copy(order="K") if X is data.X else X
                X[:, position], levels[name] = labels.values, labels.levels
            else:
                gone.add(name)
    data = replace(data, X=X, levels=levels).keep([name for name in data.features if name not in gone])
    notes = [Note("useless-predictors", reason=reason, names=names) for reason, names in left_out.items()]
    if fitted:
        notes += [_on_numbered_labels(name, data) for name in numbered]
    if fitted and not data.features and data.time is None and data.coords is None:
        why = f" ({listing(sorted(gone))} can't help to predict)" if gone else ""
        raise InputError(f"No predictor is left{why}; add one, or name some with {option('features')}.")
    schema = replace(_schema(usable, data), group_columns=roles.group_columns)
    if data.known_groups is not None:
        groups = schema.role_formats["groups"]
        data = replace(data, derivations=(*data.derivations, GroupTerm(groups.name, groups.levels)))
        schema = replace(schema, derivations=data.derivations)
    return TrainingRows(data, schema, (*usable.notes, *notes))


def with_efforts(rows: TrainingRows, columns: Sequence[Column]) -> TrainingRows:
    """The rows with these columns of theirs as efforts, which other rows are then read alike for."""
    efforts, formats = dict(rows.data.efforts), dict(rows.schema.formats)
    for column in columns:
        is_number = column.kind in ("number", "flag") and not column.problem
        efforts[column.name] = column.numbers() if is_number else np.full(len(rows.data), np.nan)
        formats.setdefault(column.name, replace(column.format, span=None))
    return replace(
        rows, data=replace(rows.data, efforts=efforts), schema=replace(rows.schema, formats=formats)
    )


def with_predictors(rows: TrainingRows, columns: Sequence[Column]) -> TrainingRows:
    """The rows with these columns of theirs as predictors, in place of any that have the same names."""
    names = [column.name for column in columns]
    data = rows.data.keep([name for name in rows.data.features if name not in names])
    levels, formats = dict(data.levels), dict(rows.schema.formats)
    for column in columns:
        formats[column.name] = column.format
        if column.kind == "text":
            levels[column.name] = column.levels
            formats[column.name] = replace(column.format, levels=column.levels, span=None)
    X = np.column_stack([data.X, *(column.numbers() for column in columns)])
    data = replace(data, X=X, features=(*data.features, *names), levels=levels)
    schema = replace(
        rows.schema,
        features=data.features,
        formats=formats,
        middle_longitude=Schema.of(data).middle_longitude,
    )
    return TrainingRows(data, schema, tuple(_notes_with(names, rows.notes, data)))


def _notes_with(predictors: Collection[str], notes: Sequence[Note], data: Data) -> Iterator[Note]:
    """The notes on a table, as they stand once these columns have been made predictors after all."""
    for note in notes:
        arguments = note.arguments
        if note.code in ("useless-predictors", "dates-unused"):
            others = [name for name in arguments["names"] if name not in predictors]
            if others and note.code == "dates-unused":
                yield Note("dates-unused", names=others, has_time=arguments["has_time"])
            elif others:
                yield Note("useless-predictors", reason=arguments["reason"], names=others)
        elif note.code in ("numbered-labels-left-out", "numbers-as-quantity"):
            yield _on_numbered_labels(arguments["name"], data)
        else:
            yield note


def keeping_positive(rows: TrainingRows, earlier: Label | None) -> TrainingRows:
    """A study keeps the later label as its positive class, or its scores would change their meaning."""
    classes = rows.data.classes
    if default_positive(classes) == 1 or earlier != classes[1]:
        return rows
    note = Note("positive-class-kept", kept=earlier, usual=classes[0])
    return TrainingRows(replace(rows.data, positive=1), replace(rows.schema, positive=1), (*rows.notes, note))


def _schema(usable: UsableRows, data: Data) -> Schema:
    formats = {name: usable.predictors[name] for name in data.features}
    for name, levels in data.levels.items():
        formats[name] = replace(formats[name], kind="text", levels=levels, span=None)
    if (effort := usable.by_role.get("effort")) is not None:
        formats.setdefault(effort.name, replace(effort.format, span=None))
    by_role = {role: column.format for role, column in usable.by_role.items() if role != "id"}
    if "target" in by_role:
        by_role["target"] = replace(by_role["target"], levels=tuple(map(label_text, data.classes)))
    if data.groups is not None:
        example = np.empty(data.groups.max() + 1, dtype=np.intp)
        example[data.groups] = np.arange(len(data))
        labels = usable.by_role["groups"].take(example).as_text().plain()
        by_role["groups"] = replace(by_role["groups"], levels=tuple(labels))
    schema, table = replace(Schema.of(data), formats=formats, role_formats=by_role), usable.table
    if not isinstance(table, Table):
        return schema
    numeric = {
        column.name: column for column in (*formats.values(), *by_role.values()) if column.kind == "number"
    }
    marks = {column.decimal for column in numeric.values() if column.decimal}
    decimal = table.decimal or (marks.pop() if len(marks) == 1 else None)
    return replace(
        schema,
        options=replace(table.options, separator=table.separator, decimal=decimal),
        numeric=tuple(numeric),
        header_labels=tuple(sorted({cell for row in table.label_rows.values() for cell in row.values()})),
    )


def _check_varies(usable: UsableRows) -> None:
    data = usable.data
    if len(data.classes) == 1:
        remedy = "add rows of another class, or choose another target"
        if gaps := int(usable.table.column(data.target).absent.sum()):
            remedy = f"if a missing value means absence, write 0 or absent in those {counted(gaps, 'row')}"
        raise InputError(
            f"The target {data.target!r} has only one class, {data.classes[0]!r}, in the training rows; "
            f"{remedy}."
        )
    if data.y.min() == data.y.max():
        raise InputError(
            f"The target {data.target!r} is {data.y[0]:g} in every training row; choose one that varies."
        )


def _fits_as_categories(name: str, values: Floats, data: Data) -> bool:
    """The labels of many groups only let a model recognise them across folds, which is fair in a forecast."""
    count = len(np.unique(values[~np.isnan(values)]))
    forecast = data.time is not None and data.groups is None
    most = limits.CATEGORIES.most if forecast or not names_a_group(name) else FEW_LABELS
    return count <= min(most, len(values) / 2)


def _on_numbered_labels(name: str, data: Data) -> Note:
    """What became of a column of whole numbers that are, or may be, labels."""
    if name in data.levels:
        return Note("numbers-as-labels", name=name)
    if name in data.features:
        return Note("numbers-as-quantity", name=name)
    return Note("numbered-labels-left-out", name=name)


def _useless(name: str, values: Floats, levels: tuple[str, ...] | None) -> str | None:
    """A code for why a column can't help to predict new rows, if it can't."""
    parts = set(words(name))
    suspect = names_an_identifier(name) or bool(parts and parts <= _SERIAL_WORDS | {"number", "num"})
    if levels is None and not suspect and np.fmin.reduce(values[:64]) < np.fmax.reduce(values[:64]):
        return None
    present = values[~np.isnan(values)]
    if not len(present):
        return "empty"
    if levels is not None and parts & _REMARK_WORDS:
        return "free-text"
    # One label beside blanks is a tick box, and says as much as yes and no.
    if present.min() == present.max() and (levels is None or len(present) == len(values)):
        return "constant"
    if name == ROW_NAMES:
        return "identifiers"
    if levels is not None:
        if len(levels) == len(present) >= 5 or len(levels) > max(20, len(present) / 2):
            wordy = np.mean([level.count(" ") for level in levels[:200]]) >= 1.5
            return "free-text" if wordy else "identifiers"
    elif suspect and whole(present):
        count = len(np.unique(present))
        if count == len(present) or (count > 10 and names_an_identifier(name)):
            return "identifiers"
    return None
