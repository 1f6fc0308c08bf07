"""The engine for Lasso and ElasticNet: scikit-learn's coordinate descent, on each split's moments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.linear_model import ElasticNet, Lasso, enet_path

from foldwise.core.arrays import Floats
from foldwise.core.predictions import Predictions
from foldwise.engines.linear.adapter import FAR, LinearFamily, Output, Settings, families, unsuited
from foldwise.engines.linear.normal import Equations, Fitter, SplitAxes, is_wide, sharing
from foldwise.engines.protocol import Batch, Engine, Handback, Problem
from foldwise.models.estimators.warned import collecting_warnings, diverting_warnings

SHARED = frozenset(
    {"alpha", "copy_X", "fit_intercept", "max_iter", "positive", "precompute", "random_state", "selection"}
) | {"tol", "warm_start"}
KNOWN = {Lasso: SHARED, ElasticNet: SHARED | {"l1_ratio"}}
TIGHT = 1e-11
EASY, SINGULAR = 20, 1e6  # condition numbers of the predictors' correlations


class LassoEngine(Engine):
    """The engine for Lasso and ElasticNet.

    A sweep over the moments costs columns², not rows x columns, and each penalty starts from the last.
    """

    name = "lasso-path"
    estimators = (Lasso, ElasticNet)
    densifies = fills_gaps = True

    def declines(self, estimator: type[Any], settings: Settings, problem: Problem) -> str | None:
        if reason := unsuited(settings, KNOWN[estimator], problem, classifies=False):
            return reason
        if not settings["alpha"] * settings.get("l1_ratio", 1):
            return "there is no L1 penalty"
        if settings["selection"] != "cyclic" or not isinstance(settings["precompute"], bool):
            return "the coordinates are in random order, or the Gram matrix is given"
        return "there are more columns than rows" if is_wide(problem.X.shape[1], problem) else None

    @np.errstate(all="ignore")  # whatever overflows is handed back
    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        output = Output(out, len(batch.settings), advance)
        all_families = families(batch, problem, "l1_ratio", "positive", "tol", "max_iter")
        with diverting_warnings, collecting_warnings(), config_context(skip_parameter_validation=True):
            for group in sharing(all_families, problem):
                reason = "coordinate descent, as configured, stops far from the optimum"
                Fitter(problem, group).fit_all(_solve, output, reason=reason)
        return output.handbacks


def _solve(family: LinearFamily, axes: SplitAxes, equations: Equations | None) -> Floats:
    assert equations is not None  # wide tables are declined
    settings = family.settings[0]
    alphas, members = np.unique(-family.values_of("alpha"), return_inverse=True)
    alphas = -alphas
    coefficients = np.full((len(axes.wave), len(alphas), len(axes.columns)), np.nan)
    patient = settings["max_iter"] >= 1000 and settings["tol"] <= 1e-4
    reached = np.ones(len(alphas), dtype=bool)
    tried = False
    for place, condition in enumerate(_conditions(equations.gram)):
        weight, total = equations.weight[place], max(equations.total[place], 0)
        descent = Descent(
            equations.gram[place] / weight, equations.cross[place] / weight, total / weight, settings
        )
        # With collinear columns the optimum is not unique, and only the estimator's own route finds its own.
        if condition < SINGULAR and (tried or (patient and condition < EASY)):
            if reached.any():
                coefficients[place, reached] = descent.to_optimum(alphas[reached], None)
            continue
        coefficients[place, reached] = np.reshape(
            [descent.as_configured(alpha) for alpha in alphas[reached]], (-1, coefficients.shape[2])
        )
        if not tried:
            reached = np.isfinite(coefficients[place, :, 0])
            tried = True
    return coefficients[:, members]


def _conditions(grams: Floats) -> Floats:
    """The condition number of the predictors' correlations, for each split."""
    size = np.sqrt(grams.diagonal(axis1=1, axis2=2))
    size = np.where(size > 0, size, 1)
    correlations = grams / (size[:, :, None] * size[:, None, :])
    diagonal = np.arange(grams.shape[1])
    correlations[:, diagonal, diagonal] = 1  # a constant column is never moved, so it does no harm
    values = np.linalg.eigvalsh(correlations)
    return np.where(values[:, 0] > 0, values[:, -1] / values[:, 0], np.inf)


@dataclass(frozen=True, eq=False)
class Descent:
    """Coordinate descent on one split's mean products: X'X, X'y and y'y over the total weight."""

    gram: Floats
    cross: Floats
    total: float
    settings: Settings

    def to_optimum(self, alphas: Floats, start: Floats | None) -> Floats:
        """The solution for each of some falling penalties, NaN where it is out of reach."""
        coefficients, gaps = self._run(alphas, start, TIGHT, max(10_000, self.settings["max_iter"]))
        coefficients[~(gaps <= TIGHT * self.total)] = np.nan
        return coefficients

    def as_configured(self, alpha: float) -> Floats:
        """Stop where the estimator would, then go on; NaN if the optimum is far from there."""
        alphas = np.array([alpha])
        stop = self._run(alphas, None, self.settings["tol"], self.settings["max_iter"])[0][0]
        optimum: Floats = self.to_optimum(alphas, stop.copy())[0]
        rest = optimum - stop
        return optimum if rest @ self.gram @ rest <= FAR**2 * self.total else optimum * np.nan

    def _run(self, alphas: Floats, start: Floats | None, tol: float, sweeps: int) -> tuple[Floats, Floats]:
        # Given the products, the solver reads only the number of rows from X, and only the length of y.
        _, coefficients, gaps = enet_path(
            np.zeros((1, len(self.cross))),
            np.sqrt([self.total]),
            l1_ratio=self.settings.get("l1_ratio", 1.0),
            alphas=alphas,
            precompute=self.gram,
            Xy=self.cross,
            coef_init=start,
            positive=self.settings["positive"],
            check_input=False,
            tol=tol,
            max_iter=sweeps,
        )
        return coefficients.T, gaps
