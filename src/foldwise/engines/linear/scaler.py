"""What a StandardScaler would learn from each split's training rows."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.engines.linear.moments import Moments, MomentSums
from foldwise.engines.linear.rows import ShiftedRows
from foldwise.engines.linear.waves import Wave
from foldwise.engines.protocol import Problem

EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class Scalers:
    """Each split's scaler: the estimator sees (x - centre) / scale for a table's shifted x."""

    centre: Floats
    scale: Floats


class Scaler:
    def __init__(self, table: ShiftedRows, problem: Problem) -> None:
        self.table = table
        self.scaling = problem.scaling
        self.tally = MomentSums(table, None, products=False)
        self._like_the_fit = problem.weights is None

    def fit(self, wave: Wave, weighted: Moments | None = None) -> Scalers:
        """Each split's scaler.

        `weighted` holds the wave's moments under the estimator's weights, if known.
        """
        if self.scaling is None:
            return self._identity(len(wave))
        return self.of(weighted if weighted and self._like_the_fit else self.tally.training(wave))

    def of(self, moments: Moments) -> Scalers:
        scalers = self._identity(len(moments.weight))
        if self.scaling is None:
            return scalers
        taken = slice(self.scaling.columns)
        if self.scaling.centre:
            scalers.centre[:, taken] = moments.mean[:, :-1][:, taken]
        if self.scaling.scale:
            count = moments.weight[:, None]
            mean, variance = (moments.mean + self.table.shift)[:, :-1], moments.squares[:, :-1] / count
            varies = variance > count * EPS * variance + (count * mean * EPS) ** 2  # scikit-learn's rule
            np.sqrt(variance[:, taken], out=scalers.scale[:, taken], where=varies[:, taken])
        return scalers

    def _identity(self, n_splits: int) -> Scalers:
        scale = np.ones((n_splits, self.table.n_columns))
        return Scalers(-self.table.shift[:-1] * scale, scale)
