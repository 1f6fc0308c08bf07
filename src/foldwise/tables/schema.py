"""How a model's training rows were coded, so that other rows can be coded the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.data import Data, Label
from foldwise.errors import InputError, listing
from foldwise.tables.column import Column, label_text, recode
from foldwise.tables.names import find, folded
from foldwise.tables.numeric import matrix
from foldwise.tables.options import ReadOptions, option
from foldwise.tables.reading import read_table
from foldwise.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Schema:
    """Use it to give new or sealed rows to a fitted model. Unseen categories get the next free code."""

    features: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]
    target: str
    classes: tuple[Label, ...] = ()
    positive: int = 1
    predictors: tuple[str, ...]  # all of the training table's, in the order of an array's columns
    effort: str | None = None

    @classmethod
    def of(cls, data: Data, *, predictors: Sequence[str] | None = None) -> "Schema":
        """For rows of which only the coding is known. `predictors` are all of them, if `data` has fewer."""
        return cls(
            features=data.features,
            levels=data.levels,
            target=data.target,
            classes=data.classes,
            positive=data.positive,
            predictors=tuple(predictors or data.features),
        )

    def to_dict(self) -> dict[str, Any]:
        lists = {name: list(getattr(self, name)) for name in ("features", "classes", "predictors")}
        return asdict(self) | lists | {"levels": {name: list(each) for name, each in self.levels.items()}}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Schema":
        parts: dict[str, Any] = {name: tuple(stored[name]) for name in ("features", "classes", "predictors")}
        parts["levels"] = {name: tuple(each) for name, each in stored["levels"].items()}
        return cls(**{**stored, **parts})

    def for_model(
        self, features: Sequence[str], *, effort: str | None = None, roles: Sequence[str] = ()
    ) -> "Schema":
        """Only what one model needs in order to predict."""
        if roles:
            raise NotImplementedError("Roles are not yet read from new rows.")
        levels = {name: self.levels[name] for name in features if name in self.levels}
        return replace(self, features=tuple(features), levels=levels, effort=effort)

    def open(self, source: object, options: ReadOptions | None = None) -> Table:
        """The first half of `read`: a table that can be both read and written back."""
        return read_table(source, options, verbatim=True)

    def read(self, source: object, options: ReadOptions | None = None) -> Data:
        """Every row of a path, Table, frame, array or list, in the training coding."""
        if not isinstance(source, np.ndarray | list | tuple):
            source = read_table(source, options)
        elif self.effort is not None:
            raise InputError(
                f"The model needs the effort column {self.effort!r}; give a frame with named columns."
            )
        elif np.shape(source)[1:] == (len(self.predictors),):
            source = np.asarray(source)[:, [self.predictors.index(name) for name in self.features]]
        X, columns = self._encode(source), {}
        if self.effort is not None:
            columns[self.effort] = replace(self, features=(self.effort,), levels={})._encode(source)[:, 0]
        return Data(
            X=X,
            y=np.zeros(len(X), dtype=np.intp if self.classes else float),
            features=self.features,
            levels=self.levels,
            target=self.target,
            classes=self.classes,
            positive=self.positive,
            columns=columns,
        )

    def _encode(self, rows: object) -> Floats:
        if isinstance(rows, np.ndarray | list | tuple):
            X = matrix(rows)
            if X.shape[1] != len(self.features):
                raise InputError(
                    f"The array has {X.shape[1]} columns, and the model needs {len(self.features)}: "
                    f"{listing(self.features)}."
                )
            return X
        table = read_table(rows)
        columns = [
            table.column(found, expect="text" if name in self.levels else "number").checked()
            for name, found in zip(self.features, self._match(table.names), strict=True)
        ]
        return self._stack(columns, len(table))

    def align(self, data: Data) -> Data:
        """Sealed rows, or another table's, in this coding. Unseen classes are added after the known ones."""
        names = self._match(data.features)
        columns = [
            Column(
                name=name,
                kind="text" if name in data.levels else "number",
                values=data.X[:, position],
                levels=data.levels.get(name, ()),
            )
            for name, position in zip(names, data.positions(names), strict=True)
        ]
        y, classes = self._target(data)
        X = data.X if names == list(data.features) and not (self.levels or data.levels) else None
        return replace(
            data,
            X=self._stack(columns, len(data)) if X is None else X,
            y=y,
            features=self.features,
            levels=self.levels,
            target=self.target,
            classes=classes,
            positive=self.positive,
        )

    def _match(self, names: Sequence[str]) -> list[str]:
        found = {name: find(name, names) for name in self.features}
        if lacking := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"The model needs {listing(lacking)}, which the table lacks; add or rename columns "
                f"(it has {listing(names, most=24)})."
            )
        return [match for match in found.values() if match is not None]

    def _stack(self, columns: Sequence[Column], rows: int) -> Floats:
        X = np.empty((rows, len(columns)))
        for position, (name, column) in enumerate(zip(self.features, columns, strict=True)):
            if name in self.levels:
                text, known = column.as_text(), self.levels[name]
                codes = [len(known) if at is None else at for at in _positions(text.levels, known)]
                X[:, position] = recode(text.values, [*codes, np.nan])
            elif column.kind == "text":
                X[:, position] = recode(column.values, [*_as_numbers(column), np.nan])
            else:
                X[:, position] = column.numbers()
        return X

    def _target(self, data: Data) -> tuple[Any, tuple[Label, ...]]:
        if not self.classes:
            if any(isinstance(label, str) for label in data.classes):
                raise InputError(f"The target {data.target!r} holds labels, but the model predicts a number.")
            return (np.array(data.classes, dtype=float)[data.y] if data.classes else data.y), ()
        labels, y = data.classes, data.y
        if not labels:
            found, y = np.unique(y, return_inverse=True)
            labels = tuple(int(each) if each.is_integer() else each for each in found.tolist())
        classes, codes = list(self.classes), np.zeros(len(labels), dtype=np.intp)
        known = _positions(labels, self.classes)
        for code in np.unique(y):
            at = known[code]
            codes[code] = len(classes) if at is None else at
            if at is None:
                classes.append(labels[code])
        return codes[y], tuple(classes)


def _positions(labels: Sequence[Label], known: Sequence[Label]) -> list[int | None]:
    """Where each label is among the known ones: as spelled, or else in another case or number format."""
    exact = {label_text(label): at for at, label in enumerate(known)}
    loose: dict[str, int | None] = {}
    for at, label in enumerate(known):
        loose[_loose(label)] = None if _loose(label) in loose else at
    return [exact.get(label_text(label), loose.get(_loose(label))) for label in labels]


def _loose(label: Label) -> str:
    text = folded(label_text(label)).removesuffix(".")
    whole, _, fraction = text.partition(".")
    if whole.isdecimal() and not fraction.strip("0"):
        return whole.lstrip("0") or "0"
    return {"true": "1", "false": "0"}.get(text, text)


def _as_numbers(column: Column) -> list[float]:
    try:
        return [float(level) for level in column.levels]
    except ValueError:
        raise InputError(
            f"Column {column.name!r} holds labels ({listing(column.levels, most=3)}), but the model was "
            f"fitted on numbers; correct them, or treat them as missing with {option('missing')}."
        ) from None
