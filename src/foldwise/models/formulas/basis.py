"""Uncorrelated columns in place of a model matrix's, which leave an unpenalised fit as it is.

Solvers then keep their digits with a year and its square, and meet no column that others determine.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints

_DETERMINED = 1e-8  # a column of which the earlier ones leave less than this share, which is rounding
_CONSTANT = 1e-12


@dataclass(frozen=True, eq=False)
class OrthonormalBasis:
    """Columns with a mean of 0 and a variance of 1. One that earlier ones determine is dropped, as in R."""

    kept: Ints
    means: Floats  # of the kept columns
    rotation: Floats

    @classmethod
    def learn(cls, matrix: Floats) -> "OrthonormalBasis":
        means, sds = matrix.mean(axis=0), matrix.std(axis=0)
        varying = np.flatnonzero(sds > _CONSTANT * np.abs(means))
        standard = (matrix[:, varying] - means[varying]) / (sds[varying] * np.sqrt(len(matrix)))
        triangle = qr_triangle(standard)
        independent = _independent_columns(triangle)
        triangle = qr_triangle(triangle[:, independent])
        kept = varying[independent]
        return cls(
            kept, means[kept], np.linalg.inv(triangle) * np.sign(triangle.diagonal()) / sds[kept, None]
        )

    def __call__(self, matrix: Floats) -> Floats:
        return np.asarray((matrix[:, self.kept] - self.means) @ self.rotation)

    @property
    def to_original(self) -> Floats:
        """Turns an intercept and coefficients of the basis into those of the kept columns."""
        change = np.eye(len(self.kept) + 1)
        change[0, 1:] = -self.means @ self.rotation
        change[1:, 1:] = self.rotation
        return change


def qr_triangle(matrix: Floats) -> Floats:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _independent_columns(columns: Floats) -> list[int]:
    """The positions of the columns, each of length 1, that add a direction to the earlier ones."""
    directions = np.empty((len(columns), 0))
    independent = []
    for position, column in enumerate(columns.T):
        for _ in range(2):  # once leaves too much rounding
            column = column - directions @ (column @ directions)
        if (length := np.linalg.norm(column)) > _DETERMINED:
            directions = np.column_stack([directions, column / length])
            independent.append(position)
    return independent
