"""The independent units of some held-out rows, and bootstrap draws of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.core.streams import Stream
from foldwise.metrics import Bins, Held, Metric, SumMetric

DRAWS = 1000
OWN_DRAWS = 200  # a user's function is called for every draw of every candidate
MOST_BINS = 500  # more units are merged at random, which leaves the expected variance of a sum as it is


@dataclass(frozen=True, eq=False, kw_only=True)
class Resampling:
    """Bootstrap draws of units. A row's repeats belong to one unit, so they move together."""

    rows: Ints  # those that were held out, once each
    unit: Ints  # per entry of `rows`, numbered from 0
    weights: Floats  # per unit
    n_rows: int
    seed: int
    cheap: bool  # whether a draw is only a line of a matrix product

    @classmethod
    def of(
        cls, data: Data, held_out: Ints, units: Ints | None, metrics: Iterable[Metric], *, seed: int
    ) -> "Resampling":
        """Draws over the units that the `held_out` rows belong to; with no `units`, each row is one."""
        rows = np.flatnonzero(np.bincount(held_out))
        unit = np.arange(len(rows)) if units is None else np.unique(units[rows], return_inverse=True)[1]
        weights = _unit_weights(data, rows, unit)
        cheap = all(isinstance(metric, SumMetric) for metric in metrics)
        return cls(rows=rows, unit=unit, weights=weights, n_rows=len(data), seed=seed, cheap=cheap)

    @property
    def draws(self) -> int:
        return DRAWS if self.cheap else OWN_DRAWS

    @property
    def n_units(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def effective(self) -> float:
        """How many equal units the units are worth (Kish 1965).

        One that dwarfs the rest counts as about one.
        """
        return float(self.weights.sum() ** 2 / np.square(self.weights).sum())

    @property
    def small_sample_factor(self) -> float:
        """By how much resampling few units understates a standard error."""
        return sqrt(self.effective / (self.effective - 1))

    def by(self, data: Data, unit: Ints) -> "Resampling":
        """A resampling of the same rows in other units. `unit` has one for each entry of `rows`."""
        return replace(self, unit=unit, weights=_unit_weights(data, self.rows, unit))

    def draw(self, metric: Metric, data: Data, predictions: Predictions) -> Floats:
        """Each candidate's score in each bootstrap draw, as (candidates, draws)."""
        return metric.resample(
            Held.of(data, predictions), self.bins(predictions.layout), self.counts[: self.draws]
        )

    def bins(self, layout: Layout) -> Bins:
        return Bins(self._bin_of_row[layout.rows], self._n_bins)

    @cached_property
    def counts(self) -> Floats:
        """How often each bin is taken: by each draw, then by what each draw leaves out, then by the whole."""
        draws, n = self.draws, self._n_bins
        taken = Stream.BOOTSTRAP.generator(self.seed).integers(n, size=(draws, n))
        taken += np.arange(draws)[:, None] * n
        counts = np.empty((2 * draws + 1, n))
        counts[:draws] = np.bincount(taken.ravel(), minlength=taken.size).reshape(draws, n)
        counts[draws:-1] = counts[:draws] == 0
        counts[-1] = 1
        return counts

    @cached_property
    def _n_bins(self) -> int:
        return int(self._bin_of_row.max()) + 1

    @cached_property
    def _bin_of_row(self) -> Ints:
        bins = np.zeros(self.n_rows, dtype=np.intp)
        # A single unit gets no interval, but its rows can still correct for the choice.
        unit = self.unit if len(self.weights) > 1 else np.arange(len(self.rows))
        merged = Stream.BOOTSTRAP_BINS.generator(self.seed).permutation(unit.max() + 1) % MOST_BINS
        bins[self.rows] = merged[unit]
        return bins


def _unit_weights(data: Data, rows: Ints, unit: Ints) -> Floats:
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    return np.asarray(np.bincount(unit, weights * data.observed[rows]), dtype=np.float64)
