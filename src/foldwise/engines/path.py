"""foldwise's own path estimators: one fit gives every penalty, or every number of components."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any

from numpy.typing import NDArray

from foldwise.core.predictions import Predictions
from foldwise.engines.protocol import SharedFitEngine
from foldwise.models.estimators import fitting
from foldwise.models.solvers.path import PathEstimator
from foldwise.models.variants import settings_key


class PathEngine(SharedFitEngine):
    """The engine for one class. It fits the value at the start of the path, and solves for the others."""

    def __init__(self, estimator: type[PathEstimator]) -> None:
        self.name = f"{estimator.path_kind}-path"
        self.estimators = (estimator,)

    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        return settings_key(
            {**settings, estimator.path_setting: None} if estimator.solves(settings) else settings
        )

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
        return None if estimator.solves(settings) else "its settings need scikit-learn's own solver"

    def to_fit(self, estimator: type[Any], settings: Sequence[Mapping[str, Any]]) -> int:
        values = [candidate[estimator.path_setting] for candidate in settings]
        return values.index(max(values) if estimator.path_starts_at_largest else min(values))

    def predict(
        self,
        fitted: Any,
        X: Any,
        settings: Sequence[Mapping[str, Any]],
        classes: NDArray[Any] | None,
        *,
        proba: bool,
        decision: bool,
    ) -> Predictions:
        values = [candidate[fitted.path_setting] for candidate in settings]
        path = sorted(set(values), reverse=fitted.path_starts_at_largest)
        predictions = fitted.predict_path(X, path, classes, proba=proba, decision=decision)
        by_value = dict(zip(path, predictions, strict=True))
        return fitting.stacked([by_value[value] for value in values])

    def own_fit(self, fitted: Any, settings: Mapping[str, Any]) -> Any:
        return fitted.solved_for(settings[fitted.path_setting])


@cache
def path_engine(estimator: type[PathEstimator]) -> PathEngine:
    """The one engine for this class."""
    return PathEngine(estimator)
