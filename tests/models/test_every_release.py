"""Built-in models give the same answers on every release, so these are checked without scikit-learn."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline

import foldwise as fw
from foldwise.models import estimators
from foldwise.models.builtin.linear.estimator import TruncatedLeastSquares, least_squares
from foldwise.models.estimators import input_forms

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 3))
Y = X[:, 0] + RNG.normal(size=80)


def fitted(model, X, y):
    return fw.Study(fw.Dataset.from_arrays(X, y), test_size=0).evaluate(model).select().fit()


@pytest.mark.parametrize("make", [least_squares, TruncatedLeastSquares])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("apart", "columns"), [(1e-9, [0, 1, 2]), (1e-4, [0, 1, 2, 3])])
def test_least_squares_drops_only_a_direction_under_a_millionth(make, intercept, apart, columns):
    near, weights = np.column_stack([X, X[:, 2] + apart * Y]), np.linspace(0, 2, 80)
    design, root = np.column_stack([near[:, columns], np.full(80, intercept)]), np.sqrt(weights)
    wanted = design @ np.linalg.lstsq(design * root[:, None], Y * root)[0]
    found = make(fit_intercept=intercept).fit(near, Y, sample_weight=weights).predict(near)
    np.testing.assert_allclose(found, wanted, atol=1e-8)


def test_linear_is_that_model_and_has_an_engine():
    near, design = np.column_stack([X, X[:, 2] + 1e-9 * Y]), np.column_stack([X, np.ones(80)])
    selection = fw.Study(fw.Dataset.from_arrays(near, Y), test_size=0).evaluate("linear").select()
    np.testing.assert_allclose(
        selection.fit().predict(near), design @ np.linalg.lstsq(design, Y)[0], atol=1e-8
    )
    (candidate,) = selection.to_dict()["candidates"]
    assert (candidate["engine"], candidate["family"]) == ("least-squares", "linear")


def test_logistic_with_an_l1_ratio_drops_the_idle_predictors():
    model = fitted("logistic:l1_ratio=1,solver=saga,tol=0.0001,max_iter=5000,C=0.08", X, Y > 0)
    assert (model.fitted.estimator[-1].coef_[0] != 0).tolist() == [True, False, False]


@pytest.mark.parametrize("reads_polars", [True, False])
def test_a_release_that_cannot_read_polars_gets_pandas_where_that_matters(monkeypatch, reads_polars):
    """Otherwise boosting would take categories that look like numbers for numbers."""
    monkeypatch.setattr(input_forms, "reads_polars", lambda: reads_polars)
    by_name, boosting = make_column_transformer(("passthrough", ["a"])), HistGradientBoostingRegressor()
    for estimator, categorical in ((make_pipeline(by_name, boosting), False), (boosting, True)):
        assert (
            estimators.input_form(estimator, "polars", categorical=categorical) == "pandas"
        ) != reads_polars
    assert estimators.input_form(boosting, "polars", categorical=False) == "frame"
