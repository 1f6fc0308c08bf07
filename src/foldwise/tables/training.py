"""Training rows as if no other rows existed: their own classes, categories and useful predictors."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from foldwise import limits
from foldwise.arrays import Floats, Ints
from foldwise.data import Data
from foldwise.errors import InputError, listing
from foldwise.tables.column import recode, whole
from foldwise.tables.names import ROW_NAMES, names_a_group, names_an_identifier, words
from foldwise.tables.options import option
from foldwise.tables.schema import Schema
from foldwise.tables.table import TableColumns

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
    notes: tuple[str, ...]  # all that was understood about the table


def take(data: Data, rows: Ints) -> Data:
    """Like `Data.take`, but the table's other columns stay unread."""
    if not isinstance(data.columns, TableColumns):
        return data.take(rows)
    return replace(replace(data, columns={}).take(rows), columns=data.columns.take(rows))


def training(data: Data, rows: Ints | None, *, keep: Collection[str], fitted: bool) -> tuple[Data, list[str]]:
    """The predictors in `keep` stay whatever they hold; without `fitted`, there is no target to check."""
    if rows is not None:
        data = take(data, rows)
    if not len(data):
        raise InputError("No rows are left for training; use a smaller test set.")
    if fitted:
        data = _own_classes(data)
    X, levels = data.X, dict(data.levels)
    left_out: dict[str, list[str]] = {}
    for position, name in enumerate(data.features):
        values = X[:, position]
        if name in levels:
            held = np.flatnonzero(np.bincount(values[~np.isnan(values)].astype(np.intp)))
            if len(held) < len(levels[name]):
                new = np.full(len(levels[name]) + 1, np.nan)
                new[held] = np.arange(len(held))
                X = X.copy(order="K") if X is data.X and rows is None else X
                values = X[:, position] = recode(values, new)
                levels[name] = tuple(levels[name][code] for code in held)
        if name not in keep and (reason := _useless(name, values, levels.get(name))):
            left_out.setdefault(reason, []).append(name)
        elif name in levels:
            limits.CATEGORIES.check(len(levels[name]), subject=f"Column {name!r}")
    gone = {name for names in left_out.values() for name in names}
    data = replace(data, X=X, levels=levels).keep([name for name in data.features if name not in gone])
    if data.groups is not None and rows is not None:
        data = replace(data, groups=np.unique(data.groups, return_inverse=True)[1])
    notes = [
        f"Left out of the predictors as {reason}: {listing(names)}." for reason, names in left_out.items()
    ]
    if fitted:
        notes += [
            f"{name!r} is fitted as a quantity; if its numbers are labels, set {option('groups', name)} to "
            f"predict for new ones, or {option('categorical', name)} for the same ones."
            for position, name in enumerate(data.features)
            if name not in levels and _numbers_groups(name, data.X[:, position])
        ]
    if fitted and not data.features:
        why = f" ({listing(sorted(gone))} can't help to predict)" if gone else ""
        raise InputError(f"No predictor is left{why}; add one, or name some with {option('features')}.")
    return data, notes


def _own_classes(data: Data) -> Data:
    if not data.classes:
        if data.y.min() == data.y.max():
            raise InputError(
                f"The target {data.target!r} is {data.y[0]:g} in every training row; choose one that varies."
            )
        return data
    held = np.flatnonzero(np.bincount(data.y))
    classes = tuple(data.classes[code] for code in held)
    if len(classes) == 1:
        raise InputError(
            f"The target {data.target!r} has only one class, {classes[0]!r}, in the training rows; "
            "add rows of another class, or choose another target."
        )
    if classes == data.classes:
        return data
    return replace(data, y=np.searchsorted(held, data.y), classes=classes, positive=1)


def _numbers_groups(name: str, values: Floats) -> bool:
    """Whether a predictor looks like the numbers of sites or subjects. Two fit the same either way."""
    if not names_a_group(name):
        return False
    present = values[~np.isnan(values)]
    return whole(present) and 2 < len(np.unique(present)) <= len(present) / 2


def _useless(name: str, values: Floats, levels: tuple[str, ...] | None) -> str | None:
    """Why a column can't help to predict new rows, if it can't."""
    parts = set(words(name))
    suspect = names_an_identifier(name) or bool(parts and parts <= _SERIAL_WORDS | {"number", "num"})
    if levels is None and not suspect and np.fmin.reduce(values[:64]) < np.fmax.reduce(values[:64]):
        return None
    present = values[~np.isnan(values)]
    if not len(present):
        return "empty"
    if levels is not None and parts & _REMARK_WORDS:
        return "free text"
    # One label beside blanks is a tick box, and says as much as yes and no.
    if present.min() == present.max() and (levels is None or len(present) == len(values)):
        return "constant"
    if name == ROW_NAMES:
        return "identifiers"
    if levels is not None:
        if len(levels) == len(present) >= 5 or len(levels) > max(20, len(present) / 2):
            wordy = np.mean([level.count(" ") for level in levels[:200]]) >= 1.5
            return "free text" if wordy else "identifiers"
    elif suspect and whole(present):
        count = len(np.unique(present))
        if count == len(present) or (count > 10 and names_an_identifier(name)):
            return "identifiers"
    return None
