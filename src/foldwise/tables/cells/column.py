"""One column once its meaning is known."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.errors import InputError
from foldwise.core.notes import Note

Kind: TypeAlias = Literal["number", "flag", "date", "text"]
Axis: TypeAlias = Literal["x", "y"]
DigitLayout: TypeAlias = Literal["mm.yyyy", "mmyyyy", "ddmmyy", "ddmmyyyy", "ddmmyyyyhhmm"]
PeriodLayout: TypeAlias = Literal[
    "yyyymm", "yyyy.mm", "yyyyww", "yyyyddd", "yyyyq", "yyyyqq", "yyyy.q",
    "decimal months", "decimal days", "decimal years",
]  # fmt: skip
HEMISPHERES: dict[Axis, tuple[str, str]] = {"x": ("E", "W"), "y": ("N", "S")}  # the positive one first


@dataclass(frozen=True, kw_only=True)
class ColumnFormat:
    """What a column holds and how its cells are written: all that is needed to read more of them."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # in a Schema, groups and classes have them even if they are numbers
    unit: str | None = None
    decimal: str | None = None  # None if it is the table's, or no cell has one
    date_order: str | None = None
    first_year: int | None = None  # of the hundred that two-digit years stand for
    date_numbers: Literal["serial", "yyyymmdd"] | DigitLayout | PeriodLayout | None = None  # if not text
    zoned: bool = False  # whether the dates came with a time zone, and so are in UTC
    timed: bool = False  # whether they differ in their time of day
    span: tuple[float, float] | None = None  # the least and greatest number; none between is a missing code
    axis: Axis | None = None  # if it was read as a coordinate
    hemisphere: str | None = None  # of degrees and minutes that have no sign
    unsigned: bool = False  # whether decimal degrees lacked their sign too

    def to_dict(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value}
        return {"name": self.name} | with_lists(given)

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "ColumnFormat":
        return ColumnFormat(**with_tuples(stored))


def with_lists(values: Mapping[str, Any]) -> dict[str, Any]:
    """The mapping with its tuples as lists, as JSON holds them. `with_tuples` is the way back."""
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Column(ColumnFormat):
    """A column's values, with their format.

    Numbers and true/false flags are float64, dates datetime64[us], and text is positions in `levels`.

    An ambiguity waits in `problem` for `checked`, so it stops only an analysis that uses the column.
    """

    values: NDArray[Any]
    notes: tuple[Note, ...] = ()
    problem: str | None = None

    @property
    def format(self) -> ColumnFormat:
        return ColumnFormat(**{field.name: getattr(self, field.name) for field in fields(ColumnFormat)})

    def checked(self) -> "Column":
        if self.problem:
            raise InputError(self.problem)
        return self

    def take(self, rows: Ints | None) -> "Column":
        return self if rows is None else replace(self, values=self.values[rows])

    @property
    def absent(self) -> Bools:
        absent: Bools = np.isnan(self.values)
        return absent

    def numbers(self) -> Floats:
        """The column as a predictor; dates count days since 1970."""
        if self.kind == "date":
            days: Floats = (self.values - np.datetime64(0, "us")) / np.timedelta64(1, "D")
            return days
        return self.values

    def plain(self) -> NDArray[Any]:
        """The values themselves, with None for missing text."""
        return decode(self.values, self.levels) if self.kind == "text" else self.values

    def as_text(self) -> "Column":
        """The same column as labels, spelled one way whatever type the file gave them."""
        if self.kind == "text":
            return self
        present = ~self.absent
        distinct, positions = np.unique(self.values[present], return_inverse=True)
        if self.kind == "date":
            labels = np.datetime_as_string(distinct, unit="auto").tolist()
        else:
            labels = [
                label_text(bool(value) if self.kind == "flag" else value) for value in distinct.tolist()
            ]
        levels, order = np.unique(np.array(labels, dtype=str), return_inverse=True)
        codes = np.full(len(present), np.nan)
        codes[present] = order[positions]
        return Column(
            name=self.name,
            kind="text",
            values=codes,
            levels=tuple(levels.tolist()),
            notes=self.notes,
            problem=self.problem,
        )


@dataclass(frozen=True)
class Doubt:
    """A cell that reads in several ways, and the option that chooses between them."""

    at: int
    readings: str
    option: str
    choices: tuple[str | int, ...]


def describe_cell(name: str, row: int, value: object) -> str:
    """The opening of a message about one cell."""
    shown = repr(value if len(value) < 60 else value[:57] + "...") if isinstance(value, str) else value
    return f"Column {name!r} has {shown} in row {row}"


def label_text(label: object) -> str:
    """A label as text, in which 12 and 12.0 are the same."""
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return str(label)


def recode(codes: Floats, new: NDArray[Any] | list[Any]) -> NDArray[Any]:
    """Give each code its entry in `new`, whose last entry is for missing values."""
    return np.asarray(new)[np.where(np.isnan(codes), len(new) - 1, codes).astype(np.intp)]


def decode(codes: Floats, levels: tuple[str, ...]) -> NDArray[Any]:
    return recode(codes, np.array([*levels, None], dtype=object))


def extremes(values: Floats) -> tuple[float, float]:
    """The least and greatest value that is present; inf and -inf if none is."""
    return float(np.fmin.reduce(values, initial=np.inf)), float(np.fmax.reduce(values, initial=-np.inf))


def whole(values: Floats) -> bool:
    """Whether every value that is present is a whole number."""
    return not any((np.abs(part - np.rint(part)) > 0).any() for part in (values[:64], values))
