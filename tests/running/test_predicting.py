"""Many new rows get the neighbours' own answers."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise import running
from foldwise.core.data import Data
from foldwise.models import list_candidates, named_models
from foldwise.running.predicting import MANY_ROWS


def fitted_and_new(model, *, classes=(), width=4, levels=0, decimals=9):
    rng, n = np.random.default_rng(0), 600 + MANY_ROWS
    X = rng.normal(size=(n, width)).round(decimals)
    y = X[:, 1] + rng.normal(size=n)
    if levels:
        X[:, 0] = rng.integers(levels, size=n)
    data = Data(
        X=X,
        y=y.argsort().argsort() * len(classes) // n if classes else y,
        features=tuple(f"x{each}" for each in range(width)),
        levels={"x0": tuple(map(str, range(levels)))} if levels else {},
        classes=classes,
    )
    training = data.take(np.flatnonzero(data.y[:600] != 1))  # one class is never seen
    (candidate,) = list_candidates(named_models({"m": model}), training, 300)
    return candidate.fit(training, 0), data.take(np.arange(600, n))


@pytest.mark.parametrize("shape", [{}, {"decimals": 0}, {"width": 20, "decimals": 0}, {"levels": 150}])
@pytest.mark.parametrize(
    ("model", "classes"),
    [
        ("knn:k=5", ()),
        ("knn:k=4,weights=distance", ("a", "b", "c")),
        (KNeighborsClassifier(4), ("a", "b", "c")),
        (KNeighborsRegressor(metric="cosine"), ()),
        ("ridge:alpha=1", ()),
    ],
)
def test_equals_the_estimator(model, classes, shape):
    fitted, new = fitted_and_new(model, classes=classes, **shape)
    ours, theirs = running.predict(fitted, new).arrays, fitted.predict(new).arrays
    assert ours.keys() == theirs.keys()
    for name, values in theirs.items():
        np.testing.assert_allclose(ours[name], values, rtol=0, atol=1e-8)


def test_without_ties_the_estimator_is_not_asked(monkeypatch):
    fitted, new = fitted_and_new("knn:k=5", levels=150)
    expected = fitted.predict(new).predicted
    monkeypatch.setattr(KNeighborsRegressor, "predict", None)
    np.testing.assert_allclose(running.predict(fitted, new).predicted, expected)
