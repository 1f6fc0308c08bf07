"""A table and the roles of its columns."""

import os
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.checks import check_count, check_switch
from foldwise.core.data import Data, Label
from foldwise.core.derived import RasterLayers
from foldwise.core.errors import InputError, counted, listing, unknown
from foldwise.core.notes import Note
from foldwise.core.question import Question
from foldwise.core.target_kinds import PRESENCES
from foldwise.maps.bias import bias_layer
from foldwise.maps.layers import RasterSource, find_layers
from foldwise.maps.rasters import Rasters
from foldwise.report.notes import worded
from foldwise.tables import ReadOptions, Roles, Schema, Table, TrainingRows
from foldwise.tables.array_table import ArrayTable, from_arrays
from foldwise.tables.cells.column import Column
from foldwise.tables.coordinates import stated_system
from foldwise.tables.names import check_no_interaction, find_all, matching, resolve
from foldwise.tables.options import option, texts
from foldwise.tables.roles.combined_groups import with_labels
from foldwise.tables.roles.usable_rows import UsableRows, usable_rows
from foldwise.tables.source_rows import SourceRows
from foldwise.tables.training import training_rows
from foldwise.workflow.reading import TableWithRoles, read_labelled, read_with_roles
from foldwise.workflow.series import with_past_terms, with_step, without_places

_DROPPED_ROWS = {
    "dropped-without-role",
    "dropped-outside-rasters",
    "dropped-on-empty-cells",
    "dropped-on-gaps",
    "dropped-in-same-cell",
    "dropped-in-overlaps",
    "dropped-in-disputes",
}


class Dataset:
    """The first step of every analysis: say what to predict, and how the rows depend on each other.

    Every column without a role is a predictor. `notes` says what was understood.

    Args:
        table: A path (CSV or other text, Excel, Parquet, a GIS's vector file), or a pandas or polars frame.
        target: The column to predict.
        features: The predictors, by name, by a range ("b1:b7") or by a pattern ("band_*").
        drop: Columns to leave out, named in the same ways.
        groups: A column of sites, plots or subjects, or several to combine. By default the model is for new
            ones, so each stays whole in the folds and the test set.
        same_groups: New rows will come from the groups already sampled. Rows or dates are then held out
            within groups, models may use the group, and the baseline is each group's own mean.
        time: A column of dates or years. The model is then for later ones.
        horizon: Forecast 1 to this many steps ahead from each series' own past. Any groups are the series.
        coords: The coordinate columns, x then y. The model is then for a map. A GeoDataFrame brings its own.
        crs: What the coordinates are: "lonlat", "planar", an EPSG code, a PROJ string, WKT or a CRS.
        weights: A column of weights, for fitting and scoring.
        effort: A column of hours, area or trap nights. Every model then predicts a rate times the effort.
        id: A column that identifies the rows, so that a study recognises them after sorting.
        task: "classification" or "regression", where the target could be either.
        positive: The positive one of two classes.
        presence_background: The negative class is background, not absence.
        rasters: A file, a folder or a list. Their layers are read at each row's coordinates, and are then
            the predictors and the default domain. A polygon gives a row for each cell that it covers.
        draw_background: Take the rows as presences, and draw this many cells of the rasters as background.
        bias: A raster of how hard people looked. Background is drawn in proportion to it.
        study_area: A polygon or its file. The cells beyond it are left out.
        adopt_coords: Whether columns named longitude and latitude are the coordinates. False also ignores
            a GeoDataFrame's geometry.
        options: How to read the file.
        **reading: The fields of `ReadOptions` (`sheet`, `decimal`, `missing`, ...), as keywords.

    Examples:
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
    rasters: Rasters | None = None
    drawn: int = 0  # the last rows of the table are this many cells of background
    bias: str | None = None  # the name of the layer that they were drawn in proportion to
    _domain: Floats | None = None

    def __init__(
        self,
        table: object,
        target: str | None = None,
        *,
        features: Sequence[str] | None = None,
        drop: Sequence[str] | None = None,
        groups: str | Sequence[str] | None = None,
        same_groups: bool = False,
        time: str | None = None,
        horizon: int | None = None,
        coords: Sequence[str] | None = None,
        crs: Any = None,
        weights: str | None = None,
        effort: str | None = None,
        id: str | None = None,
        task: str | None = None,
        positive: Label | None = None,
        presence_background: bool = False,
        rasters: RasterSource | None = None,
        draw_background: int | None = None,
        bias: str | os.PathLike[str] | None = None,
        study_area: Any = None,
        adopt_coords: bool | None = None,
        options: ReadOptions | None = None,
        **reading: Any,
    ) -> None:
        known = [field.name for field in fields(ReadOptions)]
        if strange := sorted(reading.keys() - known):
            raise unknown("option", strange[0], [*known, *signature(Dataset).parameters])
        roles = Roles(
            target=target,
            features=None if features is None else texts(features),
            drop=texts(drop),
            time=time,
            coords=None if coords is None else texts(coords),
            crs=stated_system(crs),
            weights=weights,
            effort=effort,
            id=id,
            task=task,
            positive=positive,
            kind=PRESENCES if presence_background else None,
            question=_stated_question(groups, same_groups, time, horizon),
        )
        self._take(
            read_with_roles(
                table,
                replace(options or ReadOptions(), **reading),
                roles,
                groups=groups,
                adopt_coords=adopt_coords,
                layers=() if rasters is None else find_layers(rasters),
                draw=draw_background,
                bias=None if bias is None else bias_layer(bias),
                study_area=study_area,
            )
        )

    @classmethod
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        features: Sequence[str] | None = None,
        target: str = "y",
        groups: ArrayLike | None = None,
        same_groups: bool = False,
        time: ArrayLike | None = None,
        horizon: int | None = None,
        coords: ArrayLike | None = None,
        crs: Any = None,
        weights: ArrayLike | None = None,
        effort: ArrayLike | None = None,
        id: ArrayLike | None = None,
        task: str | None = None,
        positive: Label | None = None,
        presence_background: bool = False,
        columns: Mapping[str, ArrayLike] | None = None,
    ) -> "Dataset":
        """A Dataset of numbers that are already in NumPy. Unlike a table's, every column is used as it is.

        Args:
            X: The predictors, as (rows, columns). NaN is missing.
            y: The target.
            features: Names for the columns of `X`; x0, x1, ... by default.
            target: A name for `y`.
            groups: Each row's site, plot or subject.
            same_groups: New rows will come from the groups already sampled.
            time: Each row's date or year.
            horizon: Forecast 1 to this many steps ahead. Any groups are the series.
            coords: Each row's x and y, as (rows, 2).
            crs: What the coordinates are, as for a table.
            weights: Each row's weight.
            effort: Each row's hours, area or trap nights.
            id: Each row's identifier.
            task: "classification" or "regression", where the target could be either.
            positive: The positive one of two classes.
            presence_background: The negative class is background, not absence.
            columns: Further columns by name, such as a fold or test column.
        """
        parts = {"target": y, "groups": groups, "time": time, "weights": weights, "id": id, "coords": coords}
        parts["effort"] = effort
        if horizon is not None:  # a forecast's series name its places
            parts["coords"] = crs = None
        table, role_columns = from_arrays(X, features, target, parts, columns or {})
        roles = Roles(
            target=None if y is None else target,
            features=table.features,
            effort=role_columns.get("effort"),
            crs=stated_system(crs),
            task=task,
            positive=positive,
            kind=PRESENCES if presence_background else None,
            question=_stated_question(groups, same_groups, time, horizon),
        )
        dataset = cls.__new__(cls)
        dataset.table, dataset._adopted = None, []
        dataset._hold(usable_rows(table, roles, role_columns), roles)
        return dataset

    def _take(self, read: TableWithRoles) -> None:
        read = without_places(read)
        self.table = read.table
        self.rasters = read.rasters
        self.drawn = read.drawn
        self.bias = read.bias
        self._domain = read.domain
        self._adopted = read.notes
        self._hold(usable_rows(read.table, read.roles, read.roles.columns(), adopted=read.notes), read.roles)

    def _on_rasters(self, data: Data) -> Data:
        """The rows with the domain of their rasters, and the names of the layers that they were given."""
        if self.rasters is None:
            return data
        return replace(
            data, domain=self._domain, derivations=(*data.derivations, RasterLayers(self.rasters.names))
        )

    def _hold(self, usable: UsableRows, roles: Roles) -> None:
        usable, roles = with_step(usable, roles)
        self._usable, self._declared_roles = usable, roles
        self.data = self._on_rasters(usable.data)
        self.roles = roles
        self.notes = tuple(map(worded, usable.notes))
        self.rows_read, self.kept, self.ids = len(usable.table), usable.kept, usable.ids

    def notes_on_dropped_rows(self) -> list[Note]:
        """Why some of the table's rows are not among the usable ones."""
        return [note for note in self._usable.notes if note.code in _DROPPED_ROWS]

    @property
    def _role_columns(self) -> dict[str, str]:
        return {role: column.name for role, column in self._usable.by_role.items()}

    @property
    def path(self) -> Path | None:
        """The file that it was read from, if any."""
        return None if self.table is None else self.table.path

    @property
    def name(self) -> str:
        """Its file's name without the ending, or "table" if it has no file."""
        return self.path.stem if self.path else "table"

    def row_numbers(self, rows: Ints) -> Ints:
        """Usable rows as the user knows them: as a spreadsheet numbers them, or by position in an array."""
        return self.kept[rows] if self.table is None else self.table.row_numbers[self.kept[rows]]

    def column_name(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if self.table is None:
            return resolve(name, list(dict.fromkeys([*self.data.features, *self.data.columns])))
        return self.table.column_name(name)

    def column_names(self, entries: Sequence[str]) -> tuple[str, ...]:
        """The columns that names, ranges and patterns stand for. The last two reach only the predictors."""
        check_no_interaction(entries, self.data.features if self.table is None else self.table.names)
        if self.table is None:
            features = self.data.features
            return tuple(
                name for entry in entries for name in matching(entry, features) or [self.column_name(entry)]
            )
        besides = {*self.table.names} - {*self.data.features}
        return self.table.column_names(entries, besides=besides)

    def without(self, *columns: str) -> "Dataset":
        """The same rows, with these columns (a test or fold column) no longer predictors."""
        names = [self.column_name(name) for name in columns]
        other = copy(self)
        other.roles = replace(self.roles, drop=tuple(dict.fromkeys([*self.roles.drop, *names])))
        other.data = other._without_dropped(self.data)
        return other

    def having(self, efforts: Sequence[str]) -> tuple["Dataset", list[Note]]:
        """The rows that have a value in each of these columns of effort, and notes on the others."""
        lacking, notes = self.lacking(efforts)
        usable, rows = self._usable, np.flatnonzero(~lacking)
        other = copy(self)
        other.data = self.data.take(rows)
        other.kept = self.kept[rows]
        other.ids = None if self.ids is None else self.ids[rows]
        by_role = {role: column.take(rows) for role, column in usable.by_role.items()}
        other._usable = replace(usable, kept=other.kept, data=other.data, ids=other.ids, by_role=by_role)
        return other, notes

    def lacking(self, efforts: Sequence[str]) -> tuple[Bools, list[Note]]:
        """The usable rows that lack a value in any of these columns of effort, and notes that count them."""
        lacking, notes = np.zeros(len(self), dtype=bool), []
        for name in find_all(efforts, self._usable.table.names).values():
            absent = self.column(name, None).absent & ~lacking
            if absent.any() and not (absent | lacking).all():  # a column without values is refused later
                lacking |= absent
                notes.append(Note("dropped-without-role", count=int(absent.sum()), role="effort", name=name))
        return lacking, notes

    def _without_dropped(self, data: Data) -> Data:
        dropped = {name: at for at, name in enumerate(data.features) if name in self.roles.drop}
        if self.table is None and dropped:
            moved = {name: data.X[:, at] for name, at in dropped.items()}
            data = replace(data, columns={**moved, **data.columns})
        return data.keep([name for name in data.features if name not in dropped])

    def training(self, rows: Ints | None = None, *, keep: Collection[str] = ()) -> TrainingRows:
        """These of the usable rows (all by default) ready to fit, with the schema that reads any others.

        The other usable rows have no say in anything: types, units, spellings, the task, or which columns
        are identifiers, constants or free text. Columns that `features` or `keep` name are never left out.
        """
        usable = replace(self._usable, data=self.data) if rows is None else self._read_alone(rows)
        keep = {*(self.roles.features or ()), *keep}
        return with_past_terms(training_rows(usable, self.roles, keep=keep), keep)

    def _read_alone(self, rows: Ints) -> UsableRows:
        if not len(rows):
            raise InputError("No rows are left for training; use a smaller test set.")
        # The dropped rows are nobody's test rows, and they show the codes for which they were dropped.
        dropped = np.delete(np.arange(self.rows_read), self.kept)
        table = self._usable.table.take(np.concatenate([self.kept[rows], dropped]))
        if isinstance(table, Table):
            table = replace(table, decimal=table.options.decimal or table.shown_decimal(table.names))
        role_columns = {role: name for role, name in self._role_columns.items() if role != "id"}
        usable = usable_rows(
            table,
            self._declared_roles,
            role_columns,
            adopted=self._adopted,
            reference=self._usable.reference,
            without=self.roles.drop,
        )
        if not np.array_equal(usable.kept, np.arange(len(rows))):
            row = table.row_numbers[np.setxor1d(usable.kept, np.arange(len(rows)))[0]]
            raise InputError(
                f"Whether row {row} has a missing value in {listing(role_columns.values())} depends on how "
                f"the test rows are written; correct it, or set {option('missing')} or {option('literal')}."
            )
        return replace(usable, data=self._on_rasters(self._without_dropped(usable.data)))

    def read_as(self, schema: Schema, rows: Ints | None = None) -> Data:
        """Usable rows (all by default) with their target and roles, read as the training rows were."""
        return schema.code(self._adapted(schema, rows), self._role_columns)

    def read_extending(self, schema: Schema, rows: Ints | None = None) -> tuple[Data, Schema]:
        """Usable rows, and a schema that has gained the categories and groups that only they have."""
        table = self._adapted(schema, rows)
        schema = schema.extended(table, self._role_columns)
        return schema.code(table, self._role_columns), schema

    def _adapted(self, schema: Schema, rows: Ints | None) -> Table | ArrayTable:
        table = self._usable.table
        if isinstance(table, Table):
            # Sealed rows share their file with the training rows, and can't have another decimal mark.
            table = schema.adapt(table, same_file=rows is not None)
        if rows is not None or len(self) < self.rows_read:
            table = table.take(self.kept if rows is None else self.kept[rows])
        return table

    def read_test_table(
        self, source: object, target: str | None = None, options: ReadOptions | None = None
    ) -> "Dataset":
        """A separate test table, read like this one, with those of its roles that it has columns for."""
        if self.roles.target is None:
            raise InputError(f"A test table needs a target to test; name it with {option('target')}.")
        layers = () if self.rasters is None else self.rasters.layers
        schema = self.training().schema
        return dataset_of(read_labelled(source, schema, self.roles, layers, target=target, options=options))

    @property
    def id_column(self) -> str | None:
        """The column that identifies the rows, if `id` named one."""
        return self._role_columns.get("id")

    def source_rows(self, rows: Ints | None, only: Collection[str] | None = None) -> SourceRows:
        """Usable rows with every column of the table but the target, or with the roles' and `only` these."""
        table, by_role = self._usable.table, self._role_columns
        if only is None:
            only = table.names if isinstance(table, Table) else table.others
        wanted = {*by_role.values(), *self.roles.group_columns, *self.roles.polygon_columns, *only} - {
            by_role.get("target")
        }
        labels = [by_role[role] for role in ("id", "groups") if role in by_role]
        positions = self.kept if rows is None else self.kept[rows]
        return SourceRows.of(table, positions, [name for name in table.names if name in wanted], labels)

    def column(self, name: str, rows: Ints | None) -> Column:
        """Any column for these usable rows, judged as if there were no others."""
        table = self._usable.table.take(self.kept if rows is None else self.kept[rows])
        column = table.column(name, expect="date" if name == self.roles.time else None)
        return table.column(name, expect="text") if column.problem else column

    def labels(self, name: str, rows: Ints | None) -> Column:
        """A column for these usable rows as labels, in which plots 1.1 and 1.10 differ."""
        table = self._usable.table
        if isinstance(table, Table):
            table = with_labels(table, [name])
        return table.take(self.kept if rows is None else self.kept[rows]).column(name).as_text()

    @property
    def group_labels(self) -> NDArray[Any] | None:
        """Each usable row's group, as text that can be compared with another Dataset's."""
        groups = self._usable.by_role.get("groups")
        return None if groups is None else groups.as_text().plain()

    def columns_as_numbers(self, others: int = 30) -> dict[str, tuple[Floats, tuple[str, ...] | None]]:
        """The target, predictors, roles and up to `others` more columns, with the labels of text."""
        data, table, by_role = self.data, self._usable.table, self._usable.by_role

        def entry(column: Column) -> tuple[Floats, tuple[str, ...] | None]:
            return column.numbers(), column.levels if column.kind == "text" else None

        columns = {by_role["target"].name: entry(by_role["target"])} if "target" in by_role else {}
        columns |= {name: (data.X[:, at], data.levels.get(name)) for at, name in enumerate(data.features)}
        columns |= {column.name: entry(column) for column in by_role.values() if column.name not in columns}
        for name in [name for name in table.names if name not in columns][:others]:
            column = table.column(name)
            column = table.column(name, expect="text") if column.problem else column
            columns[name] = entry(column.take(None if len(self) == self.rows_read else self.kept))
        return columns

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        data = self.data
        job = f", {data.task} of {data.target!r}" if self.roles.target else ""
        summary = (
            f"Dataset {self.name!r}: {counted(len(data), 'row')}, {counted(len(data.features), 'predictor')}"
        )
        return "\n  ".join([summary + job, *self.notes])


def _stated_question(groups: object, same_groups: bool, time: object, horizon: int | None) -> Question:
    check_switch("same_groups", same_groups)
    if same_groups and groups is None:
        raise InputError(f"Asking about the same groups needs their column; name it with {option('groups')}.")
    if horizon is None:
        return Question(groups="same" if same_groups else None)
    check_count("The horizon", horizon, least=1)
    if time is None:
        raise InputError(f"A horizon counts steps of time; name that column with {option('time')}.")
    return Question(groups=None if groups is None else "same", horizon=int(horizon))


def dataset_of(read: TableWithRoles) -> Dataset:
    """The Dataset of a table whose roles are settled."""
    dataset = Dataset.__new__(Dataset)
    dataset._take(read)
    return dataset
