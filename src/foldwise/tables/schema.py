"""How the training table was read, and with that the one way to read test rows and new rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data, Label
from foldwise.core.derived import (
    ROLE_TERMS,
    Derivation,
    RasterLayers,
    derivation_from_dict,
    derivation_to_dict,
)
from foldwise.core.errors import InputError, listing, unknown
from foldwise.core.framing import Framing
from foldwise.core.longitudes import wrapped
from foldwise.core.notes import Note
from foldwise.core.question import Question
from foldwise.core.target_kinds import TARGET_KINDS, TargetKind
from foldwise.tables.array_table import ArrayTable, as_rows
from foldwise.tables.cells.column import Column, ColumnFormat, label_text, with_lists, with_tuples
from foldwise.tables.cells.conforming import check_label_rows
from foldwise.tables.cells.labels import code_labels
from foldwise.tables.coding import ColumnCoder, with_roles
from foldwise.tables.coordinates import WGS84
from foldwise.tables.files.reading import as_written, read_like
from foldwise.tables.names import find, find_all
from foldwise.tables.options import ReadOptions
from foldwise.tables.roles.combined_groups import with_combination
from foldwise.tables.roles.declared import ROLE_NOUNS
from foldwise.tables.table import Table

_MODEL_ROLES = {"groups": ("groups",), "time": ("time",), "coords": ("x", "y")}


@dataclass(frozen=True, kw_only=True)
class Schema:
    """Reads any rows as the training rows were read. Unseen categories get the next free code."""

    features: tuple[str, ...]  # the predictors to read
    predictors: tuple[str, ...]  # all of the training rows', in the order of an array's columns
    formats: Mapping[str, ColumnFormat]  # a column without one is read as numbers, by its own cells
    target: str
    classes: tuple[Label, ...] = ()
    positive: int = 1
    declared_kind: TargetKind | None = None
    question: Question = field(default_factory=Question)
    derivations: tuple[Derivation, ...] = ROLE_TERMS
    effort: str | None = None
    role_formats: Mapping[str, ColumnFormat] = field(default_factory=dict)
    needed_roles: tuple[str, ...] = ()  # those that new rows must have too
    group_columns: tuple[str, ...] = ()  # if the groups are the combinations of several
    coord_names: tuple[str, ...] = ()
    lonlat: bool = False
    crs: int | str | None = None
    middle_longitude: float | None = None  # if longitude is a predictor: new ones are spelled near this
    options: ReadOptions = field(default_factory=ReadOptions)  # with the separator and decimal mark as found
    numeric: tuple[str, ...] = ()  # the columns that can show a new table's decimal mark
    header_labels: tuple[str, ...] = ()  # units and the like, from below the training table's column names
    framing: Framing = field(default_factory=lambda: Framing("array"))

    @classmethod
    def of(cls, data: Data, *, predictors: Sequence[str] | None = None) -> "Schema":
        """The schema of rows of which only the coding is known. `predictors` may be more than `data` has."""
        middle = None
        if data.lonlat and data.coords is not None and set(data.coord_names[:1]) & set(data.features):
            middle = float(data.coords[:, 0].min() + data.coords[:, 0].max()) / 2
        return cls(
            features=data.features,
            predictors=tuple(predictors or data.features),
            formats={
                name: ColumnFormat(name=name, kind="text", levels=levels)
                for name, levels in data.levels.items()
            },
            target=data.target,
            classes=data.classes,
            positive=data.positive,
            declared_kind=data.declared_kind,
            question=data.question,
            derivations=data.derivations,
            coord_names=data.coord_names,
            lonlat=data.lonlat,
            crs=data.crs,
            middle_longitude=middle,
            framing=data.framing.keep(data.features),
        )

    def to_dict(self) -> dict[str, Any]:
        return with_lists(vars(self)) | {
            "formats": [column.to_dict() for column in self.formats.values()],
            "role_formats": {role: column.to_dict() for role, column in self.role_formats.items()},
            "options": with_lists(self.options.stated()),
            "framing": self.framing.to_dict(),
            "question": self.question.to_dict(),
            "derivations": [derivation_to_dict(derivation) for derivation in self.derivations],
            "declared_kind": self.declared_kind and self.declared_kind.name,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Schema":
        parts = with_tuples(stored)
        parts["formats"] = {column["name"]: ColumnFormat.from_dict(column) for column in stored["formats"]}
        parts["role_formats"] = {
            role: ColumnFormat.from_dict(column) for role, column in stored["role_formats"].items()
        }
        parts["options"] = ReadOptions(**stored["options"])
        parts["framing"] = Framing.from_dict(stored["framing"])
        parts["declared_kind"] = TARGET_KINDS.get(stored["declared_kind"])
        parts["derivations"] = tuple(map(derivation_from_dict, stored["derivations"]))
        parts["question"] = Question(**stored["question"])
        return cls(**parts)

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        known = (self.formats[name] for name in self.features if name in self.formats)
        return {column.name: column.levels for column in known if column.kind == "text"}

    @property
    def dated(self) -> frozenset[str]:
        """The predictors that hold dates, which are coded as days since 1970."""
        return frozenset(name for name, column in self.formats.items() if column.kind == "date")

    def for_model(
        self, features: Sequence[str], *, effort: str | None = None, roles: Collection[str] = ()
    ) -> "Schema":
        """The schema cut to what one model needs. `roles` are among "groups", "time" and "coords"."""
        if strange := [name for name in features if name not in self.features]:
            raise unknown("predictor", strange[0], self.features)
        if lacking := [role for role in roles if _MODEL_ROLES[role][0] not in self.role_formats]:
            raise InputError(
                f"The model reads {listing(lacking)}, which the training rows lack; declare that role."
            )
        if self.question.horizon is not None:  # they say which past is a row's own
            roles = {*roles, "time", *(self.role_formats.keys() & {"groups"})}
        wanted = {*features, effort}
        return replace(
            self,
            features=tuple(features),
            formats={name: column for name, column in self.formats.items() if name in wanted},
            effort=effort,
            needed_roles=tuple(
                needed for role in _MODEL_ROLES if role in roles for needed in _MODEL_ROLES[role]
            ),
            framing=self.framing.keep(features),
        )

    def for_rows(self, training: Data, roles: Collection[str] = ()) -> "Schema":
        """The schema of a model whose training rows hold just the columns that it reads."""
        return self.for_model(training.features, effort=next(iter(training.efforts), None), roles=roles)

    def extended(self, table: Table | ArrayTable, role_columns: Mapping[str, str]) -> "Schema":
        """The schema with the categories and groups that only an adapted table has, after the known ones."""

        def with_unseen(known: ColumnFormat, column: Column) -> ColumnFormat:
            return replace(known, levels=(*known.levels, *code_labels(column, known.levels)[1]))

        formats, role_formats = dict(self.formats), dict(self.role_formats)
        coder = ColumnCoder(table, self.options)
        for name, spelled in find_all(self.levels, table.names).items():
            formats[name] = with_unseen(formats[name], coder.column(spelled, formats[name]))
        if "groups" in role_formats and "groups" in role_columns:
            groups = self._role(coder, "groups", role_columns["groups"])
            role_formats["groups"] = with_unseen(role_formats["groups"], groups)
        return replace(self, formats=formats, role_formats=role_formats)

    def coded_as(self, data: Data, groups: tuple[str, ...]) -> "Schema":
        """The schema with the categories and classes of these rows, and these labels for their groups."""
        labels = {"target": tuple(map(label_text, data.classes)), "groups": groups}
        return replace(
            self,
            formats={
                name: replace(column, levels=data.levels.get(name, column.levels))
                for name, column in self.formats.items()
            },
            role_formats={
                role: replace(column, levels=labels.get(role) or column.levels)
                for role, column in self.role_formats.items()
            },
            classes=data.classes,
            positive=data.positive,
            derivations=data.derivations,
        )

    def open(self, source: object, options: ReadOptions | None = None) -> Table:
        """The first half of `read`: a table that can be both read and written back."""
        return self._open(source, options, self.needed, verbatim=True, every_row=True)

    def read(self, source: object, options: ReadOptions | None = None) -> Data:
        """Every row of a path, Table, frame, array or list, in the training coding and without a target.

        `options` override the training table's, field by field.
        """
        if isinstance(source, np.ndarray | list | tuple):
            return self.code(self._from_array(source, options))
        return self.code(self._open(source, options, self.needed, every_row=True))

    def read_observations(
        self, source: object, options: ReadOptions | None
    ) -> tuple[Data, "Schema", list[Note]]:
        """A table's rows that have a value for every role, as training rows must.

        Also return a schema that has gained any groups that only they have, and notes on the other rows.
        """
        roles = {role: known.name for role, known in self.role_formats.items()}
        table = self._open(source, options, [*self.needed, self.target])
        table = self._grouped(table) if "groups" in roles else table
        own = find_all([*roles.values(), *self.needed], table.names)
        if lacking := [name for name in (self.target, *self.needed) if name not in own]:
            raise InputError(f"The observations lack {listing(lacking)}; they have {listing(table.names)}.")
        roles = {role: own[name] for role, name in roles.items() if name in own and role != "id"}
        notes = []
        for role, name in roles.items():
            is_blank = table.column(name).absent
            if is_blank.all():
                raise InputError(f"None of the observations has a value in {name!r}; fill it in.")
            if is_blank.any():
                notes.append(Note("dropped-without-role", count=int(is_blank.sum()), role=role, name=name))
                table = table.take(np.flatnonzero(~is_blank))
        schema = replace(self, role_formats=self.extended(table, roles).role_formats)
        return schema.code(table, roles), schema, notes

    def open_test_table(self, source: object, target: str, options: ReadOptions | None) -> Table:
        """A table whose columns are read as the training table's were, with its target under this name."""
        table = self.located(self._open(source, options, [*self.features, target]))
        formats = {column.name: column for role, column in self.role_formats.items() if role != "target"}
        formats |= {name: self.formats[name] for name in self.features if name in self.formats}
        if "target" in self.role_formats:
            formats[target] = self.role_formats["target"]
        coder = ColumnCoder(table, self.options)
        spellings = find_all(formats, table.names)
        return replace(table, known={spellings[name]: coder.format(formats[name]) for name in spellings})

    def adapt(self, table: Table, *, same_file: bool = False) -> Table:
        """The table with the training table's options, and its decimal mark unless it shows the other."""
        options = self.options.for_cells().overridden_by(table.options)
        shown = None if same_file else table.shown_decimal({*find_all(self.numeric, table.names).values()})
        decimal = options.decimal or shown or self.options.decimal or table.decimal
        if table.parsed_decimal:
            # Parsing has lost the spelling of labels such as 1.10, and may have used the wrong mark.
            formats = (*self.formats.values(), *self.role_formats.values())
            labels = find_all(
                (column.name for column in formats if column.kind == "text"), table.names
            ).values()
            doubtful = labels if table.parsed_decimal == (decimal or ".") else table.names
            if any(table.frame[name].dtype.is_float() for name in doubtful):
                table = as_written(table)
        return replace(table, options=options, decimal=decimal)

    def code(self, table: Table | ArrayTable, role_columns: Mapping[str, str] | None = None) -> Data:
        """An adapted table's rows. Test rows have `role_columns`, and unseen classes follow the known."""
        if role_columns is not None and "target" in self.role_formats.keys() - role_columns.keys():
            raise InputError("The test rows have no target; name its column with target=.")
        if isinstance(table, Table) and role_columns is None and set(self.coord_names) & set(self.needed):
            table = self.located(table)
        roles = list(self.needed_roles)
        if role_columns is None and "groups" not in roles and self._has_known_groups(table):
            roles.append("groups")  # the model doesn't read them, but a row of an unknown group is flagged
        if role_columns is None and self._has_weights(table):
            roles.append("weights")  # they may tell how precise a row is, and so how wide its interval
        if isinstance(table, Table) and role_columns is None and "groups" in roles:
            table = self._grouped(table)
        own = {role: name for role, name in (role_columns or {}).items() if role != "id"}
        needed_roles = {role: self.role_formats[role].name for role in roles if role not in own}
        efforts = [] if self.effort is None else [self.effort]
        needed = [*self.features, *efforts, *needed_roles.values()]
        matched = find_all(needed, table.names)
        if lacking := [name for name in dict.fromkeys(needed) if name not in matched]:
            remedy = f"add or rename columns (it has {listing(table.names, most=24)})"
            if any(isinstance(step, RasterLayers) and step.makes(lacking[0]) for step in self.derivations):
                remedy += ", or read the layers at its coordinates with --rasters"
            raise InputError(f"The model needs {listing(lacking)}, which the table lacks; {remedy}.")
        coder = ColumnCoder(table, self.options)
        data = Data(
            X=self._predictors(coder, [matched[name] for name in self.features]),
            y=np.zeros(len(table), dtype=np.intp if self.classes else np.float64),
            features=self.features,
            target=self.target,
            levels=self.levels,
            classes=self.classes,
            positive=self.positive,
            declared_kind=self.declared_kind,
            question=self.question,
            derivations=self.derivations,
            coord_names=self.coord_names,
            lonlat=self.lonlat,
            crs=self.crs,
            efforts={name: coder.effort(matched[name], self.formats.get(name)) for name in efforts},
            framing=self.framing,
        )
        by_role = {role: self._role(coder, role, name) for role, name in own.items()}
        for role, column in by_role.items():
            if column.absent.any():
                raise InputError(
                    f"Row {table.row_numbers[np.argmax(column.absent)]} lacks {ROLE_NOUNS[role]} in "
                    f"{column.name!r} when it is read like the training rows; correct the cell, or empty it."
                )
        by_role |= {role: self._role(coder, role, matched[name]) for role, name in needed_roles.items()}
        groups = self.role_formats["groups"].levels if "groups" in self.role_formats else ()
        return with_roles(data, by_role, groups, table.row_numbers)

    def _predictors(self, coder: ColumnCoder, names: Sequence[str]) -> Floats:
        X = coder.predictors(names, [self.formats.get(name) for name in self.features])
        if self.middle_longitude is not None and self.coord_names[0] in self.features:
            X = X.copy()  # it may be the user's own array
            at = self.features.index(self.coord_names[0])
            X[:, at] = wrapped(X[:, at], self.middle_longitude - 180)
        return X

    def _role(self, coder: ColumnCoder, role: str, name: str) -> Column:
        known = self.role_formats.get(role)
        if known is None and role == "target" and self.classes:
            known = ColumnFormat(name=name, kind="text", levels=tuple(map(label_text, self.classes)))
        return coder.role(role, name, known)

    def _has_weights(self, table: Table | ArrayTable) -> bool:
        known = self.role_formats.get("weights")
        return not self.classes and known is not None and bool(find(known.name, table.names))

    def _has_known_groups(self, table: Table | ArrayTable) -> bool:
        if self.question.groups != "same":
            return False
        if find(self.role_formats["groups"].name, table.names):
            return True
        return bool(self.group_columns) and all(find(name, table.names) for name in self.group_columns)

    def _grouped(self, table: Table) -> Table:
        if not self.group_columns or (name := self.role_formats["groups"].name) in table.names:
            return table
        return with_combination(table, name, [table.column_name(column) for column in self.group_columns])

    def located(self, table: Table) -> Table:
        """A table's geometry stands in for the training rows' coordinate columns, in their system."""
        geometry, names = table.geometry, self.coord_names
        if geometry is None or not names:
            return table
        matched = tuple(find_all(names, table.names).values())
        if len(matched) == 2 and matched != geometry.copies_in(table.frame):
            return table  # it has such columns, and they are not the geometry again
        crs = self.crs or (WGS84 if self.lonlat else None)
        if crs is None and geometry.system and geometry.crs.is_geographic:
            raise InputError(
                f"The shapes in {geometry.name!r} are in degrees, but the training rows' projection is not "
                "known; reproject them to it."
            )
        return table.with_coordinates(matched if len(matched) == 2 else names, crs)

    @property
    def needed(self) -> list[str]:
        """The columns that new rows must have."""
        efforts = [] if self.effort is None else [self.effort]
        roles = [self.role_formats[role].name for role in self.needed_roles]
        return list(dict.fromkeys([*self.features, *efforts, *roles]))

    def role_name(self, role: str) -> str:
        """A role's name for users: that of its column, if it has just one."""
        return self.role_formats[role].name if role in self.role_formats else role

    def _open(self, source: object, options: ReadOptions | None, needed: Sequence[str], **how: bool) -> Table:
        table = read_like(source, self.options, options, needed, **how)
        check_label_rows(table.label_rows, self.header_labels)
        return self.adapt(table)

    def _from_array(self, source: object, options: ReadOptions | None) -> Table | ArrayTable:
        X, needed = as_rows(source), self.needed
        names = self.predictors if X.shape[1] == len(self.predictors) else self.features
        if lacking := sorted({*needed} - {*names}):
            what = "effort column" if lacking == [self.effort] else "columns"
            raise InputError(
                f"The model needs the {what} {listing(lacking)}; give a frame with named columns."
            )
        if X.shape[1] != len(names):
            raise InputError(
                f"The array has {X.shape[1]} columns, and the model needs {len(names)}: {listing(names)}."
            )
        table = ArrayTable(X=X, features=names, options=self.options.for_cells().overridden_by(options))
        if X.dtype.kind in "OU" and any(table.column(name).kind == "text" for name in names):
            return self.adapt(table.as_table(names))
        return table
