"""The engine for KNeighborsClassifier and KNeighborsRegressor."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise.core.predictions import Predictions
from foldwise.engines.neighbours.families import families, power_of
from foldwise.engines.neighbours.leave_p_out import over_all_splits
from foldwise.engines.neighbours.listed import predict
from foldwise.engines.neighbours.ties import algorithm
from foldwise.engines.protocol import Batch, Engine, Handback, Problem

KNOWN = frozenset(
    {"algorithm", "leaf_size", "metric", "metric_params", "n_jobs", "n_neighbors", "p", "weights"}
)


class NeighboursEngine(Engine):
    """One search at the largest K gives every smaller K; the real estimator settles the ties."""

    name = "knn"
    estimators = (KNeighborsClassifier, KNeighborsRegressor)
    fills_gaps = True

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        if settings.keys() != KNOWN:
            return f"it doesn't know the setting {min(settings.keys() ^ KNOWN)!r}"
        if settings["n_neighbors"] is None:
            return "n_neighbors is not set"
        if callable(settings["weights"]):
            return "the weights are a function"
        if power_of(settings) is None:
            return "the distance is neither plain Euclidean nor Manhattan"
        if (estimator is KNeighborsClassifier) != (problem.n_classes > 0):
            return "the estimator doesn't suit the kind of target"
        if problem.weights is not None:
            return "the estimator takes no sample weights"
        if not problem.X.shape[1]:
            return "there are no predictors"
        # Brute force breaks ties one way for integers and another for floats.
        if (
            problem.integers
            and algorithm(settings, problem.folds.smallest_training_set, problem.X.shape[1]) == "brute"
        ):
            return "the predictors are integers, whose ties are broken differently; convert them to floats"
        return None

    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        handbacks: list[Handback] = []
        groups = list(families(batch, problem))
        n_splits = problem.folds.layout.n_splits
        searched = told = 0
        for family in groups:
            for finished in predict(family, out, handbacks):
                searched += finished
                advance(searched // len(groups) - told)
                told = searched // len(groups)
        if told < n_splits:
            advance(n_splits - told)
        return handbacks

    def leave_p_out(self, batch: Batch, problem: Problem) -> Predictions:
        return over_all_splits(batch, problem)
