"""Estimators that learn nothing: their one column is the forecast."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.core.arrays import Floats
from foldwise.models.estimators.own import OwnEstimator


class GivenValue(OwnEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts its column."""

    stored_name: ClassVar[str] = "foldwise.models.forecasting.GivenValue"
    family: ClassVar[str] = "baseline"

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X: Floats) -> Floats:
        return X[:, 0].copy()


class GivenProbability(OwnEstimator, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives its column as the probability of the second of two classes."""

    stored_name: ClassVar[str] = "foldwise.models.forecasting.GivenProbability"
    family: ClassVar[str] = "baseline"
    labels_by_probability: ClassVar[bool] = True

    def fit(self, X: Floats, y: NDArray[Any], sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X: Floats) -> NDArray[Any]:
        return np.asarray(self.predict_proba(X).argmax(axis=1))
