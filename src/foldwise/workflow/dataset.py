"""A table and the roles of its columns."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from foldwise.arrays import Floats, Ints
from foldwise.data import Data, Label
from foldwise.errors import InputError, counted, listing, unknown
from foldwise.tables import ReadOptions, Roles, Schema, Table, TrainingRows, read_table
from foldwise.tables.building import Built, from_table
from foldwise.tables.names import find, resolve
from foldwise.tables.numeric import from_arrays
from foldwise.tables.options import texts
from foldwise.tables.training import take, training


class Dataset:
    """The first step of every analysis: say what to predict, and how the rows depend on each other.

    `table` is a path (CSV or other text, Excel, Parquet) or a pandas or polars frame. Every column without a
    role is a predictor, unless `features` lists them or `drop` leaves some out. `groups`, `time` and `coords`
    (x then y, with `crs` "lonlat", "planar" or an EPSG code) shape the folds and the test set. `id` names a
    column that identifies the rows, so that a study recognises them after sorting. `adopt_coords` takes
    columns named longitude and latitude as `coords`, and keeps them as predictors.

    Any field of `ReadOptions` (`sheet`, `decimal`, `missing`, ...) is a keyword too. `notes` says what was
    understood.

    >>> kelp = Dataset("examples/kelp.csv", target="status")
    >>> kelp.data.features
    ('temp_anomaly', 'nitrate')
    """

    table: Table | None  # None for arrays
    data: Data  # the usable rows, with every possible predictor: fit on `training(...)` instead
    roles: Roles
    rows_read: int
    kept: Ints  # where the usable rows are in the table
    ids: NDArray[Any] | None
    notes: tuple[str, ...]

    def __init__(
        self,
        table: object,
        target: str | None = None,
        *,
        features: Sequence[str] | None = None,
        drop: Sequence[str] | None = None,
        groups: str | None = None,
        time: str | None = None,
        coords: Sequence[str] | None = None,
        crs: str | int | None = None,
        weights: str | None = None,
        id: str | None = None,
        task: str | None = None,
        positive: Label | None = None,
        adopt_coords: bool = False,
        options: ReadOptions | None = None,
        **reading: Any,
    ) -> None:
        known = [each.name for each in fields(ReadOptions)]
        for name in reading.keys() - known:
            raise unknown("option", name, [*known, *(each.name for each in fields(Roles))])
        roles = Roles(
            target=target,
            features=None if features is None else texts(features),
            drop=texts(drop),
            groups=groups,
            time=time,
            coords=None if coords is None else texts(coords),
            crs=crs,
            weights=weights,
            id=id,
            task=task,
            positive=positive,
            adopt_coords=adopt_coords,
        )
        read = read_table(table, replace(options or ReadOptions(), **reading))
        self._hold(read, from_table(read, roles))

    @classmethod
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        features: Sequence[str] | None = None,
        target: str = "y",
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
        coords: ArrayLike | None = None,
        crs: str | int | None = None,
        weights: ArrayLike | None = None,
        id: ArrayLike | None = None,
        task: str | None = None,
        positive: Label | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> "Dataset":
        """Use this for numbers already in NumPy: every column of `X` is used as it is, NaN as missing.

        `features` names the columns of `X` (x0, x1, ... by default), and `columns` holds others by name,
        such as a fold or test column.
        """
        parts = {"target": y, "groups": groups, "time": time, "coords": coords, "weights": weights, "id": id}
        roles = Roles(target=None if y is None else target, crs=crs, task=task, positive=positive)
        dataset = cls.__new__(cls)
        dataset._hold(None, from_arrays(X, parts, features, columns or {}, roles))
        return dataset

    def _hold(self, table: Table | None, built: Built) -> None:
        self.table, self.data, self.roles, self.notes = table, built.data, built.roles, built.notes
        self.rows_read, self.kept, self.ids = built.rows_read, built.kept, built.ids
        self._group_labels = built.group_labels

    @property
    def path(self) -> Path | None:
        return None if self.table is None else self.table.path

    @property
    def name(self) -> str:
        return self.path.stem if self.path else "table"

    def column_name(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if self.table is None:
            return resolve(name, list(dict.fromkeys([*self.data.features, *self.data.columns])))
        return self.table.column_name(name)

    def without(self, *columns: str) -> "Dataset":
        """The same rows, with these columns (a test, fold or effort column) no longer predictors."""
        names = [self.column_name(name) for name in columns]
        other = copy(self)
        other.roles = replace(self.roles, drop=tuple(dict.fromkeys([*self.roles.drop, *names])))
        other.data = self.data.keep([name for name in self.data.features if name not in names])
        if self.table is None:
            moved = {name: self.data.X[:, at] for at, name in enumerate(self.data.features) if name in names}
            other.data = replace(other.data, columns={**moved, **self.data.columns})
        return other

    def read_as(self, schema: Schema, rows: Ints | None = None) -> Data:
        """Usable rows (all by default) with their target and roles, read as the training rows were."""
        data = self.data if rows is None else take(self.data, rows)
        if schema.effort is not None and schema.effort not in data.columns:
            raise InputError(
                f"The model needs the column {schema.effort!r}, which the test table lacks; add it."
            )
        return schema.align(data.with_columns(schema.effort))

    def read_test_table(
        self, source: object, target: str | None = None, options: ReadOptions | None = None
    ) -> "Dataset":
        """A separate test table, with those of this dataset's roles that it has columns for."""
        read, roles = read_table(source, options), self.roles
        present = {
            role: name
            for role in ("groups", "time", "weights")
            if (name := getattr(roles, role)) and find(name, read.names)
        }
        if roles.coords and all(find(name, read.names) for name in roles.coords):
            present |= {"coords": roles.coords, "crs": roles.crs}
        features = [name for name in self.data.features if find(name, read.names)]
        if target is None and not find(self.data.target, read.names):
            raise InputError(
                f"The test table has no column {self.data.target!r}; name its target with --test-target "
                f"(it has {listing(read.names)})."
            )
        return Dataset(
            read, target or roles.target, features=features or None, task=self.data.task, **present
        )

    @property
    def group_labels(self) -> NDArray[Any] | None:
        """Each usable row's group, as text that can be compared with another Dataset's."""
        return self._group_labels

    def columns_as_numbers(self, others: int = 30) -> dict[str, tuple[Floats, tuple[str, ...] | None]]:
        """The target, predictors, roles and up to `others` more columns, with the labels of text."""
        data, roles, table = self.data, self.roles, self.table
        if table is None:
            found = {data.target: (data.y.astype(float), tuple(map(str, data.classes)) or None)}
            return found | {name: (data.X[:, at], None) for at, name in enumerate(data.features)}
        named = [
            roles.target,
            *data.features,
            roles.groups,
            roles.time,
            *(roles.coords or ()),
            roles.weights,
            roles.id,
        ]
        names = [name for name in named if name is not None]
        names += [name for name in table.names if name not in names][:others]
        columns = (table.column(name).take(self.kept) for name in names)
        return {each.name: (each.numbers(), each.levels if each.kind == "text" else None) for each in columns}

    def training(self, rows: Ints | None = None, *, keep: Collection[str] = ()) -> TrainingRows:
        """These rows (all by default) ready to fit, with notes on the predictors that were left out.

        Classes, categories, and which columns are identifiers, constants or free text, are judged on these
        rows alone. Columns that `features` or `keep` name are never left out.
        """
        named = {*(self.roles.features or ()), *keep}
        data, notes = training(self.data, rows, keep=named, fitted=self.roles.target is not None)
        return TrainingRows(data, Schema.of(data), (*self.notes, *notes))

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        data = self.data
        job = f", {data.task} of {data.target!r}" if self.roles.target else ""
        summary = (
            f"Dataset {self.name!r}: {counted(len(data), 'row')}, {counted(len(data.features), 'predictor')}"
        )
        return "\n  ".join([summary + job, *self.notes])
