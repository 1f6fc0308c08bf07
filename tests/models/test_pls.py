import numpy as np
import polars as pl
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression, LogisticRegression

import foldwise as fw
from foldwise.models.builtin.pls.estimator import PLSClassifier, PLSRegressor
from foldwise.running import RunSettings


def spectra(width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, width)).cumsum(axis=1) + 10
    return X[:60], X[:60, -1] - X[:60, 2] + rng.normal(size=60), X[60:]


@pytest.mark.parametrize(("width", "count"), [(6, 1), (6, 6), (200, 3), (200, 20)])
def test_equals_scikit_learn(width, count):
    X, y, new = spectra(width)
    expected = PLSRegression(count, scale=False).fit(X, y).predict(new)
    np.testing.assert_allclose(PLSRegressor(count).fit(X, y).predict(new), expected, atol=1e-8)


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_are_logistic_regression_on_the_components(classes):
    X, y, new = spectra(30)
    y = y.argsort().argsort() * classes // 60
    pls = PLSRegression(3, scale=False, tol=1e-24, max_iter=10_000).fit(X, np.eye(classes)[y])
    sd = pls.transform(X).std(axis=0)
    logistic = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(pls.transform(X) / sd, y)
    expected = logistic.predict_proba(pls.transform(new) / sd)
    np.testing.assert_allclose(PLSClassifier(3).fit(X, y).predict_proba(new), expected, atol=1e-6)


def test_weights_count_as_repeated_rows():
    X, y, new = spectra(30)
    times = np.arange(60) % 3
    for kind, target, method in ((PLSRegressor, y, "predict"), (PLSClassifier, y > 0, "predict_proba")):
        weighted = kind(4).fit(X, target, times * 1.0)
        repeated = kind(4).fit(X.repeat(times, axis=0), target.repeat(times))
        np.testing.assert_allclose(getattr(weighted, method)(new), getattr(repeated, method)(new), atol=1e-6)


def test_more_components_than_the_rows_hold_give_least_squares():
    X, y, new = spectra(4)
    found = PLSRegressor(8).fit(np.hstack([X, X]), y).predict(np.hstack([new, new]))
    np.testing.assert_allclose(found, LinearRegression().fit(X, y).predict(new), atol=1e-8)
    np.testing.assert_allclose(PLSRegressor().fit(X * 0, y).predict(new), y.mean())
    np.testing.assert_allclose(PLSClassifier().fit(X * 0, y > 0).predict_proba(new)[:, 1], np.mean(y > 0))


@pytest.mark.parametrize("target", ["mass", "sick"])
def test_one_fit_gives_every_number_of_components(ours, plots, target):
    dataset = fw.Dataset(plots, target=target, features=["depth", "slope", "soil"], weights="w")
    fast, slow = ours(dataset, "pls"), ours(dataset, "pls", RunSettings(fast=False))
    assert [each.params["components"] for each in fast.candidates] == [1, 2, 3, 4, 5]
    assert set(fast.outcomes[0].engines) == {"component-path"}
    np.testing.assert_allclose(fast.held_out, slow.held_out, atol=1e-8)


def test_it_has_an_equation():
    X, y, _ = spectra(4)
    frame = pl.DataFrame(X, schema=list("abcd")).with_columns(y=y)
    selection = fw.evaluate(fw.Dataset(frame, target="y"), ["pls:components=4"]).select()
    plain = LinearRegression().fit(X, y)
    values = [each["value"] for each in selection.coefficients["terms"]]
    np.testing.assert_allclose(values, [plain.intercept_, *plain.coef_])
