"""Which new rows are in a mixed model's known groups, and whether validation spoke for their kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.models.formulas.groupings import Grouping

_MOST = 0.5  # of the held-out rows


@dataclass(frozen=True, eq=False)
class RandomGroups:
    """One random effect's groups, as an `Extent`. A new one is outside, unless most held out were new."""

    columns: tuple[str, ...]
    training: Data

    @property
    def name(self) -> str:
        return f"groups of {':'.join(self.columns)}"

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        """The share of held-out rows in a new group."""
        groups = self._numbers(self.training)
        new = [(groups[rows] < 0) | ~np.isin(groups[rows], groups[train]) for train, rows in splits]
        return [float(np.concatenate(new).mean())]

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        return np.asarray((self._numbers(data) < 0) & (reach[0] < _MOST))

    def novelty(self, data: Data) -> Floats:
        """1 for a new group."""
        return (self._numbers(data) < 0).astype(np.float64)

    def unvalidated(self, data: Data, reach: Sequence[float]) -> Bools:
        """The rows in new groups where held-out rows were in known ones, or the reverse."""
        return np.asarray((self._numbers(data) < 0) == (reach[0] < _MOST))

    def _numbers(self, data: Data) -> Ints:
        return self._grouping.numbers(self._values(data))

    def _values(self, data: Data) -> dict[str, Floats]:
        return dict(zip(self.columns, data.keep(self.columns).X.T, strict=True))

    @cached_property
    def _grouping(self) -> Grouping:
        return Grouping.learn(self.columns, self._values(self.training))
