"""One column once its meaning is known."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Bools, Floats, Ints
from foldwise.errors import InputError

Kind: TypeAlias = Literal["number", "flag", "date", "text"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Column:
    """Numbers and true/false flags are float64, dates datetime64[us], and text is positions in `levels`.

    An ambiguity waits in `problem` for `checked`, so it stops only an analysis that uses the column.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    problem: str | None = None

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
        found, positions = np.unique(self.values[present], return_inverse=True)
        if self.kind == "date":
            labels = np.datetime_as_string(found, unit="auto").tolist()
        else:
            labels = [label_text(bool(each) if self.kind == "flag" else each) for each in found.tolist()]
        levels, order = np.unique(np.array(labels, dtype=str), return_inverse=True)
        codes = np.full(len(present), np.nan)
        codes[present] = order[positions]
        return replace(self, kind="text", values=codes, levels=tuple(levels.tolist()))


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


def whole(values: Floats) -> bool:
    """Whether every value that is present is a whole number."""
    return not any((np.abs(part - np.rint(part)) > 0).any() for part in (values[:64], values))
