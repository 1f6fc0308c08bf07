"""Which new rows have a formula's levels, or a random effect's group, that the training rows lacked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.models.formulas.groupings import Grouping

_MOST = 0.5  # of the held-out rows


@dataclass(frozen=True, eq=False)
class _Combinations:
    """Some columns' combinations, as an `Extent`. A new one is outside, unless most held out were new."""

    columns: tuple[str, ...]
    training: Data

    def is_new(self, data: Data) -> Bools:
        return self._numbers(data) < 0

    def reach(self, splits: Sequence[tuple[Ints, Ints]]) -> list[float]:
        """The share of held-out rows with a new combination."""
        numbers = self._numbers(self.training)
        new = [(numbers[rows] < 0) | ~np.isin(numbers[rows], numbers[train]) for train, rows in splits]
        return [float(np.concatenate(new).mean())]

    def outside(self, data: Data, reach: Sequence[float], stretch: float = 1) -> Bools:
        return np.asarray(self.is_new(data) & (reach[0] < _MOST))

    def novelty(self, data: Data) -> Floats:
        """1 for a new combination."""
        return self.is_new(data).astype(np.float64)

    def _numbers(self, data: Data) -> Ints:
        return self._grouping.numbers(self._values(data))

    def _values(self, data: Data) -> dict[str, Floats]:
        return dict(zip(self.columns, data.keep(self.columns).X.T, strict=True))

    @cached_property
    def _grouping(self) -> Grouping:
        return Grouping.learn(self.columns, self._values(self.training))


class FactorLevels(_Combinations):
    """The levels of a factor of numbers, or the combinations of levels in an interaction."""

    @property
    def name(self) -> str:
        return f"levels of {':'.join(self.columns)}"

    def is_new(self, data: Data) -> Bools:
        """The rows with a new level. A blank is a gap, and no level."""
        return np.asarray(super().is_new(data) & ~np.isnan(data.keep(self.columns).X).any(axis=1))


class RandomGroups(_Combinations):
    """One random effect's groups. A blank is a new group."""

    @property
    def name(self) -> str:
        return f"groups of {':'.join(self.columns)}"

    def unvalidated(self, data: Data, reach: Sequence[float]) -> Bools:
        """The rows in new groups where held-out rows were in known ones, or the reverse."""
        return np.asarray(self.is_new(data) == (reach[0] < _MOST))
