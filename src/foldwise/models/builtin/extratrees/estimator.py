"""Extremely randomised trees, half of which may also split along a linear fit."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import ridge_regression
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats
from foldwise.models.estimators import OwnEstimator

_PENALTY = 0.01  # of the linear fit, per row


class _ExtraTrees(OwnEstimator, BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share. Every tree is grown on all rows.

    Trees need many splits to follow a sum of predictors. So every second tree is also given the prediction of
    a ridge regression as a column.

    Args:
        n_estimators: The number of trees.
        min_samples_leaf: The fewest rows in a leaf. Two rows are never split.
        max_features: The most columns that are tried at a split, each at one random value.
    """

    family = "ensemble"

    def __init__(
        self,
        n_estimators: int = 50,
        min_samples_leaf: int = 1,
        max_features: int = 32,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.random_state = random_state

    def _fit(self, X: Floats, targets: Floats, sample_weight: Floats | None) -> None:
        if self.n_estimators < 1:
            raise ValueError("a forest needs at least 1 tree")
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        # Sorted, since the rounding of sums decides between equal splits, and would follow the rows' order.
        rows = np.lexsort((weights, *targets.T, *X.T))
        rows = rows[weights[rows] > 0]
        X, targets, weights = X[rows], targets[rows], weights[rows]
        weights = (weights / weights.mean()).astype(np.float32).astype(np.float64)  # alike in any units
        self._fit_line(X, targets, weights)
        self.offset_ = float(targets.min())
        self.scale_ = float(np.ptp(targets)) or 1.0
        targets = _rounded((targets - self.offset_) / self.scale_)
        inputs = [np.asfortranarray(columns) for columns in self._inputs(X)]
        random = check_random_state(self.random_state)
        self.trees_ = []
        for number in range(self.n_estimators):
            columns = inputs[number % 2]
            tree = ExtraTreeRegressor(
                min_samples_split=3,
                min_samples_leaf=self.min_samples_leaf,
                max_features=min(self.max_features, columns.shape[1]),
                random_state=random,
            )
            with config_context(skip_parameter_validation=number > 0):
                given = None if sample_weight is None else weights
                self.trees_.append(tree.fit(columns, targets, given, check_input=False).tree_)

    def _fit_line(self, X: Floats, targets: Floats, weights: Floats) -> None:
        self.least_, self.most_ = X.min(axis=0), X.max(axis=0)
        self.centre_ = np.average(X, axis=0, weights=weights)
        spread = np.where(self.most_ > self.least_, X.std(axis=0), np.inf)
        centred = targets - np.average(targets, axis=0, weights=weights)
        slopes = ridge_regression(
            (X - self.centre_) / spread, centred, _PENALTY * len(X), sample_weight=weights, solver="cholesky"
        )
        self.slopes_ = slopes.reshape(-1, X.shape[1]).T / spread[:, None] / (centred.std() or 1.0)

    def _inputs(self, X: Floats) -> list[Any]:
        """The columns of the even trees, and those of the odd ones."""
        X = X.clip(self.least_, self.most_)
        line = (X - self.centre_) @ self.slopes_
        return [columns.astype(np.float32, order="C") for columns in (X, np.hstack([X, line]))]

    def _values(self, X: Any) -> Floats:
        check_is_fitted(self)
        inputs = self._inputs(validate_data(self, X, dtype=np.float64, reset=False))
        total = np.zeros((len(inputs[0]), self.slopes_.shape[1]))
        for number, tree in enumerate(self.trees_):
            total += tree.value[:, :, 0].take(tree.apply(inputs[number % 2]), axis=0)
        return np.asarray(self.offset_ + self.scale_ * (total / len(self.trees_)).clip(0, 1))


class ExtraTreesRegressor(RegressorMixin, _ExtraTrees):  # type: ignore[misc]
    """Extremely randomised trees for a numeric target."""

    stored_name = "foldwise.models.extratrees.ExtraTreesRegressor"

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self._fit(X, y[:, None].astype(np.float64), sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        return self._values(X)[:, 0]


class ExtraTreesClassifier(ClassifierMixin, _ExtraTrees):  # type: ignore[misc]
    """Extremely randomised trees for classes.

    They regress each class's indicator, whose squared error is Gini's impurity.
    """

    stored_name = "foldwise.models.extratrees.ExtraTreesClassifier"
    labels_by_probability = True

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = np.unique(y, return_inverse=True)
        indicators = np.eye(len(self.classes_))[codes]
        self._fit(X, indicators[:, 1:] if len(self.classes_) == 2 else indicators, sample_weight)
        return self

    def predict_proba(self, X: Any) -> Floats:
        shares = self._values(X)
        if len(self.classes_) == 2:
            return np.column_stack([1 - shares, shares])
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


def _rounded(values: Floats) -> Floats:
    """Values from 0 to 1 on a grid, so that equally good splits stay so in any units."""
    return np.asarray(np.round(values * 2**24) / 2**24)
