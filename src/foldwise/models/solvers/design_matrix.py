"""The columns of a linear model with an L2 penalty, in the form that is cheapest to solve for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from foldwise.core.arrays import Floats


class DesignMatrix:
    """A column of ones, the centred dense columns, then the sparse ones. Coefficients are (lines, columns).

    The penalty leaves no coefficient outside the span of the rows, so a wide table is turned into that.
    """

    def __init__(self, X: Any) -> None:
        n_rows, n_columns = X.shape
        self._filled = np.ones(n_columns, dtype=bool)
        self.sparse = sparse.csr_array((n_rows, 0))
        self._basis = None
        if sparse.issparse(X):
            X = sparse.csr_array(X)
            self._filled = np.bincount(X.indices, minlength=n_columns) > n_rows / 4
            self.sparse, X = X[:, ~self._filled], X[:, self._filled].toarray()
        self._mean = X.mean(axis=0)
        X = X - self._mean
        if X.shape[1] > n_rows:
            self._basis, triangle = linalg.qr(X.T, mode="economic", overwrite_a=True, check_finite=False)
            X = triangle.T
        self.dense = np.vstack([np.ones(n_rows), X.T])  # a line for each column
        self.width = len(self.dense) + self.sparse.shape[1]

    def scores(self, coefficients: Floats) -> Floats:
        """Each row's score under each line of coefficients, as (lines, rows)."""
        scores: Floats = coefficients[:, : len(self.dense)] @ self.dense
        if self.sparse.nnz:
            scores += (self.sparse @ coefficients[:, len(self.dense) :].T).T
        return scores

    def sums(self, values: Floats) -> Floats:
        """Each column's product with each line of values."""
        sums = values @ self.dense.T
        return np.hstack([sums, (self.sparse.T @ values.T).T]) if self.sparse.shape[1] else sums

    def grams(self, weights: Floats) -> "Grams":
        """The columns' products under each line of weights."""
        rooted = (self.dense * root for root in np.sqrt(weights))
        dense = np.array([columns @ columns.T for columns in rooted])
        if not self.sparse.shape[1]:
            return Grams(dense)
        weighted = [self.sparse.T.multiply(line).tocsr() for line in weights]
        mixed = np.array([columns @ self.dense.T for columns in weighted])
        return Grams(
            dense, mixed, sparse.block_diag([columns @ self.sparse for columns in weighted], format="csc")
        )

    def on_table(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Slopes and intercepts for the columns as they were given."""
        own = coefficients[:, 1 : len(self.dense)]
        own = own if self._basis is None else own @ self._basis.T
        slopes = np.empty((len(own), len(self._filled)))
        slopes[:, self._filled], slopes[:, ~self._filled] = own, coefficients[:, len(self.dense) :]
        return slopes, coefficients[:, 0] - own @ self._mean


@dataclass(frozen=True, eq=False)
class Grams:
    """The weighted products of a `DesignMatrix`'s columns, in dense, mixed and sparse blocks."""

    dense: Floats  # (lines, dense columns, dense columns)
    mixed: Floats | None = None  # (lines, sparse columns, dense columns)
    sparse: Any = None  # block-diagonal, with a block for each line

    def whole(self) -> Floats:
        """The blocks as one dense matrix, for a single line of weights."""
        if self.mixed is None:
            return np.asarray(self.dense[0])
        return np.block([[self.dense[0], self.mixed[0].T], [self.mixed[0], self.sparse.toarray()]])

    def solver(self, penalty: float) -> Callable[[Floats], Floats]:
        """Solves each line's equations, with the penalty on all but the intercept.

        The sparse columns are eliminated first, which for one category is only a division.
        """
        n_lines, n_dense, _ = self.dense.shape
        system = self.dense + np.diag(np.where(np.arange(n_dense) > 0, penalty, 0.0))
        mixed = self.mixed
        if mixed is None:
            inverses = np.linalg.inv(system)
            return lambda right: (inverses @ right[:, :, None])[:, :, 0]
        damped = self.sparse + penalty * sparse.eye_array(self.sparse.shape[0], format="csc")
        factor = splu(damped, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        eliminated = factor.solve(mixed.reshape(-1, n_dense)).reshape(mixed.shape)
        inverses = np.linalg.inv(system - mixed.mT @ eliminated)

        def solve(right: Floats) -> Floats:
            rest = factor.solve(right[:, n_dense:].ravel()).reshape(n_lines, -1, 1)
            first = inverses @ (right[:, :n_dense, None] - mixed.mT @ rest)
            return np.hstack([first, rest - eliminated @ first])[:, :, 0]

        return solve
