"""A random forest whose every tree sees the classes in equal numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Floats
from foldwise.models.estimators import OwnEstimator


class BalancedForest(OwnEstimator, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A random forest whose trees draw equally from every class (Chen, Liaw and Breiman 2004).

    Each tree draws, with replacement, as many rows from every class as the rarest has. Weights are chances of
    being drawn. With `extra_trees`, splits fall at random values, which is smoother. The other settings are
    those of scikit-learn's forests.
    """

    stored_name = "foldwise.models.balanced_forest.BalancedForest"
    family = "ensemble"
    labels_by_probability = True

    def __init__(
        self,
        n_estimators: int = 300,
        min_samples_leaf: int = 1,
        max_features: Any = "sqrt",
        max_depth: int | None = None,
        extra_trees: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.extra_trees = extra_trees
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_depth = max_depth
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        if self.n_estimators < 1:
            raise ValueError("a forest needs at least 1 tree")
        if self.extra_trees not in (True, False):
            raise ValueError("extra_trees is true or false")
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        X = X[weights > 0]
        y = y[weights > 0]
        weights = weights[weights > 0]
        self.classes_, codes = np.unique(y, return_inverse=True)
        members = [np.flatnonzero(codes == code) for code in range(len(self.classes_))]
        ends = [np.cumsum(weights[rows]) for rows in members]
        size = min(map(len, members))
        # Squared error on indicators is Gini's impurity, and a regression tree has less to check.
        targets = np.repeat(np.eye(len(members)), size, axis=0)
        if len(members) == 2:
            targets = targets[:, 1:]
        random = check_random_state(self.random_state)
        self.trees_ = []
        for at in range(self.n_estimators):
            rows = [
                class_rows[np.searchsorted(end, random.random(size) * end[-1])]
                for class_rows, end in zip(members, ends, strict=True)
            ]
            tree = DecisionTreeRegressor(
                splitter="random" if self.extra_trees else "best",
                min_samples_leaf=self.min_samples_leaf,
                max_features=self.max_features,
                max_depth=self.max_depth,
                random_state=random,
            )
            with config_context(skip_parameter_validation=at > 0):
                self.trees_.append(tree.fit(X[np.concatenate(rows)], targets, check_input=False).tree_)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        votes = np.zeros((len(X), self.trees_[0].n_outputs))
        for tree in self.trees_:
            votes += tree.value[:, :, 0].take(tree.apply(X), axis=0)
        votes /= len(self.trees_)
        return np.column_stack([1 - votes, votes]) if len(self.classes_) == 2 else votes

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
