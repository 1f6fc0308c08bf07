"""The baseline for the same groups. Its one column holds their codes."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.core.arrays import Floats
from foldwise.models.builtin.baseline.group_means import group_means, means_for
from foldwise.models.estimators import OwnEstimator


class GroupMeans(OwnEstimator, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts each group's own mean, and the mean of all rows for any other group."""

    stored_name: ClassVar[str] = "foldwise.models.baseline.GroupMeans"
    family: ClassVar[str] = "baseline"

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        self.means_ = group_means(y[:, None], sample_weight, X[:, 0].astype(np.intp))
        return self

    def predict(self, X: Floats) -> Floats:
        return means_for(self.means_, X[:, 0].astype(np.intp))[:, 0]


class GroupShares(OwnEstimator, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each group its own class shares, and those of all rows to any other group."""

    stored_name: ClassVar[str] = "foldwise.models.baseline.GroupShares"
    family: ClassVar[str] = "baseline"
    labels_by_probability: ClassVar[bool] = True

    def fit(self, X: Floats, y: NDArray[Any], sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.unique(y)
        is_class = (y[:, None] == self.classes_).astype(np.float64)
        self.shares_ = group_means(is_class, sample_weight, X[:, 0].astype(np.intp)).round(12).clip(0, 1)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return means_for(self.shares_, X[:, 0].astype(np.intp))

    def predict(self, X: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
