"""Every penalty on every split of a wave. The optimum is unique, so where a fit starts leaks nothing."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.engines.linear.design import Likelihood
from foldwise.engines.linear.moments import MomentSums
from foldwise.engines.linear.newton import SMALL_WORK, Curvature, hessian_work, minimise, newton_step
from foldwise.engines.linear.waves import Wave

MOVED = 0.1  # how far the coefficients may travel along the path before new Hessians are taken


@dataclass(frozen=True, eq=False, kw_only=True)
class Path:
    likelihood: Likelihood  # one set of weights per split
    wave: Wave
    strengths: Floats  # distinct, strongest first
    shape: Floats  # (splits, columns): the penalty at a strength of one
    row_weights: Floats  # what the splits' weights would be if each trained once on every row
    slack: Floats  # per split: the largest log ratio between those and its own

    def solve(self) -> tuple[Floats, Floats]:
        """Coefficients (strengths, splits, scores, columns), or NaN; and Hessians for `hardest` splits."""
        n_fits = len(self.strengths) * len(self.wave)
        return self._at_once() if n_fits * hessian_work(self.likelihood) < SMALL_WORK else self._in_turn()

    def polish(self, coefficients: Floats, chosen: Bools) -> None:
        """Take some fits, chosen by strength and split, as near the optimum as doubles allow."""
        strengths, lines = np.nonzero(chosen)
        step = len(self.wave)
        for part in (slice(first, first + step) for first in range(0, len(lines), step)):
            cells, own = (strengths[part], lines[part]), lines[part]
            penalty = self.strengths[cells[0], None] * self.shape[own]
            curvature = Curvature.exact(self.likelihood, coefficients[cells], own)
            coefficients[cells] = minimise(
                self.likelihood, own, penalty, coefficients[cells], curvature, tolerance=1e-11
            )

    def _at_once(self) -> tuple[Floats, Floats]:
        n_strengths, n_splits = len(self.strengths), len(self.wave)
        lines = np.tile(np.arange(n_splits), n_strengths)
        start = self.likelihood.start[0]
        first = Curvature.exact(self.likelihood, start, lines[:n_splits])
        curvature = Curvature(first.hessians[lines], first.at[lines], first.slack[lines])
        penalty = np.repeat(self.strengths, n_splits)[:, None] * self.shape[lines]
        coefficients = minimise(self.likelihood, lines, penalty, start[lines], curvature)
        coefficients = coefficients.reshape(n_strengths, *start.shape)
        return coefficients, curvature.hessians[np.arange(n_strengths) * n_splits + hardest(coefficients)]

    def _in_turn(self) -> tuple[Floats, Floats]:
        lines = np.arange(len(self.wave))
        first = self._first_guess()
        coefficients = np.empty((len(self.strengths), *first.shape))
        hessians = []
        taken_at = first.mean(axis=0)
        curvature = self._curvature(taken_at)
        for place, strength in enumerate(self.strengths):
            behind = slice(max(0, place - 4), place)
            guess = _extrapolated(self.strengths[behind], coefficients[behind], strength) if place else first
            guess = np.where(np.isfinite(guess), guess, first)
            if place == 1:  # one solution gives no trend, but its Hessian does
                pull = (self.strengths[0] - strength) * self.shape[:, None, :] * guess
                guess = guess + np.nan_to_num(
                    newton_step(self.likelihood, curvature, strength * self.shape, pull)
                )
            middle = guess.mean(axis=0)
            if not np.linalg.norm(middle - taken_at) <= MOVED:
                curvature, taken_at = self._curvature(middle), middle
            coefficients[place] = minimise(self.likelihood, lines, strength * self.shape, guess, curvature)
            hessians.append(curvature.hessians[hardest(coefficients[place, None])[0]].copy())
        return coefficients, np.array(hessians)

    def _first_guess(self) -> Floats:
        """One fit to the splits' mean weights, which is near all of theirs."""
        own, starts = self.likelihood, self.likelihood.start[0]
        if len(self.wave) == 1:
            return starts
        mean = Likelihood(own.design, own.loss, own.weights.mean(axis=0, keepdims=True))
        line = np.arange(1)
        start = mean.start[0]
        penalty = self.strengths[0] * self.shape.mean(axis=0, keepdims=True)
        optimum = minimise(mean, line, penalty, start, Curvature.exact(mean, start, line), tolerance=0.5)
        return np.repeat(optimum, len(starts), axis=0) if np.isfinite(optimum).all() else starts

    def _curvature(self, at: Floats) -> Curvature:
        """Each split's Hessian at one point, for the price of one: the table's, less the omitted rows'."""
        design, n_splits = self.likelihood.design, len(self.wave)
        if n_splits == 1:
            return Curvature.exact(self.likelihood, at[None], np.arange(1))
        curvatures = self.likelihood.loss.curvatures((at @ design.Z.T)[None])[0] * self.row_weights
        grams = [
            design.grams(MomentSums(design.table, curvature, products=True).training(self.wave))
            for curvature in curvatures
        ]
        hessians = self.likelihood.assemble(np.stack(grams, axis=1))
        return Curvature(hessians, np.repeat(at[None], n_splits, axis=0), self.slack.copy())


def hardest(coefficients: Floats) -> Ints:
    """For each strength, the split with the largest coefficients: the nearest to separable."""
    return np.asarray(
        np.nan_to_num(np.einsum("csij,csij->cs", coefficients, coefficients), nan=-1).argmax(axis=1)
    )


def _extrapolated(strengths: Floats, solutions: Floats, strength: float) -> Floats:
    """The polynomial through the last few solutions, unless it would magnify their errors."""
    gaps = strengths[:, None] - strengths
    ratios = np.divide(strength - strengths, gaps, out=np.ones_like(gaps), where=gaps != 0)
    factors = ratios.prod(axis=1)
    if np.abs(factors).sum() > 16:
        return _extrapolated(strengths[1:], solutions[1:], strength)
    return np.tensordot(factors, solutions, axes=1)
