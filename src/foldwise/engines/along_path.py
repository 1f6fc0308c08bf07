"""foldwise's own linear models: one fit gives every penalty, or every number of components."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.predictions import Predictions
from foldwise.engines import COMPONENTS, PENALTIES
from foldwise.engines.protocol import SharedFitEngine
from foldwise.models import fitting
from foldwise.models.large_linear import LargeLasso, LargeLogistic, LargePoisson, LargeRidge
from foldwise.models.pls import PLSClassifier, PLSRegressor
from foldwise.models.variants import settings_key


class PathEngine(SharedFitEngine):
    """The path starts at the largest value of the estimator's `path_setting`, or else the smallest."""

    def __init__(self, name: str, estimators: tuple[type[Any], ...], *, from_largest: bool) -> None:
        self.name, self.estimators, self._sign = name, estimators, -1 if from_largest else 1

    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        return settings_key(
            {**settings, estimator.path_setting: None} if estimator.solves(settings) else settings
        )

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
        return None if estimator.solves(settings) else "its settings need scikit-learn's own solver"

    def to_fit(self, estimator: type[Any], settings: Sequence[Mapping[str, Any]]) -> int:
        return int(np.argmin([self._sign * each[estimator.path_setting] for each in settings]))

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
        values = [each[fitted.path_setting] for each in settings]
        path = sorted(set(values), key=lambda value: self._sign * value)
        found = {
            value: fitting.predict(each, X, classes, proba=proba, decision=decision)
            for value, each in zip(path, fitted.along_path(path), strict=True)
        }
        return fitting.stacked([found[value] for value in values])


ENGINES = (
    PathEngine(PENALTIES, (LargeRidge, LargeLasso, LargePoisson), from_largest=True),
    PathEngine(PENALTIES, (LargeLogistic,), from_largest=False),
    PathEngine(COMPONENTS, (PLSRegressor, PLSClassifier), from_largest=True),
)
