"""Least squares and ridge for every penalty from one eigendecomposition, with slower ways for hard cases.

Least squares is a penalty of zero with a cutoff: LinearRegression drops the directions whose singular
value is under `tol` times the largest, and takes the shortest solution in the rest.
"""

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Floats
from foldwise.engines.linear.adapter import LinearFamily
from foldwise.engines.linear.normal import Equations, SplitAxes
from foldwise.engines.linear.scaler import EPS

CONDITION = 1e6  # of normal equations that surely give nine digits
NOISE = 1e-14  # eigenvalues below this share of the largest are rounding error
ERROR = 1e-9  # in a prediction, as a share of the target's spread


def penalties(family: LinearFamily) -> tuple[Floats, Floats]:
    """Each member's penalty and cutoff."""
    alphas = family.values_of("alpha")
    if "alpha" in family.settings[0]:
        return alphas, np.zeros_like(alphas)
    return alphas, np.maximum(family.values_of("tol"), EPS**2)


def solve(family: LinearFamily, axes: SplitAxes, equations: Equations | None) -> Floats:
    """Coefficients (splits, members, columns), by the quickest way that is exact; NaN where none is."""
    alphas, cutoffs = penalties(family)
    if equations is None:
        places = range(len(axes.wave))
        coefficients = np.array(
            [_by_kernel(*axes.training(split), alphas, cutoffs, family.intercept) for split in places]
        )
    else:
        coefficients, values = spectral(equations.gram, equations.cross, alphas, cutoffs)
    for place, member in np.argwhere(np.isnan(coefficients[:, :, 0])).tolist():
        cutoff = cutoffs[member]
        if equations and (not cutoff or values[place, 0] > (2 * cutoff**2 + NOISE) * values[place, -1]):
            coefficients[place, member] = _equilibrated(
                equations, place, alphas[member], axes.validation(place)
            )
        if cutoff and np.isnan(coefficients[place, member, 0]):
            coefficients[place, member] = _by_rows(*axes.training(place)[:2], cutoff)
    return coefficients


def spectral(gram: Floats, cross: Floats, alphas: Floats, cutoffs: Floats) -> tuple[Floats, Floats]:
    """Solutions (splits, members, columns), NaN where they may lack digits; and the eigenvalues."""
    values, vectors = np.linalg.eigh(gram)
    lines, top = values[:, None, :], values[:, -1:, None]
    floor = cutoffs[:, None] ** 2 * top
    dropped = (lines < floor / 2 - NOISE * top) & (floor > 0)
    damped = lines + alphas[:, None]
    kept = (damped * CONDITION > top) & (damped > 2 * floor)
    inverse = np.where(kept, 1 / damped, np.where(dropped, 0, np.nan))
    return (inverse * (cross[:, None, :] @ vectors)) @ vectors.mT, values


def _by_kernel(X: Floats, y: Floats, ones: Floats, alphas: Floats, cutoffs: Floats, centred: bool) -> Floats:
    """Coefficients for each member on a wide table, from the products of its rows."""
    kernel = X @ X.T
    if centred:  # y has no part along the one direction that centring emptied, so filling it changes nothing
        kernel += np.outer(ones, ones * (kernel.diagonal().mean() / (ones @ ones)))
    coefficients: Floats = spectral(kernel[None], y[None], alphas, cutoffs)[0][0] @ X
    return coefficients


def _equilibrated(equations: Equations, place: int, alpha: float, validation: Floats) -> Floats | float:
    """Solve with a unit diagonal, and bound the error for the rows that are actually predicted.

    That rescues columns on very different scales, and collinear ones if the validation rows are so too.
    """
    system = equations.gram[place] + alpha * np.eye(validation.shape[1])
    size = np.sqrt(system.diagonal())
    if not size.all():
        return np.nan
    values, vectors = np.linalg.eigh(system / np.outer(size, size))
    if values[0] < 100 * NOISE * values[-1]:
        return np.nan
    rotated = (equations.cross[place] / size) @ vectors / values
    reach = np.linalg.norm(validation @ (vectors / values / size[:, None]), axis=1).max(initial=0)
    error = EPS * values[-1] * np.linalg.norm(rotated) * reach
    if error > ERROR * np.sqrt(equations.total[place] / equations.weight[place]):
        return np.nan
    coefficients: Floats = vectors @ rotated / size
    return coefficients


def _by_rows(X: Floats, y: Floats, cutoff: float) -> Floats | float:
    """The least-squares solution from the rows themselves, or NaN if rounding would decide it."""
    coefficients, _, rank, singular = linalg.lstsq(X, y, cond=cutoff, check_finite=False)
    if not rank or singular[rank - 1] * 2 * CONDITION < singular[0]:
        return np.nan
    return np.asarray(coefficients)
