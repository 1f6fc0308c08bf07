"""Runs of splits that are worked on together, as stacked arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Folds, Layout

WAVE_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Wave:
    """Some splits that are worked on together, in rising order."""

    folds: Folds
    splits: Ints

    def __len__(self) -> int:
        return len(self.splits)

    def take(self, places: Ints | Bools) -> "Wave":
        return Wave(self.folds, self.splits[places])

    @cached_property
    def validated(self) -> Layout:
        layout = self.folds.layout
        sizes = layout.offsets[self.splits + 1] - self.starts
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        if self.splits[-1] - self.splits[0] == len(self) - 1:
            rows = layout.rows[self.starts[0] : self.starts[0] + offsets[-1]]
        else:
            rows = layout.rows[np.repeat(self.starts - offsets[:-1], sizes) + np.arange(offsets[-1])]
        return Layout(rows, offsets, layout.repeat[self.splits])

    @cached_property
    def starts(self) -> Ints:
        """The entry of the layout at which each split's predictions begin."""
        return self.folds.layout.offsets[self.splits]

    @cached_property
    def listing(self) -> tuple[Layout, Bools]:
        """Each training set the short way: the rows that it omits (True), or else its own rows."""
        folds = self.folds
        if folds.complementary and folds.layout.n_splits > 1:
            return self.validated, np.ones(len(self), dtype=bool)
        sets, omits = zip(*map(self._list, self.splits.tolist()), strict=True)
        return Layout.of(sets), np.array(omits)

    def counts(self) -> Floats:
        """How often each split trains on each row."""
        listed, omits = self.listing
        counts = np.empty((len(self), self.folds.n_rows))
        counts[:] = omits[:, None]
        cells = listed.split * self.folds.n_rows + listed.rows
        np.add.at(counts.reshape(-1), cells, np.where(omits, -1.0, 1.0)[listed.split])
        return counts

    def _list(self, split: int) -> tuple[Ints, bool]:
        train = self.folds.train(split)
        if self.folds.layout.n_splits > 1 and 2 * len(train) > self.folds.n_rows:
            times = np.bincount(train, minlength=self.folds.n_rows)
            if times.max() == 1:
                return np.flatnonzero(times == 0), True
        return train, False


def waves(folds: Folds, *, cells_per_split: int) -> Iterator[Wave]:
    """All the splits, in waves whose arrays stay small."""
    splits = np.arange(folds.layout.n_splits)
    listed = 0 if folds.complementary else folds.n_rows // 8
    step = max(1, WAVE_CELLS // (cells_per_split + listed))
    return (Wave(folds, splits[start : start + step]) for start in range(0, len(splits), step))


def padded(sets: Layout) -> tuple[Ints, Bools]:
    """The sets as one padded array of (sets, rows), and which of its cells are real."""
    sizes = np.diff(sets.offsets)
    real = np.arange(max(1, sizes.max())) < sizes[:, None]
    rows = np.zeros(real.shape, dtype=np.intp)
    rows[real] = sets.rows
    return rows, real
