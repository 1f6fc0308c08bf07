"""Missing numbers. A split's column is the table's, plus its move times an indicator of the gaps."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.engines.linear.moments import Moments
from foldwise.engines.linear.rows import ShiftedRows
from foldwise.engines.protocol import Gaps


class Filling:
    """`table` has those indicators after its own columns, so that its moments give every split's."""

    def __init__(self, table: ShiftedRows, gaps: Gaps) -> None:
        self._gapped = np.flatnonzero(gaps.missing.any(axis=0))
        self._indicators = table.n_columns + np.arange(len(self._gapped))
        self._moves = gaps.moves[:, self._gapped]
        shift = np.insert(table.shift, -1, np.zeros(len(self._gapped)))
        self.table = replace(table, X=np.hstack([table.X, gaps.missing[:, self._gapped]]), shift=shift)

    def moments(self, moments: Moments, splits: Ints) -> Moments:
        moves = self._moves[splits]
        moments.mean[:, self._gapped] += moves * moments.mean[:, self._indicators]
        for scatter in (moments.scatter, moments.scatter.mT):
            scatter[:, self._gapped] += moves[:, :, None] * scatter[:, self._indicators]
        return moments

    def fill(self, rows: Floats, split: int) -> None:
        rows[:, self._gapped] += self._moves[split] * rows[:, self._indicators]

    def extend(self, slopes: Floats, splits: Ints) -> None:
        """Give the indicators their slopes, in (splits, lines, columns)."""
        slopes[:, :, self._indicators] = self._moves[splits, None] * slopes[:, :, self._gapped]
