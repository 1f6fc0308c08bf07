import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing

from foldwise.core.folds import Folds
from foldwise.running import Work


@pytest.fixture(scope="session")
def make_work():
    """Work on a small random table, with classes if the estimator is a classifier."""

    def make(estimator, grid=({},), *, n=60, width=4, k=3, seed=0, n_classes=3, **given):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, width))
        y, classes = X[:, 0] + rng.normal(size=n), None
        if is_classifier(estimator):
            classes = np.array(["ash", "elm", "oak"][:n_classes])
            y = classes[y.argsort().argsort() * n_classes // n]
        folds = Folds.from_labels(np.arange(n) % k, scheme="kfold")
        return Work(estimator, list(grid), **{"X": X, "y": y, "classes": classes, "folds": folds} | given)

    return make


@pytest.fixture(scope="session")
def assert_plain():
    """Compare an Outcome with fitting each whole candidate on each split, by scikit-learn alone."""

    def check(work, outcome, *, weight_key=None, atol=1e-9):
        assert not outcome.failures
        found = outcome.predictions
        for number, params in enumerate(work.grid):
            X = work.X if work.columns is None else _safe_indexing(work.X, work.columns[number], axis=1)
            for split, (train, held_out) in enumerate(work.folds):
                model = clone(work.estimator).set_params(**clone(params, safe=False))
                weights = {weight_key: work.weights[train]} if weight_key else {}
                model.fit(_safe_indexing(X, train), work.y[train], **weights)
                rows, place = _safe_indexing(X, held_out), (number, found.layout.span(split))
                if work.classes is None:
                    np.testing.assert_allclose(found.predicted[place], model.predict(rows), atol=atol, rtol=0)
                    continue
                np.testing.assert_array_equal(work.classes[found.predicted[place]], model.predict(rows))
                if hasattr(model, "predict_proba"):
                    proba = found.proba[place][:, np.isin(work.classes, model.classes_)]
                    np.testing.assert_allclose(proba, model.predict_proba(rows), atol=atol, rtol=0)

    return check


@pytest.fixture(scope="session")
def assert_same():
    def check(first, second):
        for name in ("predicted", "proba", "decision"):
            np.testing.assert_array_equal(getattr(first.predictions, name), getattr(second.predictions, name))
        for name in ("engines", "declined", "failures", "warnings"):
            assert getattr(first, name) == getattr(second, name)

    return check
