"""Least squares and ridge for many splits that each omit a few rows, by correcting the whole table's fit.

Omitting m rows changes the normal equations by rank m, which Woodbury's identity undoes with an m x m
solve. A scaler fitted to the split stretches each column's penalty a little; iteration absorbs that.
"""

from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.engines.linear.adapter import LinearFamily, Output, centres
from foldwise.engines.linear.moments import MomentSums
from foldwise.engines.linear.normal import Fitter
from foldwise.engines.linear.ridge import CONDITION, penalties
from foldwise.engines.linear.waves import Wave, padded, waves
from foldwise.engines.protocol import Problem

FEW_SPLITS = 24
LEVERAGE = 1e4  # the most that omitting rows may magnify rounding error
STRETCH = 0.5  # the most that a split may change a column's variance; it bounds the iteration's rate


def suits(family: LinearFamily, problem: Problem) -> bool:
    """Whether the splits are many and small, and are all fitted about one origin."""
    moving = problem.gaps is not None or (not family.intercept and centres(problem))
    if problem.folds.layout.n_splits <= FEW_SPLITS or moving or family.repeats_a_column:
        return False
    return bool(np.median(len(problem.X) - problem.folds.train_sizes) <= _most_omitted(family, problem))


def _most_omitted(family: LinearFamily, problem: Problem) -> int:
    # An m x m solve for each member, against one eigendecomposition for them all.
    return max(3, int(min(len(family.columns), len(problem.X) / 4) / len(family.members) ** 0.5))


class Downdater:
    """One family's fit to the whole table, in the basis of its singular vectors."""

    def __init__(self, fitter: Fitter) -> None:
        self.problem, self.table, self.scaler = fitter.problem, fitter.table, fitter.scaler
        (self.family,) = fitter.group
        rows = np.arange(len(self.table.X))
        self.root = np.ones(len(rows)) if self.problem.weights is None else np.sqrt(self.problem.weights)
        self.weight = float(self.root @ self.root)
        self.scale = self.scaler.of(self.scaler.tally.of_rows(rows)).scale[0]
        self.origin = -self.table.shift
        if self.family.intercept:
            self.origin = MomentSums(self.table, self.problem.weights, products=False).of_rows(rows).mean[0]
        triangle = np.empty((0, self.table.n_columns + 1))
        for block in self.table.blocks(len(rows)):
            stack = np.column_stack([self.table.predictors(rows[block]), self.table.target(rows[block])])
            stack = (stack - self.origin) * self.root[block, None] / np.append(self.scale, 1)
            triangle = np.vstack([triangle, stack])
            if len(triangle) > 4 * triangle.shape[1]:
                triangle = np.asarray(np.linalg.qr(triangle, mode="r"))
        # Overflow leaves no singular value above zero, and so no split that `fit` is sure of.
        triangle = triangle if np.isfinite(np.vdot(triangle, triangle)) else np.zeros_like(triangle)
        left, self.singular, self.basis = np.linalg.svd(triangle[:, :-1], full_matrices=False)
        self.cross = np.append(self.singular * (triangle[:, -1] @ left), 0)

    def waves(self) -> Iterator[Wave]:
        lines, folds = len(self.family.members), self.problem.folds
        listed = int(min(_most_omitted(self.family, self.problem), len(self.root) - folds.train_sizes.min()))
        own = (self.table.n_columns + 2) * (lines + 8 * (listed + 2))
        return waves(folds, cells_per_split=own + self.table.stacked_cells(folds.layout, lines=lines))

    def fit(self, wave: Wave, output: Output) -> Bools:
        """Predict the splits that it can be sure of, and say which they were."""
        listed, omits = wave.listing
        sure: Bools = omits & (np.diff(listed.offsets) <= _most_omitted(self.family, self.problem))
        if not sure.all():
            if sure.any():
                sure[sure] = self.fit(wave.take(sure), output)
            return sure
        rows, real = padded(listed)
        root = self.root[rows] * real
        turned = ((self.table.predictors(rows) - self.origin[:-1]) / self.scale) @ self.basis.T
        omitted = np.concatenate([turned, np.ones((*rows.shape, 1))], axis=2) * root[:, :, None]
        targets = (self.table.target(rows) - self.origin[-1]) * root
        stretch = (self.scaler.fit(wave).scale / self.scale) ** 2 - 1
        sure &= np.abs(stretch).max(axis=1) <= STRETCH
        stretch[~sure] = 0
        found = np.stack(
            [
                self._solve(omitted, targets, stretch, *each)
                for each in zip(*penalties(self.family), strict=True)
            ],
            axis=1,
        )
        slopes = found[:, :, :-1] / self.scale
        intercepts = found[:, :, -1] + self.origin[-1] + self.table.shift[-1] - slopes @ self.origin[:-1]
        output.write(self.family.members, self.table.scores(wave, slopes, intercepts))
        sure &= np.isfinite(intercepts).all(axis=1)
        return sure

    def _solve(
        self, omitted: Floats, targets: Floats, stretch: Floats, alpha: float, cutoff: float
    ) -> Floats:
        """Each split's slopes and then its intercept, or NaN."""
        top, values = self.singular[0], self.singular**2 + alpha
        kept = self.singular > min(cutoff / 100, 1e-13) * top if cutoff else np.ones(len(values), dtype=bool)
        weakest = np.sqrt(values[kept].min(initial=np.inf))
        # Ridge itself solves the normal equations, so it lacks digits far sooner than least squares does.
        if not top or weakest * (CONDITION if cutoff else 3e4) < top:
            return np.full((len(omitted), len(self.scale) + 1), np.nan)
        inverse = np.append(np.where(kept, 1 / values, 0), self.family.intercept / self.weight)
        pulls = omitted * inverse
        gain = _invert(np.eye(omitted.shape[1]) - pulls @ omitted.mT)
        magnified = np.abs(gain).sum(axis=2).max(axis=1)
        # No direction may come near the cutoff when the rows go and the scales shift.
        sure = (magnified < LEVERAGE) & (weakest > 2 * cutoff * top * np.sqrt(magnified))
        sure &= magnified * (top / weakest) ** (1 if cutoff else 2) < (10 * CONDITION if cutoff else 1e9)
        if cutoff and kept.sum() < len(self.scale) and not self.root.all():
            # A row without weight may lie off the others' span, where the scales pick the solution.
            sure &= ~stretch.any(axis=1)
        gain[~sure] = 0
        pulls = gain @ pulls

        def without_rows(whole: Floats, targets: Floats | float) -> Floats:
            misses = np.einsum("smq,sq->sm", omitted, whole) - targets
            turned = whole + np.einsum("sm,smq->sq", misses, pulls)
            return np.column_stack([turned[:, :-1] @ self.basis, turned[:, -1]])

        found = step = without_rows(np.tile(inverse * self.cross, (len(omitted), 1)), targets)
        moving, small = alpha > 0 and stretch.any(), 1e-12 * np.abs(found[:, :-1]).max()
        while moving:
            push = -stretch * step[:, :-1]
            turned = push @ self.basis.T
            step = without_rows(np.column_stack([turned, np.zeros(len(push))]) * (alpha * inverse), 0)
            if len(self.basis) < len(self.scale):  # where no row reaches, only the penalty resists
                step[:, :-1] += push - turned @ self.basis
            found = found + step
            moving = np.abs(step[:, :-1]).max() > small
        found[~sure] = np.nan
        return found


def _invert(matrices: Floats) -> Floats:
    """Inverses, infinite for a singular matrix."""
    if matrices.shape[1] == 1:
        return 1 / matrices
    regular = np.linalg.slogdet(matrices).sign > 0
    inverses = np.full_like(matrices, np.inf)
    inverses[regular] = np.linalg.inv(matrices[regular])
    return inverses
