"""LightGBM: the largest ensemble is fitted once, and the smaller ones are its first trees."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.typing import NDArray

from foldwise.core.predictions import Predictions
from foldwise.engines import ENSEMBLE
from foldwise.engines.protocol import SharedFitEngine
from foldwise.models.estimators import fitting
from foldwise.models.variants import settings_key

# LightGBM's other names for the number of trees and the kind of boosting, and its ways of stopping early.
_OVERRULING = ("num_iter", "n_iter", "num_tree", "num_round", "nrounds", "max_iter", "early_stop")
_OTHER_KINDS = ("boosting", "boost", "num_boost_round")


class LightGBMEngine(SharedFitEngine):
    name = ENSEMBLE
    estimators = (LGBMClassifier, LGBMRegressor)

    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        size = settings["n_estimators"]
        return settings_key(
            {**settings, "n_estimators": None} if type(size) is int and size > 0 else settings
        )

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
        if settings["boosting_type"] != "gbdt":
            return "its later trees may change the earlier ones"
        if not isinstance(settings["random_state"], int | None):
            return "each size would draw another seed from its generator"
        other = next((key for key in settings if key.startswith(_OVERRULING) or key in _OTHER_KINDS), None)
        return other and f"{other} may overrule n_estimators"

    def to_fit(self, estimator: type[Any], settings: Sequence[Mapping[str, Any]]) -> int:
        return int(np.argmax([candidate["n_estimators"] for candidate in settings]))

    def fit(self, fit: Callable[..., Any]) -> tuple[Any, list[int]]:
        """The fitted model, and how many rounds it had kept after each.

        A round that finds no split adds no tree.
        """
        kept: list[int] = []
        return fit(callbacks=[lambda progress: kept.append(progress.model.current_iteration())]), kept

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
        model, kept = fitted
        lines = []
        for candidate in settings:
            model.booster_.best_iteration = kept[candidate["n_estimators"] - 1]  # what its predictions use
            lines.append(fitting.predict(model, X, classes, proba=proba, decision=decision))
        return fitting.stacked(lines)

    def own_fit(self, fitted: Any, settings: Mapping[str, Any]) -> Any:
        model, kept = deepcopy(fitted)
        model.booster_.best_iteration = kept[settings["n_estimators"] - 1]
        return model


ENGINES = (LightGBMEngine(),)
