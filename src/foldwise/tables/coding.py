"""A table's cells as the numbers and codes that the training rows had."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data, Label
from foldwise.tables.array_table import ArrayTable
from foldwise.tables.cells.column import Column, ColumnFormat, label_text
from foldwise.tables.cells.labels import code_labels, respell
from foldwise.tables.coordinates import find_reference
from foldwise.tables.options import ReadOptions
from foldwise.tables.table import Table


@dataclass(frozen=True, eq=False)
class ColumnCoder:
    """Reads a table's columns, each by its `known` format in the training rows."""

    table: Table | ArrayTable
    training_options: ReadOptions

    def format(self, known: ColumnFormat) -> ColumnFormat:
        """A known format, adapted to this table. Its decimal mark holds unless the table has the other."""
        options = self.training_options
        decimal = known.decimal or options.decimal
        if (
            known.kind != "text"
            and isinstance(self.table, Table)
            and options.decimal not in (None, self.table.decimal)
        ):
            decimal = self.table.decimal
        return replace(known, decimal=decimal, date_order=known.date_order or options.date_order)

    def column(self, name: str, known: ColumnFormat | None) -> Column:
        """A column in its known format, or else as numbers."""
        if known is not None:
            return self.table.read(name, self.format(known)).checked()
        column = self.table.column(name, expect="number")
        if column.kind == "text":
            column = self.table.read(name, ColumnFormat(name=name, kind="number"))
        return column.checked()

    def predictors(self, names: Sequence[str], formats: Sequence[ColumnFormat | None]) -> Floats:
        """The columns as a matrix, in which all unseen categories have the next free code."""
        if isinstance(self.table, ArrayTable):
            X, unread = self.table.numbers(names, formats)
        else:
            X = np.empty((len(self.table), len(names)), order="F")
            unread = list(range(len(names)))
        for at in unread:
            column = self.column(names[at], known := formats[at])
            if known and known.kind == "text":
                X[:, at] = np.minimum(code_labels(column, known.levels)[0], len(known.levels))
            else:
                X[:, at] = column.numbers()
        return np.ascontiguousarray(X)

    def effort(self, name: str, known: ColumnFormat | None) -> Floats:
        return self.column(name, None if known and known.kind == "text" else known).numbers()

    def role(self, role: str, name: str, known: ColumnFormat | None) -> Column:
        if known is None and role in ("groups", "time"):
            return self.table.column(name, expect="text" if role == "groups" else "date").checked()
        column = self.column(name, known)
        if known and known.levels and column.kind != "text":  # classes or groups that are numbers
            return respell(column, known, self.table.options, None, with_gaps=False)
        return column


def with_roles(data: Data, by_role: Mapping[str, Column], groups: Sequence[str], row_numbers: Ints) -> Data:
    """The rows with their roles' columns. Unseen classes and groups get codes after the known ones."""
    parts: dict[str, Any] = {role: by_role[role].values for role in by_role.keys() & {"time", "weights"}}
    if "target" in by_role and data.classes:
        codes, unseen = code_labels(by_role["target"], [label_text(label) for label in data.classes])
        parts["y"] = codes.astype(np.intp)
        parts["classes"] = (*data.classes, *(_as_class(label, data.classes) for label in unseen))
    elif "target" in by_role:
        parts["y"] = by_role["target"].values
    if "groups" in by_role:
        codes, unseen = code_labels(by_role["groups"], groups)
        absent = np.isnan(codes)  # each such row is a new group of its own
        codes[absent] = len(groups) + len(unseen) + np.arange(absent.sum())
        parts["groups"] = codes.astype(np.intp)
    if "x" in by_role:
        parts["coords"] = np.column_stack([by_role["x"].values, by_role["y"].values])
        if data.lonlat:
            find_reference(parts["coords"], (by_role["x"].name, by_role["y"].name), "lonlat", row_numbers)
    return replace(data, **parts)


def _as_class(label: str, classes: Sequence[Label]) -> Label:
    """An unseen label as a class, which is a number if the known classes are."""
    if isinstance(classes[0], str) or not re.fullmatch(r"-?\d+(\.\d+)?", label):
        return label
    return float(label) if "." in label else int(label)
