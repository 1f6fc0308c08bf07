"""Rows that lack predictors, whose intervals rest on the held-out rows that lacked the same."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.inference.conformal import Conformal, fewest_units


@dataclass(frozen=True, eq=False)
class GapKinds:
    """A row is of one kind for each predictor that it lacks, and of one for how many it lacks.

    Its interval is the widest that any of its kinds needs, and at least that of a complete row.
    """

    lacking: Bools  # of the held-out rows, by predictor
    conformal: Conformal

    def error_bounds(self, lacking: Bools, level: float) -> Floats:
        """The lowest and highest error of each new row; NaN if too few held-out rows were of its kind."""
        complete = self.lacking.sum(axis=1) == 0
        usual = self.conformal.among(complete) if complete.sum() >= fewest_units(level) else self.conformal
        stretch = np.full(len(lacking), usual.stretch(level))
        for new, held_out in self._kinds(lacking):
            enough = held_out.sum() >= fewest_units(level)
            needed = self.conformal.among(held_out).stretch(level) if enough else np.nan
            stretch[new] = np.maximum(stretch[new], needed)
        return np.outer(stretch, np.array([-1, 1]) * self.conformal.sides)

    def unvalidated(self, lacking: Bools, level: float) -> Bools:
        """The new rows that `error_bounds` gives none."""
        rows = np.zeros(len(lacking), dtype=bool)
        for new, held_out in self._kinds(lacking):
            if held_out.sum() < fewest_units(level):
                rows |= new
        return rows

    def _kinds(self, lacking: Bools) -> Iterator[tuple[Bools, Bools]]:
        """For each kind among the new rows, its new rows and its held-out rows."""
        for column in np.flatnonzero(lacking.any(axis=0)):
            yield lacking[:, column], self.lacking[:, column]
        counts, held_out_counts = lacking.sum(axis=1), self.lacking.sum(axis=1)
        for count in np.unique(counts[counts > 1]):
            yield counts == count, held_out_counts >= count
