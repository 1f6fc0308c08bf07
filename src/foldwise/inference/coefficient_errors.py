"""Standard errors of a likelihood's coefficients, and the degrees of freedom of their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints

_MOST_CELLS = 20_000_000  # units x coefficients²; more units are merged, and stay independent
_WHOLE_LEVERAGE = 1e-7
_LEAST_INFORMATION = 1e-2  # a standard error of 10 on the link's scale, for a change of one sd


@dataclass(frozen=True, eq=False, kw_only=True)
class LikelihoodFit:
    """A fit at its maximum, in the terms that all of its errors follow from."""

    design: Floats  # (rows, columns), of full rank and with a mean square of 1
    scores: Floats  # per row and weighted: the log-likelihood's slope along the linear predictor
    information: Floats  # per row and weighted: its curvature
    contrasts: Floats  # (coefficients, columns): the sums of the columns' coefficients that are reported


@dataclass(frozen=True, eq=False)
class CoefficientErrors:
    """Each coefficient's standard error and interval half-width; NaN where the rows can't tell."""

    se: Floats
    half_width: Floats  # of its 95% interval

    @classmethod
    def of(cls, se: Floats, freedom: Floats | float, stretch: Floats | float = 1.0) -> "CoefficientErrors":
        """These standard errors, with intervals from Student's t on these degrees of freedom."""
        from scipy.special import stdtrit

        half_width = se * stretch * stdtrit(np.where(np.greater(freedom, 0), freedom, np.nan), 0.975)
        return cls(np.where(np.isnan(half_width), np.nan, se), half_width)

    @classmethod
    def widest(cls, several: Sequence["CoefficientErrors"]) -> "CoefficientErrors":
        """For each coefficient, the largest standard error and the widest interval."""
        return cls(
            np.fmax.reduce([errors.se for errors in several]),
            np.fmax.reduce([errors.half_width for errors in several]),
        )


def unbounded(fit: LikelihoodFit, least: float = _LEAST_INFORMATION) -> Bools:
    """The coefficients that run off without end, as when a category has only absences or zeros."""
    values, vectors = np.linalg.eigh((fit.design.T * fit.information) @ fit.design)
    along = np.linalg.norm(fit.contrasts @ vectors[:, values < least], axis=1)
    return np.asarray(along > 0.01 * np.linalg.norm(fit.contrasts, axis=1))


def model_errors(fit: LikelihoodFit, freedom: float) -> CoefficientErrors:
    """Wald's standard errors, for independent rows that vary as the model says."""
    return CoefficientErrors.of(np.linalg.norm(_whitened(fit)[2], axis=1), freedom)


def row_robust_errors(fit: LikelihoodFit) -> CoefficientErrors:
    """Errors for independent rows of any variance (HC2), with Satterthwaite's degrees of freedom."""
    basis, residuals, contrasts = _whitened(fit)
    left = 1 - np.square(basis).sum(axis=1)
    influence = basis @ contrasts.T
    alone = _rests_on(np.square(influence[left < _WHOLE_LEVERAGE]).sum(axis=0), contrasts)
    squares = np.square(influence)
    variance = (residuals**2 / left.clip(_WHOLE_LEVERAGE)) @ squares
    freedom = np.minimum(squares.sum(axis=0) ** 2 / np.square(squares).sum(axis=0), left.sum())
    return CoefficientErrors.of(np.where(alone, np.nan, np.sqrt(variance)), freedom)


def cluster_robust_errors(fit: LikelihoodFit, units: Ints, *, jackknife: bool = False) -> CoefficientErrors:
    """Errors for rows alike within units: CR2 and its degrees of freedom (Bell and McCaffrey 2002).

    The `jackknife` (CR3) corrects further for leverage, as counts need: likeness grows with their mean.
    """
    basis, residuals, contrasts = _whitened(fit)
    units = np.unique(units, return_inverse=True)[1] % max(2, _MOST_CELLS // basis.shape[1] ** 2)
    by_unit = np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])
    leverages, vectors = np.linalg.eigh([basis[rows].T @ basis[rows] for rows in by_unit])
    sums = np.array([residuals[rows] @ basis[rows] for rows in by_unit])
    rotated = contrasts @ vectors  # (units, coefficients, directions)
    whole = (leverages > 1 - _WHOLE_LEVERAGE)[:, None, :]
    alone = _rests_on(np.square(rotated * whole).sum(axis=(0, 2)), contrasts)
    left = (1 - leverages[:, None, :]).clip(_WHOLE_LEVERAGE)
    adjusted = np.where(whole, 0, rotated / (left if jackknife else np.sqrt(left)))
    variance = np.square((adjusted * (sums[:, None, :] @ vectors)).sum(axis=2)).sum(axis=0)
    own = (np.square(adjusted) * leverages[:, None, :]).sum(axis=2)
    shared = ((adjusted * leverages[:, None, :]) @ vectors.mT).swapaxes(0, 1)
    lengths = np.square(shared).sum(axis=2).T
    products = shared @ shared.mT if len(by_unit) < basis.shape[1] else shared.mT @ shared
    squares = (own**2 - 2 * own * lengths).sum(axis=0) + np.square(products).sum(axis=(1, 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        freedom = (own - lengths).sum(axis=0) ** 2 / squares
    return CoefficientErrors.of(np.where(alone, np.nan, np.sqrt(variance)), freedom)


@dataclass(frozen=True, eq=False)
class MixedFit:
    """A fit with its random effects integrated out."""

    fit: LikelihoodFit
    design: Floats  # what the random effects leave of the fit's
    covariance: Floats  # of the design's coefficients

    @classmethod
    def of(cls, fit: LikelihoodFit, random_design: Any) -> "MixedFit":
        """The sparse `random_design` takes the random effects as independent standard normals."""
        from scipy import sparse
        from scipy.sparse.linalg import splu

        weighted = sparse.diags_array(fit.information) @ random_design
        of_random = random_design.T @ weighted + sparse.eye_array(random_design.shape[1])
        solver = splu(sparse.csc_matrix(of_random), permc_spec="MMD_AT_PLUS_A")
        design = fit.design - random_design @ solver.solve(weighted.T @ fit.design)
        return cls(fit, design, np.linalg.pinv((design.T * fit.information) @ fit.design, hermitian=True))

    @property
    def se(self) -> Floats:
        """Wald's standard errors."""
        contrasts = self.fit.contrasts
        return np.asarray(np.sqrt(np.abs(((contrasts @ self.covariance) * contrasts).sum(axis=1))))

    def cluster_robust_errors(self, units: Ints, within: Floats, across: Any) -> CoefficientErrors:
        """Errors for rows that are alike within units which have no random effect of their own.

        `within` is each row's sum of the random effects whose groups lie within units, and these count as
        residuals. `across` is the random design of the other groups, whose variance is the model's.
        """
        fit = self.fit
        to_coefficients = fit.contrasts @ self.covariance
        weighted = self.design * fit.information[:, None]
        of_residuals = cluster_robust_errors(
            LikelihoodFit(
                design=self.design,
                scores=fit.scores + fit.information * within,
                information=fit.information,
                contrasts=to_coefficients @ weighted.T @ self.design,
            ),
            units,
        )
        of_groups = np.linalg.norm((across.T @ weighted) @ to_coefficients.T, axis=0)
        return CoefficientErrors(
            np.hypot(of_residuals.se, of_groups), np.hypot(of_residuals.half_width, 1.96 * of_groups)
        )


def _whitened(fit: LikelihoodFit) -> tuple[Floats, Floats, Floats]:
    """The weighted design made orthonormal, with the Pearson residuals and the contrasts that go with it."""
    root = np.sqrt(fit.information.clip(1e-200))
    basis, triangle = np.linalg.qr(fit.design * root[:, None])
    return basis, fit.scores / root, fit.contrasts @ np.linalg.pinv(triangle)


def _rests_on(part: Floats, contrasts: Floats) -> Bools:
    """The coefficients that rest partly on one unit alone, which leaves no residual to judge them by."""
    return np.asarray(part > 0.05 * np.square(contrasts).sum(axis=1))
