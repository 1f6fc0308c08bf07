"""The built-in extra trees, against scikit-learn's and against known functions."""

import numpy as np
import pytest
from sklearn import ensemble

from foldwise.models.builtin.extratrees.estimator import ExtraTreesClassifier, ExtraTreesRegressor


def sample(rows, seed):
    return np.random.default_rng(seed).normal(size=(rows, 6))


@pytest.mark.parametrize(
    ("truth", "most"),
    [(lambda X: X[:, 0] * (X[:, 1] > 0) * np.sign(X[:, 2]), 1.15), (lambda X: X.sum(axis=1), 0.7)],
)
def test_it_is_near_scikit_learns_on_interactions_and_better_on_sums(truth, most):
    X, fresh = sample(300, 0), sample(1000, 1)
    ours, theirs = (
        np.std(model.fit(X, truth(X)).predict(fresh) - truth(fresh))
        for model in (
            ExtraTreesRegressor(random_state=0),
            ensemble.ExtraTreesRegressor(50, min_samples_split=3, random_state=0),
        )
    )
    assert ours < most * theirs


def test_rows_without_weight_count_for_nothing_and_predictions_stay_in_range():
    X = sample(80, 0)
    y, weights = np.exp(3 * X[:, 0]), np.arange(80) % 4.0
    kept = weights > 0
    whole = ExtraTreesRegressor(random_state=0).fit(X, np.where(kept, y, -1e6), weights).predict(9 * X)
    assert np.array_equal(
        whole, ExtraTreesRegressor(random_state=0).fit(X[kept], y[kept], weights[kept]).predict(9 * X)
    )
    assert y[kept].min() <= whole.min() and whole.max() <= y[kept].max()


@pytest.mark.parametrize("classes", [1, 2, 4])
def test_probabilities_add_up_and_follow_the_classes(classes):
    X = sample(200, 0)
    y = 10 * np.searchsorted(np.linspace(-1, 1, classes + 1)[1:-1], X[:, 0])
    model = ExtraTreesClassifier(random_state=0).fit(X[:150], y[:150])
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(np.ones(200))
    assert np.mean(model.predict(X[150:]) == y[150:]) > 0.85
