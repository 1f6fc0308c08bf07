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
    alphas = family.each("alpha")
    if "alpha" in family.settings[0]:
        return alphas, np.zeros_like(alphas)
    return alphas, np.maximum(family.each("tol"), EPS**2)


def solve(family: LinearFamily, axes: SplitAxes, equations: Equations | None) -> Floats:
    alphas, cutoffs = penalties(family)
    if equations is None:
        places = range(len(axes.wave))
        found = np.array(
            [_by_kernel(*axes.training(each), alphas, cutoffs, family.intercept) for each in places]
        )
    else:
        found, values = spectral(equations.gram, equations.cross, alphas, cutoffs)
    for place, member in np.argwhere(np.isnan(found[:, :, 0])).tolist():
        cutoff = cutoffs[member]
        if equations and (not cutoff or values[place, 0] > (2 * cutoff**2 + NOISE) * values[place, -1]):
            found[place, member] = _equilibrated(equations, place, alphas[member], axes.validation(place))
        if cutoff and np.isnan(found[place, member, 0]):
            found[place, member] = _by_rows(*axes.training(place)[:2], cutoff)
    return found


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
    kernel = X @ X.T
    if centred:  # y has no part along the one direction that centring emptied, so filling it changes nothing
        kernel += np.outer(ones, ones * (kernel.diagonal().mean() / (ones @ ones)))
    found: Floats = spectral(kernel[None], y[None], alphas, cutoffs)[0][0] @ X
    return found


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
    found: Floats = vectors @ rotated / size
    return found


def _by_rows(X: Floats, y: Floats, cutoff: float) -> Floats | float:
    found, _, rank, singular = linalg.lstsq(X, y, cond=cutoff, check_finite=False)
    if not rank or singular[rank - 1] * 2 * CONDITION < singular[0]:
        return np.nan
    return np.asarray(found)
