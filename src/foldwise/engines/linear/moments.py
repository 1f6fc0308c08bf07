"""Each training set's means and scatter: the whole table's sums, less those of the rows that it omits."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Layout
from foldwise.engines.linear.rows import ShiftedRows
from foldwise.engines.linear.waves import Wave, padded

CANCELLATION = 64  # a sum of squares may shrink by this factor in subtraction before it is summed afresh


@dataclass(frozen=True, eq=False)
class Moments:
    """The weight, mean and scatter of a table's shifted [X y], for each split."""

    weight: Floats
    mean: Floats
    scatter: Floats  # sums of products about the mean, or only of squares

    @classmethod
    def of(cls, sums: Floats) -> "Moments":
        weight, totals = sums[:, -1, -1], sums[:, -1, :-1]
        mean = totals / np.where(weight > 0, weight, 1)[:, None]
        if _has_products(sums):
            return cls(weight, mean, sums[:, :-1, :-1] - totals[:, :, None] * mean[:, None, :])
        return cls(weight, mean, sums[:, 0, :-1] - totals * mean)

    @property
    def squares(self) -> Floats:
        return self.scatter if self.scatter.ndim == 2 else self.scatter.diagonal(axis1=1, axis2=2)

    def about(self, origin: Floats) -> Floats:
        """Sums of products about another point."""
        offset = self.mean - origin
        return self.scatter + (self.weight[:, None] * offset)[:, :, None] * offset[:, None, :]


class MomentSums:
    """Finds training sets' moments, with products of columns or with squares only."""

    def __init__(self, table: ShiftedRows, weights: Floats | None, *, products: bool) -> None:
        self.table = table
        self.weights = weights
        self.products = products
        self._total: Floats | None = None

    def training(self, wave: Wave) -> Moments:
        listed, omits = wave.listing
        sums = self._sums_by_set(listed)
        before = _squares(sums).copy()
        if omits.any():
            total = self._whole(listed, sums)
            sums[omits], before[omits] = total - sums[omits], _squares(total)
        moments = Moments.of(sums)
        for place in np.flatnonzero(_cancelled(moments, before)).tolist():
            rows = wave.folds.train(int(wave.splits[place]))
            own = self.of_rows(rows)
            moments.weight[place], moments.mean[place] = own.weight[0], own.mean[0]
            moments.scatter[place] = own.scatter[0]
        return moments

    def of_rows(self, rows: Ints) -> Moments:
        """These rows' moments, summed about one of them, so that a constant column has no scatter."""
        table, shift = self.table, self.table.shift
        if len(rows):
            row = rows[0 if self.weights is None else self.weights[rows].argmax()]
            shift = np.append(table.X[row], table.y[row])
        sums = self._sum(ShiftedRows(table.X, table.y, shift), rows)[None]
        moments = Moments.of(sums)
        if _cancelled(moments, _squares(sums))[0]:
            shift = shift + moments.mean[0]
            moments = Moments.of(self._sum(ShiftedRows(table.X, table.y, shift), rows)[None])
        return Moments(moments.weight, moments.mean + (shift - table.shift), moments.scatter)

    def _whole(self, listed: Layout, sums: Floats) -> Floats:
        if self._total is None:
            # Folds that share no row have already summed most of the table.
            n_rows = len(self.table.X)
            n_sets = int(np.searchsorted(listed.offsets, n_rows, side="right")) - 1
            unseen = np.ones(n_rows, dtype=bool)
            unseen[listed.rows[: listed.offsets[n_sets]]] = False
            rest = np.flatnonzero(unseen)
            if len(rest) + listed.offsets[n_sets] != n_rows:
                n_sets, rest = 0, np.arange(n_rows)
            self._total = sums[:n_sets].sum(axis=0) + self._sum(self.table, rest)
        return self._total

    def _sums_by_set(self, sets: Layout) -> Floats:
        if self.table.stacks(sets):
            rows, real = padded(sets)
            weights = np.where(real, 1.0 if self.weights is None else self.weights[rows], 0.0)
            return self._block(self.table, rows, weights, np.empty((*rows.shape, self.table.n_columns + 2)))
        return np.array(
            [self._sum(self.table, sets.rows[sets.span(split)]) for split in range(sets.n_splits)]
        )

    def _sum(self, table: ShiftedRows, rows: Ints) -> Floats:
        width = table.n_columns + 2
        sums = np.zeros((width if self.products else 2, width))
        room = None
        for block in table.blocks(len(rows)):
            own = rows[block]
            room = np.empty((len(own), width)) if room is None else room[: len(own)]
            sums += self._block(table, own, None if self.weights is None else self.weights[own], room)
        return sums

    def _block(self, table: ShiftedRows, rows: Ints, weights: Floats | None, Z: Floats) -> Floats:
        """Z'WZ, with [X y 1] gathered into Z; without products, just its diagonal and its last row."""
        Z[..., :-2], Z[..., -2], Z[..., -1] = table.predictors(rows), table.target(rows), 1
        if weights is not None:
            Z *= np.sqrt(weights)[..., None]
        if self.products:
            return Z.mT @ Z  # NumPy sees the symmetry, and does half the work
        last = np.ascontiguousarray(Z[..., None, :, -1]) @ Z
        return np.concatenate([np.einsum("...ij,...ij->...j", Z, Z)[..., None, :], last], axis=-2)


def _has_products(sums: Floats) -> bool:
    return bool(sums.shape[-2] > 2)


def _squares(sums: Floats) -> Floats:
    return sums.diagonal(axis1=-2, axis2=-1) if _has_products(sums) else sums[..., 0, :]


def _cancelled(moments: Moments, before: Floats) -> Bools:
    """Which splits' sums of squares have lost too many digits, having been `before` ahead of subtraction."""
    left = np.column_stack([moments.squares, moments.weight])
    return np.asarray((left * CANCELLATION < before).any(axis=1))
