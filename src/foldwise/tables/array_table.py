"""NumPy arrays as a table. Numbers are not copied, and need no polars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError
from foldwise.tables.cells.column import Axis, Column, ColumnFormat, Kind
from foldwise.tables.cells.conforming import conform
from foldwise.tables.cells.labels import respell
from foldwise.tables.cells.missing import possible_codes
from foldwise.tables.files.reading import read_table
from foldwise.tables.names import distinct
from foldwise.tables.options import ReadOptions
from foldwise.tables.table import Table


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayTable:
    """A matrix of predictors and more arrays beside it, with columns like a Table's."""

    X: NDArray[Any]
    features: tuple[str, ...]
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    others: tuple[str, ...] = ()  # the arrays without a role
    positions: Ints | None = None  # set by `take`: which of the arrays' rows these are
    options: ReadOptions = field(default_factory=ReadOptions)
    _columns: dict[str, Column] = field(default_factory=dict, repr=False)  # whole, and shared with the parts
    _tables: dict[str, Table] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def row_numbers(self) -> Ints:
        return np.arange(len(self.X)) if self.positions is None else self.positions

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.features, *self.arrays]))

    def take(self, rows: Ints) -> "ArrayTable":
        return replace(self, positions=self.row_numbers[rows])

    def column(self, name: str, *, expect: Kind | Axis | None = None) -> Column:
        values = self._array(name)
        column = self._whole_column(name).take(self.positions)
        if column.kind == "text" and expect == "date":
            return self._text_table(name).column(name, expect="date")
        if column.kind == "text" and values.dtype == object and self.positions is not None:
            values = values[self.positions]
            if not any(isinstance(value, str) for value in values):  # the text was in other rows
                return _column(name, values)
        return column

    def read(self, name: str, known: ColumnFormat) -> Column:
        """The named column, read as the training rows' was."""
        column = self.column(name)
        if known.kind == "text":
            return respell(column, known, self.options, known.decimal, with_gaps=name not in self.arrays)
        if column.kind == "text":
            return self._text_table(name).read(name, known)
        if column.kind == known.kind and known.span is None and not self.options.missing:
            return column  # trained on arrays, whose numbers are never codes
        return conform(column, known, self.options, self.row_numbers)

    def numbers(
        self, names: Sequence[str], formats: Sequence[ColumnFormat | None]
    ) -> tuple[Floats, list[int]]:
        """A copy of these columns, made at once, and which of them still have to be `read` one by one."""
        position = {name: at for at, name in enumerate(self.features)}
        if self.X.dtype.kind not in "biuf" or any(name not in position for name in names):
            return np.empty((len(self), len(names))), list(range(len(names)))
        X = self.X if self.positions is None else self.X[self.positions]
        if tuple(names) != self.features or X is self.X:
            X = X.take([position[name] for name in names], axis=1)
        X = matrix(X)
        known = {at: column_format for at, column_format in enumerate(formats) if column_format is not None}
        unread = {
            at
            for at, column_format in known.items()
            if column_format.kind in ("text", "date") or column_format.unit or self.options.missing
        }
        if any(column_format.span for column_format in known.values()):
            low, high = np.fmin.reduce(X).tolist(), np.fmax.reduce(X).tolist()
            unread |= {
                at
                for at, column_format in known.items()
                if possible_codes(low[at], high[at], column_format.span)
            }
        return X, sorted(unread)

    def as_table(self, names: Sequence[str]) -> Table:
        """All rows of these columns, for text that has to be parsed."""
        import polars as pl

        columns = (self._whole_column(name) for name in names)
        frame = pl.DataFrame(
            {
                column.name: pl.Series(column.levels, dtype=pl.String).gather(
                    pl.Series(column.values, nan_to_null=True).cast(pl.Int64)
                )
                if column.kind == "text"
                else column.values
                for column in columns
            }
        )
        return replace(read_table(frame), options=self.options, row_numbers=np.arange(len(self.X)))

    def _array(self, name: str) -> NDArray[Any]:
        return self.arrays[name] if name in self.arrays else self.X[:, self.features.index(name)]

    def _whole_column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = _column(name, self._array(name))
        return self._columns[name]

    def _text_table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = self.as_table([name])
        return self._tables[name] if self.positions is None else self._tables[name].take(self.positions)


def as_array(given: object) -> NDArray[Any]:
    """An array of the values as they are, in which whatever is masked is missing."""
    if isinstance(given, list | tuple) and any(map(np.ma.isMaskedArray, given)):
        given = np.ma.stack(given)
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        blank: Any = None
        if given.dtype.kind == "f" or (given.dtype.kind in "iu" and given.ndim == 2):
            blank = np.nan
        elif given.dtype.kind == "M":
            blank = np.datetime64("NaT")
        return np.where(given.mask, blank, given.data)
    values = np.asarray(given)
    # NumPy would turn the numbers in a list with text into text.
    return np.asarray(given, dtype=object) if values.dtype.kind == "U" and values is not given else values


def as_rows(X: object) -> NDArray[Any]:
    try:
        values = as_array(X)
    except ValueError:
        raise InputError("The rows of X differ in length; give every row a value for each column.") from None
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim != 2 or not len(values):
        raise InputError(f"X must be a dense array with rows and columns, but its shape is {values.shape}.")
    return values


def matrix(X: ArrayLike) -> Floats:
    """Predictors as rows of float64, without infinite values."""
    values = as_rows(X)
    try:
        numbers = values.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError("X must be a dense array of numbers; for categories, use a frame.") from None
    _check_finite("X", numbers)
    return numbers


def from_arrays(
    X: ArrayLike,
    features: Sequence[str] | None,
    target: str,
    by_role: Mapping[str, ArrayLike | None],
    others: Mapping[str, ArrayLike],
) -> tuple[ArrayTable, dict[str, str]]:
    """The table, and the name of each role's column in it."""
    values = matrix(X)
    rows, width = values.shape
    names = [f"x{at}" for at in range(width)] if features is None else [str(name) for name in features]
    if len(set(names)) != width or len(names) != width:
        raise InputError(
            f"X has {width} columns, so features needs {width} different names, not {len(set(names))}."
        )
    given = {role: as_array(array) for role, array in by_role.items() if array is not None}
    if "coords" in given:
        coords = given.pop("coords")
        if coords.shape != (rows, 2):
            raise InputError(f"coords must have the shape ({rows}, 2), x then y, not {coords.shape}.")
        given |= {"x": coords[:, 0], "y": coords[:, 1]}
    wanted = [{"target": target, "x": "coords_x", "y": "coords_y"}.get(role, role) for role in given]
    role_columns = dict(zip(given, distinct(wanted, taken=[*names, *others]), strict=True))
    arrays = {role_columns[role]: array for role, array in given.items()}
    arrays |= {name: as_array(array) for name, array in others.items()}
    for name, array in arrays.items():
        if array.shape not in ((rows,), (rows, 1)):
            raise InputError(
                f"X has {rows:,} rows, but {name} has the shape {array.shape}; give one value per row."
            )
        arrays[name] = array.reshape(rows)
    return ArrayTable(X=values, features=tuple(names), arrays=arrays, others=tuple(others)), role_columns


def _column(name: str, values: NDArray[Any]) -> Column:
    if values.dtype.kind == "M":
        return Column(name=name, kind="date", values=values.astype("datetime64[us]"))
    absent = np.zeros(len(values), dtype=bool)
    flags = values.dtype == bool
    if values.dtype == object:
        absent = np.fromiter(map(_is_absent, values), dtype=bool, count=len(values))
        types = set(map(type, values[~absent]))
        flags = bool(types) and types <= {bool, np.bool_}
        if all(issubclass(value_type, int | float | np.number | np.bool_) for value_type in types):
            numbers = np.where(absent, np.nan, values).astype(np.float64)
            if float in types or not (np.abs(numbers) >= 2**53).any():
                values = numbers
    if values.dtype.kind in "bf" or (values.dtype.kind in "iu" and np.abs(values).max() < 2**53):
        numbers = values.astype(np.float64, copy=False)
        _check_finite(name, numbers)
        return Column(name=name, kind="flag" if flags else "number", values=numbers)
    codes = np.full(len(values), np.nan)
    levels, codes[~absent] = np.unique(values[~absent].astype(str), return_inverse=True)
    return Column(name=name, kind="text", values=codes, levels=tuple(levels.tolist()))


def _is_absent(value: Any) -> bool:
    if isinstance(value, str | int | float):
        return value != value
    return value is None or str(value) in ("nan", "NaT", "<NA>")


def _check_finite(name: str, values: Floats) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        place = ", ".join(map(str, np.argwhere(infinite)[0]))
        raise InputError(f"{name}[{place}] is infinite; correct it, or make it NaN to treat it as missing.")
