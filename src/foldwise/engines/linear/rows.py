"""The rows that a solver reads: gathered a cache-sized block at a time, and moved near the origin."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.folds import Layout
from foldwise.engines.linear.waves import Wave, padded

BLOCK_CELLS = 2**15
STACKED_CELLS = 2**12  # sets of rows up to this size are stacked, not looped over


@dataclass(frozen=True, eq=False)
class ShiftedRows:
    """[X y] less `shift`, without ever holding a shifted copy."""

    X: Floats
    y: Floats
    shift: Floats
    far: bool = True  # whether X lies so far from zero that a prediction from raw rows would lose digits

    @classmethod
    def of(cls, X: Floats, y: Floats) -> "ShiftedRows":
        step = -(-len(X) // 63)
        sample = np.sort(np.column_stack([X[::step], y[::step]]), axis=0)
        # A value that occurs, so that a constant column becomes exactly zero.
        low, shift, high = sample[[len(sample) // 8, len(sample) // 2, -1 - len(sample) // 8]]
        offset, spread = np.abs(shift[:-1]), (high - low)[:-1]
        if (offset <= 2 * spread).all():
            shift[:-1] = 0  # near enough already, which saves a pass
        return cls(np.ascontiguousarray(X), y, shift, far=bool((offset > 100 * spread).any()))

    @property
    def n_columns(self) -> int:
        return int(self.X.shape[1])

    @cached_property
    def _shifts(self) -> Floats | None:
        # A block of copies, since NumPy broadcasts slowly along short lines.
        shift = self.shift[:-1]
        return np.tile(shift, (min(len(self.X), self._block_rows()), 1)) if shift.any() else None

    def predictors(self, rows: Ints) -> Floats:
        block, shifts = self.X.take(rows, axis=0), self._shifts
        if shifts is not None:
            block -= shifts[: len(rows)] if rows.ndim == 1 and len(rows) <= len(shifts) else self.shift[:-1]
        return block

    def target(self, rows: Ints) -> Floats:
        block: Floats = self.y[rows] - self.shift[-1]
        return block

    def blocks(self, n_rows: int, *, width: int = 0) -> Iterator[slice]:
        step = self._block_rows(width)
        return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))

    def _block_rows(self, width: int = 0) -> int:
        return max(512, 2 * BLOCK_CELLS // max(width, self.n_columns + 2))

    def stacks(self, sets: Layout) -> bool:
        return bool(np.diff(sets.offsets).max() * (self.n_columns + 2) <= STACKED_CELLS)

    def stacked_cells(self, sets: Layout, *, lines: int) -> int:
        """The most cells that stacking takes for one split with so many lines of scores."""
        width = self.n_columns + 2
        return int(min(np.diff(sets.offsets).max(), STACKED_CELLS // width)) * (width + lines)

    def scores(self, wave: Wave, slopes: Floats, intercepts: Floats) -> Iterator[tuple[slice | Ints, Floats]]:
        """Entries of the layout, and each line's score for them; `slopes` is (splits, lines, columns)."""
        held = wave.validated
        if self.stacks(held):
            rows, real = padded(held)
            values = slopes @ self.predictors(rows).mT + intercepts[:, :, None]
            entries = wave.starts[:, None] + np.arange(rows.shape[1])
            yield entries[real], values.transpose(1, 0, 2)[:, real]
            return
        table = self
        if not self.far:
            table, intercepts = (
                ShiftedRows(self.X, self.y, 0 * self.shift),
                intercepts - slopes @ self.shift[:-1],
            )
        for place, start in enumerate(wave.starts.tolist()):
            rows = held.rows[held.span(place)]
            for block in self.blocks(len(rows), width=slopes.shape[1]):
                values = slopes[place] @ table.predictors(rows[block]).T
                values += intercepts[place, :, None]
                yield slice(start + block.start, start + block.stop), values
