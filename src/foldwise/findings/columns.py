"""Columns that might hold groups, time or coordinates, going by their names and values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.tables.names import names_a_time, words
from foldwise.tables.roles.group_names import names_a_group

_AXES = (("longitude", "latitude"), ("long?|lng", "lat"), ("easting", "northing"), ("x", "y"))
_TAXA = {"species", "genus", "taxon", "taxa"}  # as predictors they are meant to be known
_OTHER_COLUMNS = 12  # each must be read from the table


@dataclass(frozen=True, eq=False)
class ScreenedColumn:
    name: str
    values: NDArray[Any]
    quantity: bool

    def numbers(self, rows: Ints | slice = slice(None)) -> Floats:
        """The values as numbers: text by its sorted position, and NaN for a missing number or date."""
        values = self.values[rows]
        if values.dtype.kind == "M":
            return np.where(np.isnat(values), np.nan, values.astype(np.int64))
        if values.dtype.kind in "biuf":
            return values.astype(np.float64)
        return np.unique(values.astype(str), return_inverse=True)[1].astype(np.float64)

    @property
    def named_like_groups(self) -> bool:
        return names_a_group(self.name)

    @property
    def like_time(self) -> bool:
        return self.values.dtype.kind == "M" or (self.quantity and names_a_time(self.name))


def columns_to_screen(data: Data) -> list[ScreenedColumn]:
    """The predictors, and the likeliest of the table's other columns."""
    suspects = [
        ScreenedColumn(name, data.X[:, at], name not in data.levels)
        for at, name in enumerate(data.features)
        if _TAXA.isdisjoint(words(name))
    ]
    taken = {*data.features, data.target}
    others = [name for name in data.columns if name not in taken]
    likely = {name for pair in axis_names([*data.features, *others]) for name in pair}
    likely |= {name for name in others if names_a_group(name) or names_a_time(name)}
    for name in sorted(others, key=lambda name: name not in likely)[:_OTHER_COLUMNS]:
        values = data.columns[name]
        suspects.append(ScreenedColumn(name, values, values.dtype.kind in "iuf"))
    return suspects


def axis_names(names: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs of names that differ only as x does from y."""
    spelled = {name.lower(): name for name in names}
    for across, up in _AXES:
        form = re.compile(rf"(|.*[\W_]|utm|coords?|point|decimal)(?:{across})(|[\W_].*|coords?|utm)")
        for folded, name in spelled.items():
            if (match := form.fullmatch(folded)) and (other := f"{match[1]}{up}{match[2]}") in spelled:
                yield name, spelled[other]
