"""The space that distances are measured in: each split's scale, and how far rounding can move a distance."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import StandardScaler

from foldwise.arrays import Floats, Ints
from foldwise.engines.protocol import Problem

Order: TypeAlias = Literal["C", "F"]  # in memory: row by row, or column by column

EPS = float(np.finfo(np.float64).eps)
FAR = 1e150  # stands for "no such row"; unlike infinity, it can be subtracted from itself
LARGEST = 1e60  # squares of values up to here neither overflow nor come near FAR


@dataclass(frozen=True)
class Rounding:
    """Bounds on how far the estimator's distances can be from ours, for each entry."""

    relative: float
    shift: Floats  # from rounding the scaled values
    cancelled: Floats | None  # in the squared distance, where it is taken as |a|² - 2ab + |b|²

    def absolute(self, distances: Floats) -> Floats:
        if self.cancelled is None:
            return self.shift
        return self.shift + self.cancelled / np.maximum(distances, np.sqrt(self.cancelled))

    def total(self, distances: Floats) -> Floats:
        return self.relative * distances + self.absolute(distances)


@dataclass(frozen=True, eq=False, kw_only=True)
class Space:
    """Rows, and the factor by which each split stretches each column."""

    X: Floats
    power: int  # 1 for Manhattan distance, 2 for Euclidean
    stretch: Floats  # (splits, columns)
    origin: Floats  # (splits, columns): what the estimator sees as zero
    extent: Floats  # per split: a bound on the length of any row as the estimator sees it

    @classmethod
    def of(cls, problem: Problem, power: int) -> "Space":
        X, scaling = np.ascontiguousarray(problem.X), problem.scaling
        shape = (problem.folds.layout.n_splits, X.shape[1])
        origin, stretch = np.broadcast_to(0.0, shape), np.broadcast_to(1.0, shape)
        if scaling is not None:
            mean, sd = _moments(problem, X)
            origin = mean if scaling.centre else origin
            stretch = 1 / sd if scaling.scale else stretch
        extent = (np.maximum(X.max(axis=0) - origin, origin - X.min(axis=0)) * stretch).sum(axis=1)
        return cls(X=X, power=power, stretch=stretch, origin=origin, extent=extent)

    def rounding(self, rows: Ints, splits: Ints, *, by_products: bool) -> Rounding:
        """`by_products` says whether the estimator may use brute force, rather than a tree."""
        n_rows, n_columns = self.X.shape
        noise = (n_columns + 4) * EPS
        cancelled = None
        if by_products and self.power == 2:
            seen = (self.X[rows] - self.origin[splits]) * self.stretch[splits]
            cancelled = 5 * noise * np.einsum("ij,ij->i", seen, seen) + 1 / FAR**2
        # A scale is a sum over the rows, so its own rounding grows with their number.
        return Rounding(1e-10 + n_rows * EPS, noise * self.extent[splits] + 1 / FAR, cancelled)


def fit_scaler(problem: Problem, train: Ints, order: Order = "C") -> StandardScaler:
    """The real scaler of one split."""
    scaling = problem.scaling
    assert scaling is not None
    scaler = StandardScaler(with_mean=scaling.centre, with_std=scaling.scale).set_output(transform="default")
    return scaler.fit(np.asarray(problem.X[train], order=order))


def _moments(problem: Problem, X: Floats) -> tuple[Floats, Floats]:
    """Every split's means and standard deviations, as StandardScaler finds them up to rounding."""
    folds, layout = problem.folds, problem.folds.layout
    n_rows, n_columns = X.shape
    centre = X.mean(axis=0)
    powers = np.hstack([X - centre, (X - centre) ** 2])
    total = powers.sum(axis=0)
    if folds.complementary:
        held_out = (np.ones(len(layout.rows)), layout.rows, layout.offsets)
        sums = total - csr_array(held_out, shape=(layout.n_splits, n_rows)) @ powers
    else:
        sums = np.array([np.bincount(train, minlength=n_rows) @ powers for train, _ in folds])
    sizes = np.maximum(folds.train_sizes, 1)[:, None]
    offset = sums[:, :n_columns] / sizes
    mean, variance = centre + offset, sums[:, n_columns:] / sizes - offset**2

    # The real scaler decides where the subtractions lost digits, or it may take a column for a constant.
    constant = (X[0] == X).all(axis=0)
    squares = np.maximum(total[n_columns:] * folds.complementary, sums[:, n_columns:])
    shaky = (variance * sizes <= 1e-3 * squares) | (variance <= (1e3 * sizes * EPS * mean) ** 2)
    sd = np.sqrt(np.where(constant | shaky, 1.0, variance))
    for split in np.flatnonzero((shaky & ~constant).any(axis=1) & (folds.train_sizes > 0)):
        scaler = fit_scaler(problem, folds.train(int(split)))
        if scaler.mean_ is not None:
            mean[split] = scaler.mean_
        if scaler.scale_ is not None:
            sd[split] = scaler.scale_
    return mean, sd
