"""The groups of a random term: the combinations of its columns' values in the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Grouping:
    """Numbers the groups from 0. A row with a blank in any of the columns is in none of them."""

    columns: tuple[str, ...]
    keys: NDArray[Any]  # sorted

    @classmethod
    def learn(cls, columns: Sequence[str], values: Mapping[str, Floats]) -> "Grouping":
        named = ~np.any([np.isnan(values[name]) for name in columns], axis=0)
        return cls(tuple(columns), np.unique(_keys(columns, values)[named]))

    def __len__(self) -> int:
        return len(self.keys)

    def numbers(self, values: Mapping[str, Floats]) -> Ints:
        """Each row's group; -1 for a new group or a blank."""
        keys = _keys(self.columns, values)
        if not len(self):
            return np.full(len(keys), -1)
        places = np.searchsorted(self.keys, keys).clip(max=len(self) - 1)
        return np.where(self.keys[places] == keys, places, -1)


def _keys(columns: Sequence[str], values: Mapping[str, Floats]) -> NDArray[Any]:
    """One value for each row that can be sorted: the number itself, or the bytes of several."""
    if len(columns) == 1:
        return values[columns[0]]
    lines = np.column_stack([values[name] + 0.0 for name in columns])  # -0 becomes 0
    return np.ascontiguousarray(lines).view(f"S{lines.itemsize * len(columns)}")[:, 0]
