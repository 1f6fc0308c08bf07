"""Solving a symmetric system with a penalty on its diagonal."""

import numpy as np
from scipy.linalg import cho_solve

from foldwise.core.arrays import Floats


def solve_penalised(matrix: Floats, penalty: float | Floats, right: Floats) -> tuple[Floats, Floats]:
    """The solution with `penalty` added to the diagonal, and the Cholesky factor as an upper triangle."""
    if not np.all(np.greater(penalty, 0)):
        raise ValueError("alpha must be above 0")
    system = matrix.copy()
    system[np.diag_indices_from(system)] += penalty
    factor: Floats = np.asarray(np.linalg.cholesky(system).T)  # SciPy's holds the GIL
    return cho_solve((factor, False), right, check_finite=False), factor
