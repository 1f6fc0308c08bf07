"""The rows on one scale, and the passes over them that give many fits' gradients or Hessians at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.engines.linear.losses import Loss
from foldwise.engines.linear.moments import Moments
from foldwise.engines.linear.rows import BLOCK_CELLS, ShiftedRows

LINES = 32  # of scores in one tile


class Design:
    """(x - origin) / scale for a table's shifted x, then a column of ones if there is an intercept.

    All splits share these coordinates; a split's own scaler only changes the penalty on each of them.
    """

    def __init__(self, table: ShiftedRows, origin: Floats | None) -> None:
        """Scale the table's rows.

        With no `origin` there is an intercept, which makes the origin a free choice.
        """
        self.table = table
        self.intercept = origin is None
        n, p = table.X.shape
        self.origin = np.zeros(p) if origin is None else origin
        self.Z = np.ones((n, p + 1 if self.intercept else p))
        X = self.Z[:, :p]
        np.subtract(table.X, table.shift[:-1] + self.origin, out=X)
        spread = np.sqrt(np.einsum("ij,ij->j", X, X) / n)
        self.scale = np.where(spread > 0, spread, 1)
        X /= self.scale
        # The most that a unit change of coefficients can change a row's score.
        self.longest_row = float(np.sqrt(np.einsum("ij,ij->i", self.Z, self.Z).max()))

    @cached_property
    def single(self) -> NDArray[np.float32]:
        return self.Z.astype(np.float32)

    def grams(self, moments: Moments) -> Floats:
        """Z'WZ for each split, from the table's moments."""
        p, width = len(self.scale), self.Z.shape[1]
        grams = np.empty((len(moments.weight), p + 1, p + 1))
        grams[:, :p, :p] = moments.about(np.append(self.origin, 0))[:, :p, :p] / np.outer(
            self.scale, self.scale
        )
        sums = moments.weight[:, None] * (moments.mean[:, :p] - self.origin) / self.scale
        grams[:, p, :p], grams[:, :p, p], grams[:, p, p] = sums, sums, moments.weight
        return grams[:, :width, :width]

    def on_table(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Slopes and intercepts for the table's shifted rows."""
        slopes = coefficients[..., : len(self.scale)] / self.scale
        return slopes, (coefficients[..., -1] if self.intercept else 0) - slopes @ self.origin


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A loss on a design, under several sets of weights. Coefficients are (fits, scores, columns)."""

    design: Design
    loss: Loss
    weights: Floats

    @cached_property
    def start(self) -> tuple[Floats, Floats]:
        """For each set of weights: coefficients to start from, and the size that a Hessian usually has."""
        intercepts, mass = self.loss.start(self.weights)
        coefficients = np.zeros((*intercepts.shape, self.design.Z.shape[1]))
        if self.design.intercept:
            coefficients[:, :, -1] = intercepts
        return coefficients, mass

    @cached_property
    def weight_norms(self) -> Floats:
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", self.weights, self.weights)))

    @cached_property
    def _single_weights(self) -> NDArray[np.float32]:
        return self.weights.astype(np.float32)

    def descent(self, coefficients: Floats, lines: Ints, *, single: bool = False) -> Floats:
        """Minus the gradients; with `single`, each block of rows is worked in single precision."""
        Z: NDArray[Any] = self.design.single if single else self.design.Z
        weights = self._single_weights if single else self.weights
        _, k, q = coefficients.shape
        descent = np.zeros(coefficients.shape)
        cells = 2 * BLOCK_CELLS if single else BLOCK_CELLS
        coefficients = coefficients.astype(Z.dtype, copy=False)
        for fits, rows in _tiles(len(lines), len(Z), per_fit=k, cells=cells, least=q):
            scores = (coefficients[fits].reshape(-1, q) @ Z[rows].T).reshape(len(lines[fits]), k, -1)
            residuals = self.loss.residuals(scores, rows)
            residuals *= weights[lines[fits], None, rows]
            descent[fits] += (Z[rows].T @ residuals.reshape(-1, scores.shape[2]).T).T.reshape(-1, k, q)
        return descent

    def hessians(self, coefficients: Floats, lines: Ints) -> Floats:
        Z = self.design.Z
        n_fits, _, q = coefficients.shape
        n_patterns = len(self.loss.patterns)
        grams = np.zeros((n_fits, n_patterns, q, q))
        for fits, rows in _tiles(n_fits, len(Z), per_fit=n_patterns * q, cells=2 * BLOCK_CELLS, least=0):
            block = np.ascontiguousarray(Z[rows].T)
            curvatures = self.loss.curvatures(coefficients[fits] @ block)
            curvatures *= self.weights[lines[fits], None, rows]
            rooted = np.sqrt(curvatures)[:, :, None, :] * block
            grams[fits] += rooted @ rooted.mT
        return self.assemble(grams)

    def assemble(self, grams: Floats) -> Floats:
        """Hessians from (fits, patterns) of Z'WZ, weighted by each pattern's curvature."""
        if grams.shape[1] == 1:
            return grams[:, 0]
        blocks = np.tensordot(self.loss.patterns, grams, axes=(0, 1)).transpose(2, 0, 3, 1, 4)
        return blocks.reshape(len(grams), blocks.shape[1] * blocks.shape[2], -1)


def _tiles(
    n_fits: int, n_rows: int, *, per_fit: int, cells: int, least: int
) -> Iterator[tuple[slice, slice]]:
    """Some fits and some rows at a time, so that the work stays in the cache."""
    fits = min(n_fits, max(1, max(LINES, cells // n_rows) // per_fit))
    rows = max(256, cells // max(fits * per_fit, least))
    for row in range(0, n_rows, rows):
        for fit in range(0, n_fits, fits):
            yield slice(fit, fit + fits), slice(row, row + rows)
