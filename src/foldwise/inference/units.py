"""The independent units of some held-out rows, and bootstrap draws of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.folds import Layout
from foldwise.metrics import Bins

DRAWS = 1000
MOST_BINS = 1000  # more units are merged at random, which leaves the variance of every sum as it is


@dataclass(frozen=True, eq=False)
class Resampling:
    """Bootstrap draws of units. A row's repeats belong to one unit, so they move together."""

    bin_of_row: Ints  # rows that were never held out are in no bin: -1
    n_units: int
    n_bins: int
    seed: int
    draws: int

    @classmethod
    def of(
        cls, rows: Ints, units: Ints | None, n_rows: int, *, seed: int, draws: int = DRAWS
    ) -> "Resampling":
        """Draws over the units that the held-out `rows` belong to; with no `units`, each row is one."""
        held = np.flatnonzero(np.bincount(rows, minlength=n_rows))
        unit = np.arange(len(held)) if units is None else np.unique(units[held], return_inverse=True)[1]
        n_units = int(unit.max()) + 1
        if n_units > MOST_BINS:
            unit = (np.random.default_rng([seed, 1]).permutation(n_units) % MOST_BINS)[unit]
        bin_of_row = np.full(n_rows, -1, dtype=np.intp)
        bin_of_row[held] = unit
        return cls(bin_of_row, n_units, min(n_units, MOST_BINS), seed, draws)

    def bins(self, layout: Layout) -> Bins:
        return Bins(self.bin_of_row[layout.rows], self.n_bins)

    @cached_property
    def counts(self) -> Floats:
        """(draws, bins): how often each draw takes each bin."""
        drawn = np.random.default_rng([self.seed, 2]).integers(self.n_bins, size=(self.draws, self.n_bins))
        drawn += np.arange(self.draws)[:, None] * self.n_bins
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)

    @cached_property
    def drawn_and_left(self) -> Floats:
        """`counts`, and below it a 1 for each bin that each draw leaves out."""
        return np.concatenate([self.counts, self.counts == 0])
