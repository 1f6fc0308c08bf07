"""Solving a symmetric system with a penalty on its diagonal."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from foldwise.core.arrays import Floats


def solve_penalised(matrix: Floats, penalty: float | Floats, right: Floats) -> tuple[Floats, Floats]:
    """The solution with `penalty` added to the diagonal, and the Cholesky factor as an upper triangle."""
    if not np.all(np.greater(penalty, 0)):
        raise ValueError("alpha must be above 0")
    system = matrix.copy().T  # symmetric, and in the order that LAPACK works in
    system[np.diag_indices_from(system)] += penalty
    factor = cho_factor(system, lower=False, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False), factor[0]
