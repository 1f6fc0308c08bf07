"""The engine for LinearRegression and Ridge."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from foldwise.core.predictions import Predictions
from foldwise.engines.linear import ridge
from foldwise.engines.linear.adapter import Output, Settings, centres, families, unsuited
from foldwise.engines.linear.normal import Fitter, sharing
from foldwise.engines.protocol import Batch, Engine, Handback, Problem
from foldwise.models.builtin.linear.estimator import TruncatedLeastSquares
from foldwise.models.estimators.release import cuts_at_tol

SHARED = frozenset({"copy_X", "fit_intercept", "positive", "tol"})
KNOWN = {
    LinearRegression: SHARED | {"n_jobs"},
    TruncatedLeastSquares: SHARED | {"n_jobs"},
    Ridge: SHARED | {"alpha", "max_iter", "random_state", "solver"},
}
REASON = "the predictors are so nearly collinear that the answer depends on rounding"


class LeastSquaresEngine(Engine):
    """The engine for least squares and ridge.

    One pass over the rows gives every split's normal equations, for all penalties and column subsets.
    """

    name = "least-squares"
    estimators = (LinearRegression, TruncatedLeastSquares, Ridge)
    fills_gaps = True

    def declines(self, estimator: type[Any], settings: Settings, problem: Problem) -> str | None:
        if reason := unsuited(settings, KNOWN[estimator], problem, classifies=False):
            return reason
        if settings["positive"]:
            return "the coefficients are kept positive"
        if (
            not settings["fit_intercept"]
            and centres(problem)
            and 2 * problem.X.shape[1] > problem.folds.train_sizes.min()
        ):
            return "with so many centred columns and no intercept, rounding in their means would show"
        if estimator is not Ridge:
            return None if settings["tol"] < 1 else "tol is 1 or more"
        if settings["solver"] not in ("auto", "cholesky", "svd"):
            return f"the solver {settings['solver']!r} is approximate"
        return None if isinstance(settings["alpha"], Real) else "alpha is not a single number"

    @np.errstate(all="ignore")  # whatever overflows is handed back
    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        if batch.estimator is LinearRegression and not cuts_at_tol():
            # Its cutoff is then at the level of rounding, so a fit that could reach it is handed back.
            batch = replace(batch, settings=[{**settings, "tol": 0.0} for settings in batch.settings])
        output = Output(out, len(batch.settings), advance)
        for group in sharing(families(batch, problem), problem):
            Fitter(problem, group).fit_all(ridge.solve, output, reason=REASON)
        return output.handbacks
