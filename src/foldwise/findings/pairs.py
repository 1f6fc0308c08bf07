"""Pairs of neighbouring rows, and how alike their targets are. Most screens are built from these."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data


@dataclass(frozen=True, eq=False)
class RowPairs:
    first: Ints
    second: Ints

    @classmethod
    def in_order(cls, values: NDArray[Any], rows: Ints) -> "RowPairs":
        """Each of `rows` with the next by value. Ties keep their order in `rows`, so shuffle those."""
        ordered = rows[np.argsort(values[rows], kind="stable")]
        return cls(ordered[:-1], ordered[1:])

    @classmethod
    def nearest(cls, points: Floats, rows: Ints) -> "RowPairs":
        """Each of `rows` with the nearest other one; a mutual pair counts once."""
        from scipy.spatial import KDTree

        nearest = KDTree(points[rows]).query(points[rows], k=2)[1]
        own = np.arange(len(rows))
        other = np.where(nearest[:, 0] == own, nearest[:, 1], nearest[:, 0])
        return cls(rows, rows[other]).where((other[other] != own) | (own < other))

    def __len__(self) -> int:
        return len(self.first)

    def where(self, kept: Bools) -> "RowPairs":
        return RowPairs(self.first[kept], self.second[kept])

    def agree(self, values: NDArray[Any]) -> Bools:
        return np.asarray(values[self.first] == values[self.second])


@dataclass(frozen=True, eq=False)
class SampledTarget:
    """The target of a sample of rows, ready to be compared within pairs."""

    values: NDArray[Any]  # per row of the table: classes, or ranks so that no outlier decides
    classes: bool
    chance: float  # the mean difference between two of the sampled rows taken at random

    @classmethod
    def of(cls, data: Data, rows: Ints) -> "SampledTarget":
        _, kind, counts = np.unique(data.y[rows], return_inverse=True, return_counts=True)
        if data.classes:
            return cls(data.y, True, 1 - float(np.square(counts / len(rows)).sum()))
        ranks = np.zeros(len(data))
        ranks[rows] = (counts.cumsum() - counts / 2)[kind]
        return cls(ranks, False, 2 * float(ranks[rows].var()))

    def similarity(self, pairs: RowPairs) -> float:
        """1 where paired rows have the same target and 0 where they are no more alike than any two.

        For pairs in a column's order this is the share of the target's variation that the column explains,
        whatever the shape of the relation.
        """
        if not len(pairs) or not self.chance:
            return 0.0
        first, second = self.values[pairs.first], self.values[pairs.second]
        difference = first != second if self.classes else np.square(first - second)
        return 1 - float(difference.mean()) / self.chance


def sample(rows: int | Ints, most: int, random: np.random.Generator) -> Ints:
    """Up to `most` of the rows, in random order."""
    size = rows if isinstance(rows, int) else len(rows)
    return random.choice(rows, min(most, size), replace=False).astype(np.intp)
