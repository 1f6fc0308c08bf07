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
        """The share of the region that each row stands for. No row stands for a stratum that has none."""
        return np.asarray(self._within_stratum * self.shares[self.strata])

    def mean(self, values: Floats, level: float) -> tuple[Floats, Floats]:
        """The mean of each column of `values`, and its margin of error."""
        standard_errors = np.linalg.norm(self._influences(values), axis=0)
        return self.row_shares @ values, self._quantile(level) * standard_errors

    def skewed_margins(self, values: Floats, level: float, *, bounded: bool = False) -> tuple[Floats, Floats]:
        """Each column's margin below its mean, and above it: wider on the side of a long tail (Hall 1992).

        A sample that lacks the rare large values has both too small a mean and too small a margin. Values
        that are `bounded`, as a class's 0 and 1 are, hide nothing larger, and need only the first-order term.
        """
        influences, quantile = self._influences(values), self._quantile(level)
        standard_errors = np.linalg.norm(influences, axis=0)
        skewness = np.sum((influences / np.where(standard_errors > 0, standard_errors, 1)) ** 3, axis=0)
        size = np.maximum(np.abs(skewness), 1e-6)
        if bounded:
            stretched = quantile + size * (2 * quantile**2 + 1) / 6
        else:
            stretched = 3 / size * (1 - np.cbrt(1 - size * (quantile + size / 6)))
        below, above = (np.where(is_long, stretched, quantile) for is_long in (skewness < 0, skewness > 0))
        return below * standard_errors, above * standard_errors

    def slopes(self, predictors: Floats, values: Floats) -> Floats:
        """The least-squares slope within the strata of each column of `values` (across) on each predictor."""
        centred = self._centred(predictors)
        variances = np.maximum(self.row_shares @ centred**2, np.finfo(float).tiny)
        return np.asarray((centred.T * self.row_shares) @ self._centred(values) / variances[:, None])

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

    def _quantile(self, level: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(max(self.independent - 1, 1), (1 + level) / 2))

    def _influences(self, values: Floats) -> Floats:
        """The jackknife: a line for each unit, of how far leaving it out moves each column's mean."""
        parts, part = np.unique(self.units * len(self.shares) + self.strata, return_inverse=True)
        units_in_stratum = np.bincount(parts % len(self.shares))[self.strata]
        others = np.maximum(1 - np.bincount(part, self._within_stratum)[part], 1e-9)
        factors = self.row_shares / others * np.sqrt(1 - 1 / units_in_stratum)
        return np.column_stack(
            [np.bincount(self.units, factors * column) for column in self._centred(values).T]
        )

    def _centred(self, values: Floats) -> Floats:
        return np.asarray(values - self._stratum_means(values)[self.strata])

    @property
    def _within_stratum(self) -> Floats:
        return np.asarray(self.weights / np.bincount(self.strata, self.weights)[self.strata])

    def _stratum_means(self, values: Floats) -> Floats:
        within = self._within_stratum
        return np.column_stack(
            [np.bincount(self.strata, within * column, len(self.shares)) for column in values.T]
        )
