"""The engines for LogisticRegression and PoissonRegressor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from foldwise.core.predictions import Predictions
from foldwise.engines.linear.adapter import Output, Settings, families, unsuited
from foldwise.engines.linear.generalised import GeneralisedFitter
from foldwise.engines.protocol import Batch, Engine, Handback, Problem
from foldwise.models.estimators.release import has_plain_l2

SHARED = frozenset({"fit_intercept", "max_iter", "solver", "tol", "verbose", "warm_start"})
KNOWN = {
    PoissonRegressor: SHARED | {"alpha"},
    LogisticRegression: SHARED
    | {"C", "class_weight", "dual", "intercept_scaling", "l1_ratio", "random_state"},
}
IN_SOME_RELEASES = frozenset({"alpha", "l1_ratio", "multi_class", "n_jobs", "penalty"})
# The most coefficients for which Newton's method keeps up with each solver.
SOLVERS = {"newton-cholesky": 2000, "newton-cg": 300, "lbfgs": 300, "auto": 300}


@dataclass
class NewtonEngine(Engine):
    """Advances all splits together along the path of penalties, as matrix products with shared Hessians."""

    name: str
    estimators: tuple[type[Any], ...]
    densifies = True

    def declines(self, estimator: type[Any], settings: Settings, problem: Problem) -> str | None:
        classifies = estimator is LogisticRegression
        known = KNOWN[estimator] | (IN_SOME_RELEASES & settings.keys())
        if reason := unsuited(settings, known, problem, classifies=classifies):
            return reason
        if settings["solver"] not in SOLVERS:
            return f"it doesn't stand in for the solver {settings['solver']!r}"
        if (problem.X.shape[1] + 1) * max(1, problem.n_classes - 1) > SOLVERS[settings["solver"]]:
            return "there are too many coefficients for Newton's method to be quicker"
        if not has_plain_l2(settings):
            return "the penalty is not plain L2"
        if not classifies:
            return None
        if settings.get("multi_class", "auto") not in ("deprecated", "auto"):
            return "multi_class is set"
        by_class = settings["class_weight"]
        if isinstance(by_class, dict) and not all(0 < weight < np.inf for weight in by_class.values()):
            return "a class's weight is not positive"
        return None

    @np.errstate(all="ignore")  # whatever overflows is handed back
    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        output = Output(out, len(batch.settings), advance)
        for family in families(batch, problem, "class_weight", "max_iter", "solver", "tol"):
            strengths = np.array([_strength(settings) for settings in family.settings], dtype=np.float64)
            GeneralisedFitter(batch.estimator, family, strengths, problem, output).fit_all()
        return output.handbacks


def _strength(settings: Settings) -> float:
    if settings.get("C", "deprecated") == "deprecated":
        return float(settings["alpha"])
    return 0.0 if settings.get("penalty", "l2") is None else 1 / float(settings["C"])
