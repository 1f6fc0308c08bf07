"""Damped Newton's method for many penalised fits at once, keeping each Hessian for as long as it serves."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.engines.linear.design import Likelihood
from foldwise.engines.linear.losses import Binomial

MOST_STEPS = 100
ROUGH_STEPS = 6  # the most that are taken in single precision
FLAT = 1e11  # a direction with this much less curvature than usual has no optimum that doubles can find
SMALL_WORK = 3e6  # below this many multiplications, new Hessians cost less than the steps that they save


@dataclass(frozen=True, eq=False)
class Curvature:
    """Each fit's Hessian, without its penalty, and where it was taken. `minimise` renews them in place."""

    hessians: Floats
    at: Floats
    slack: Floats  # the largest log ratio between the weights that it was taken with and the fit's own

    @classmethod
    def exact(cls, likelihood: Likelihood, coefficients: Floats, lines: Ints) -> "Curvature":
        return cls(likelihood.hessians(coefficients, lines), coefficients.copy(), np.zeros(len(lines)))


def hessian_work(likelihood: Likelihood) -> int:
    n, q = likelihood.design.Z.shape
    return int(n * q * q * len(likelihood.loss.patterns))


def minimise(
    likelihood: Likelihood,
    lines: Ints,
    penalty: Floats,
    start: Floats,
    curvature: Curvature,
    *,
    tolerance: float | None = None,
) -> Floats:
    """Each fit's optimum, or NaN. Fit i has weights `lines[i]`, and adds penalty[i] · coefficients² / 2."""
    longest_row = likelihood.design.longest_row
    mass = likelihood.start[1][lines]
    rough = tolerance is None
    tolerance = tolerance or likelihood.loss.tolerance
    ridge = np.tile(penalty, start.shape[1])
    inverses = _inverses(curvature.hessians, ridge, mass)
    optima = np.full(start.shape, np.nan)
    theta = start.copy()

    def descent(fits: Ints, at: Floats, *, early: bool) -> Floats:
        single = rough and early and _single_suffices(likelihood, lines[fits], at, inverses[fits])
        return likelihood.descent(at, lines[fits], single=single) - penalty[fits, None, :] * at

    fits = np.arange(len(lines))
    slope = descent(fits, theta, early=True)
    step, damping = _times(inverses[fits], slope), np.ones(len(fits))
    for iteration in range(MOST_STEPS):
        size = _norms(step)
        # Curvature changes by at most the exponential of a score's change, which bounds the step's error.
        drift = (_norms(theta - curvature.at[fits]) + size) * longest_row + curvature.slack[fits]
        done = size * longest_row * np.expm1(np.minimum(drift, 50)) <= tolerance
        optima[fits[done]] = theta[done] + step[done]
        going = ~done & np.isfinite(size)
        if not going.any():
            break
        if not going.all():
            fits, theta, slope, step = fits[going], theta[going], slope[going], step[going]
            damping, size, drift = damping[going], size[going], drift[going]
        damping = np.minimum(damping, (4 + _norms(theta)) / size)
        trial = theta + damping[:, None, None] * step
        there = descent(fits, trial, early=iteration < ROUGH_STEPS)
        # The loss is convex, so a step that doesn't end on a steep climb is taken without computing it.
        taken: Bools = _dots(there, step) >= -0.5 * _dots(slope, step)
        theta[taken], slope[taken] = trial[taken], there[taken]
        step, damping = _times(inverses[fits], slope), np.where(taken, 1, damping / 3)
        after = _norms(step)
        # The last small steps of a single-precision run are noise, which says nothing about the Hessian.
        noise = 2 * tolerance if rough and iteration < ROUGH_STEPS else 0.0
        stale = ((after > size / 4) & (after * longest_row > noise)) | (
            (drift > 3) & (after * longest_row < 1e-3)
        )
        stale = taken & (stale | (len(fits) * hessian_work(likelihood) < SMALL_WORK))
        if stale.any():
            renewed = fits[stale]
            hessians = likelihood.hessians(theta[stale], lines[renewed])
            curvature.hessians[renewed], curvature.at[renewed] = hessians, theta[stale]
            curvature.slack[renewed] = 0
            inverses[renewed] = _inverses(hessians, ridge[renewed], mass[renewed])
            step[stale] = _times(inverses[renewed], slope[stale])
    return optima


def newton_step(likelihood: Likelihood, curvature: Curvature, penalty: Floats, slope: Floats) -> Floats:
    """The step that answers a known slope, with one fit for each set of weights."""
    return _times(_inverses(curvature.hessians, np.tile(penalty, slope.shape[1]), likelihood.start[1]), slope)


def _times(inverses: Floats, slope: Floats) -> Floats:
    return (inverses @ slope.reshape(len(slope), -1, 1)).reshape(slope.shape)


def _single_suffices(likelihood: Likelihood, lines: Ints, theta: Floats, inverses: Floats) -> bool:
    """Whether the pass is long, and its rounding in single precision would move no score noticeably."""
    design, loss = likelihood.design, likelihood.loss
    if not isinstance(loss, Binomial) or len(lines) * len(design.Z) < 50_000:
        return False
    norms = likelihood.weight_norms[lines]
    noise = np.finfo(np.float32).eps * design.longest_row * (_norms(inverses) * norms + _norms(theta)) / 2
    return bool(noise.max() < loss.tolerance and norms.min() > 1e-12 and norms.max() < 1e12)


def _inverses(hessians: Floats, ridge: Floats, mass: Floats) -> Floats:
    """The inverse of each penalised Hessian, or NaN where it is all but singular."""
    diagonal = np.arange(ridge.shape[1])
    systems = hessians.copy()
    systems[:, diagonal, diagonal] += ridge + 1e-14 * (mass[:, None] + hessians[:, diagonal, diagonal])
    sound = np.isfinite(systems).all(axis=(1, 2)) & (mass > 0)
    systems[~sound] = np.eye(len(diagonal))
    inverses = np.asarray(np.linalg.inv(systems), dtype=np.float64)
    spread = inverses[:, diagonal, diagonal] * mass[:, None]
    inverses[~(sound & (spread.min(axis=1) > 0) & (spread.max(axis=1) < FLAT))] = np.nan
    return inverses


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ijk,ijk->i", first, second))


def _norms(values: Floats) -> Floats:
    return np.sqrt(_dots(values, values))
