"""The mean of a region from a sample of its rows, which may come in clusters and in strata.

For the errors of a map's classes, with the mapped classes as strata and each row as its own unit, this is the
estimator of Olofsson and others (2014).
"""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionSample:
    """How some rows stand for a region."""

    weights: Floats
    units: Ints  # rows that were drawn together
    strata: Ints  # positions in `shares`
    shares: Floats  # of the region's area

    @property
    def independent(self) -> float:
        """How many units of equal weight its units are worth (Kish)."""
        totals = np.bincount(self.units, self.row_shares)
        return float(totals.sum() ** 2 / np.square(totals).sum())

    @property
    def row_shares(self) -> Floats:
        """The share of the region that each row stands for. A stratum without rows has nobody's."""
        return np.asarray(self._within_stratum * self.shares[self.strata])

    def mean(self, values: Floats, level: float) -> tuple[Floats, Floats]:
        """The mean of each column of `values`, and its margin of error."""
        from scipy.special import stdtrit

        within = self._within_stratum
        residuals = values - self._stratum_means(values)[self.strata]
        # The jackknife: how far leaving out each unit moves the means of its strata.
        parts, part = np.unique(self.units * len(self.shares) + self.strata, return_inverse=True)
        units_in_stratum = np.bincount(parts % len(self.shares))[self.strata]
        others = np.maximum(1 - np.bincount(part, within)[part], 1e-9)
        influence = residuals * (self.row_shares / others * np.sqrt(1 - 1 / units_in_stratum))[:, None]
        variance = [np.square(np.bincount(self.units, column)).sum() for column in influence.T]
        quantile = stdtrit(max(self.independent - 1, 1), (1 + level) / 2)
        return self.row_shares @ values, quantile * np.sqrt(variance)

    def unseen_shares(self, is_class: Floats, level: float) -> tuple[Floats, Floats]:
        """For each class, by how much its share could be lower, and higher, without any row showing it.

        A stratum in which no row is wrong has no variance, though a few rows can't prove it right.
        """
        counts = np.bincount(self.strata, minlength=len(self.shares))[:, None]
        unseen = 1 - ((1 - level) / 2) ** (1 / np.maximum(counts, 1e-9))
        seen = self._stratum_means(is_class)
        seen = np.where(counts > 0, seen, np.eye(*seen.shape))  # the mapped class stands, if there is no row
        lower, higher = (self.shares[:, None] * np.minimum(unseen, room) for room in (seen, 1 - seen))
        return lower.max(axis=0), higher.max(axis=0)

    @property
    def _within_stratum(self) -> Floats:
        return np.asarray(self.weights / np.bincount(self.strata, self.weights)[self.strata])

    def _stratum_means(self, values: Floats) -> Floats:
        within = self._within_stratum
        return np.column_stack(
            [np.bincount(self.strata, within * column, len(self.shares)) for column in values.T]
        )
