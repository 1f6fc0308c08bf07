"""The space that distances are measured in: each split's scale, and how far rounding can move a distance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from foldwise.core.arrays import Floats, Ints
from foldwise.engines.protocol import Gaps, Problem
from foldwise.engines.training_sums import training_sums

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
    gaps: Gaps | None = None

    @classmethod
    def of(cls, problem: Problem, power: int) -> "Space":
        X, scaling = np.ascontiguousarray(problem.X), problem.scaling
        shape = (problem.folds.layout.n_splits, X.shape[1])
        origin, stretch = np.broadcast_to(0.0, shape), np.broadcast_to(1.0, shape)
        if scaling is not None:
            mean, sd = np.zeros(shape), np.ones(shape)
            taken = slice(scaling.columns)
            mean[:, taken], sd[:, taken] = _moments(problem, X[:, taken])
            origin = mean if scaling.centre else origin
            stretch = 1 / sd if scaling.scale else stretch
        extent = (np.maximum(X.max(axis=0) - origin, origin - X.min(axis=0)) * stretch).sum(axis=1)
        return cls(X=X, power=power, stretch=stretch, origin=origin, extent=extent, gaps=problem.gaps)

    def narrowed(self, horizon: Floats, splits: Ints) -> Floats:
        """Horizons that still hold once these splits have put their own means in the gaps."""
        if self.gaps is None:
            return horizon
        moved = np.linalg.norm(self.gaps.moves[splits] * self.stretch[splits], ord=self.power, axis=1)
        return np.asarray(np.maximum(horizon - moved, 0))

    def rounding(self, rows: Ints, splits: Ints, *, by_products: bool) -> Rounding:
        """The rounding of distances from these rows, each in its split.

        `by_products` says whether the estimator may use brute force, rather than a tree.
        """
        n_rows, n_columns = self.X.shape
        noise = (n_columns + 4) * EPS
        shift = noise * self.extent[splits] + 1 / FAR
        if self.gaps:  # the real imputer's means are sums over the rows too
            shift += n_rows * EPS * (self.stretch[splits] @ self._largest_filled)
        cancelled = None
        if by_products and self.power == 2:
            seen = (self.X[rows] - self.origin[splits]) * self.stretch[splits]
            if self.gaps:
                seen += self.gaps.missing[rows] * self.gaps.moves[splits] * self.stretch[splits]
            cancelled = 5 * noise * np.einsum("ij,ij->i", seen, seen) + 1 / FAR**2
        # A scale is a sum over the rows, so its own rounding grows with their number.
        return Rounding(1e-10 + n_rows * EPS, shift, cancelled)

    @cached_property
    def _largest_filled(self) -> Floats:
        assert self.gaps
        return np.asarray(np.abs(self.X).max(axis=0) * self.gaps.missing.any(axis=0))


class RealPreprocessing:
    """The real imputer and scaler of one split."""

    def __init__(self, problem: Problem, train: Ints, order: Order = "C") -> None:
        self._problem = problem
        self._imputer = self.scaler = None
        self.columns = slice(problem.scaling and problem.scaling.columns)
        if problem.gaps is None and problem.scaling is None:
            return
        numbers = np.asarray(self._numbers(train), order=order)
        if problem.gaps:
            self._imputer = SimpleImputer(keep_empty_features=True).set_output(transform="default")
            numbers = self._imputer.fit_transform(numbers)
        if scaling := problem.scaling:
            scaler = StandardScaler(with_mean=scaling.centre, with_std=scaling.scale)
            self.scaler = scaler.set_output(transform="default").fit(numbers)

    def transform(self, rows: Ints) -> Floats:
        X, numbers = self._problem.X[rows], self._numbers(rows)
        for step in filter(None, (self._imputer, self.scaler)):
            numbers = step.transform(numbers)
        X[:, self.columns] = numbers
        return X

    def _numbers(self, rows: Ints) -> Floats:
        X, gaps = self._problem.X[rows], self._problem.gaps
        return (X if gaps is None else np.where(gaps.missing[rows], np.nan, X))[:, self.columns]


def _moments(problem: Problem, X: Floats) -> tuple[Floats, Floats]:
    """Every split's means and standard deviations, as StandardScaler finds them up to rounding."""
    folds, n_columns = problem.folds, X.shape[1]
    centre = X.mean(axis=0)
    powers = np.hstack([X - centre, (X - centre) ** 2])
    total, sums = powers.sum(axis=0), training_sums(folds, powers)
    sizes = np.maximum(folds.train_sizes, 1)[:, None]
    offset = sums[:, :n_columns] / sizes
    mean, variance = centre + offset, sums[:, n_columns:] / sizes - offset**2
    if gaps := problem.gaps:
        share, moves = (
            training_sums(folds, gaps.missing[:, :n_columns].astype(np.float64)) / sizes,
            gaps.moves[:, :n_columns],
        )
        mean, variance = mean + share * moves, variance - share * (1 - share) * moves**2

    # The real scaler decides where the subtractions lost digits, or it may take a column for a constant.
    constant = (X[0] == X).all(axis=0)
    squares = np.maximum(total[n_columns:] if folds.complementary else 0, sums[:, n_columns:])
    shaky = (variance * sizes <= 1e-3 * squares) | (variance <= (1e3 * sizes * EPS * mean) ** 2)
    sd = np.sqrt(np.where(constant | shaky, 1.0, variance))
    for split in np.flatnonzero((shaky & ~constant).any(axis=1) & (folds.train_sizes > 0)):
        if split in problem.irregular:
            continue
        scaler: Any = RealPreprocessing(problem, folds.train(int(split))).scaler
        if scaler.mean_ is not None:
            mean[split] = scaler.mean_
        if scaler.scale_ is not None:
            sd[split] = scaler.scale_
    return mean, sd
