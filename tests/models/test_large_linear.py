"""On wide tables, many levels and many classes, linear models still give scikit-learn's optimum."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import foldwise as fw
from foldwise import running
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.models import list_candidates, named_models
from foldwise.models.coefficients import equation
from foldwise.models.solvers.large_linear import LargeLinear

WIDE, LEVELS = {"rows": 45, "numbers": 120}, {"rows": 300, "levels": (110, 4)}


def table(*, rows, numbers=3, levels=(), classes=0, weighted=False):
    rng = np.random.default_rng(rows + classes)
    X = rng.normal(size=(rows, numbers))
    codes = [rng.integers(count, size=rows) for count in levels]
    y = X[:, :2].sum(axis=1) + sum(np.sin(each) for each in codes) + rng.normal(size=rows)
    X = X * rng.uniform(0.5, 3, size=numbers) + 5
    X[3], X[1, 0] = X[2], np.nan
    weights = rng.exponential(size=rows) * (np.arange(rows) != 7)
    return Data(
        X=np.column_stack([X, *codes]),
        y=y.argsort().argsort() * classes // rows if classes else np.exp(y / 3),
        features=tuple(f"x{each}" for each in range(numbers + len(levels))),
        levels={f"x{numbers + at}": tuple(map(str, range(count))) for at, count in enumerate(levels)},
        classes=tuple(range(classes)),
        weights=weights / weights.mean() if weighted else None,
    )


def as_format_1(candidate, data):
    """The same model with dense indicators and scikit-learn's own solver."""
    return type(candidate).from_recipe(candidate.to_recipe() | {"units": None}, data)


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("logistic:C=100,0.01,1,1000", WIDE | {"classes": 2}),
        ("logistic:C=0.1,10,class_weight=balanced", WIDE | {"classes": 3}),
        ("logistic:C=0.01,1,100", LEVELS | {"classes": 2}),
        ("logistic:C=0.1,10,scale=false", LEVELS | {"classes": 3}),
        ("logistic:C=0.1,10,fit_intercept=false", LEVELS | {"classes": 2}),
        ("logistic:C=0.001,1,1000", {"rows": 200, "classes": 12}),
        ("poisson:alpha=0.001,1", WIDE),
        ("poisson:alpha=0.0001,0.1,1", LEVELS),
        ("lasso:alpha=0.01,0.1,100,tol=1e-12", WIDE),
        ("lasso:alpha=0.003,0.01,0.1,tol=1e-12", {"rows": 900, "levels": (110, 3)}),
        ("ridge:alpha=0.01,1,1000", {"rows": 1_500, "levels": (400, 30)}),
        ("ridge:alpha=0.01,1", {"rows": 1_500, "numbers": 0, "levels": (400,)}),
    ],
)
def test_equals_scikit_learn(model, shape, weighted):
    data = table(**shape | {"numbers": shape.get("numbers") or 3}, weighted=weighted)
    data = data.keep(list(data.levels)) if shape.get("numbers") == 0 else data
    folds = Folds.from_labels(np.arange(len(data)) % 3 - 1, scheme="kfold")
    candidates = list_candidates(named_models([model]), data, 30)
    plain = [as_format_1(each, data) for each in candidates]
    assert isinstance(candidates[0].estimator[-1], LargeLinear)
    assert not isinstance(plain[0].estimator[-1], LargeLinear)
    theirs = running.cross_validate(plain, data, folds, running.RunSettings(fast=False))
    for fast in (True, False):
        (ours,) = running.cross_validate(candidates, data, folds, running.RunSettings(fast=fast))
        assert not ours.failures and not ours.warnings
        assert set(ours.engines) == {"penalty-path" if fast and "intercept" not in model else "refit"}
        for name, values in ours.predictions.arrays.items():
            expected = np.concatenate([each.predictions.arrays[name] for each in theirs])
            np.testing.assert_allclose(values, expected, rtol=1e-6, atol=1e-8 if "ridge" in model else 1e-6)


def test_a_wide_equation_predicts_as_its_model_does():
    data = table(**WIDE, levels=(3,), classes=2)
    data.X[:, 5] = 0.1
    fitted = list_candidates(named_models(["logistic:C=1"]), data, 30)[0].fit(data, 0)
    found, new = fitted.equation(data), replace(data, X=data.X[::-1] * np.append(np.full(120, 1.1), 1))
    terms = np.column_stack([np.ones(45), new.X[:, :120], new.X[:, 120:] == [1, 2]])
    known = ~np.isnan(terms).any(axis=1)
    assert found.link == "logit"
    np.testing.assert_allclose(expit(terms @ found.values)[known, 0], fitted.predict(new).proba[0, known, 1])
    copied = pickle.loads(pickle.dumps(fitted.estimator))
    np.testing.assert_array_equal(copied.predict_proba(new.X), fitted.estimator.predict_proba(new.X))


def test_a_wide_equation_whose_terms_mix_the_predictors():
    X = np.random.default_rng(0).normal(size=(130, 110))
    fitted = make_pipeline(PCA(), Ridge()).fit(X, X[:, 0])
    found = equation(fitted, X, [f"x{each}" for each in range(110)], {}, lambda rows: rows)
    np.testing.assert_allclose(found.values[1:, 0], fitted[1].coef_ @ fitted[0].components_, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "effect"), [("lasso:alpha=0.3", np.negative), ("boosting:trees=10", np.abs)]
)
def test_importance_on_a_very_wide_table_finds_the_predictor_that_matters(model, effect):
    X = np.random.default_rng(0).normal(size=(100, 520))
    frame = pl.DataFrame(X, schema=[f"x{each}" for each in range(520)]).with_columns(y=3 * effect(X[:, 400]))
    ranked = fw.evaluate(fw.Dataset(frame, target="y"), [model], cv=2).select().importance
    assert len(ranked) == 50
    assert ranked[0].feature == "x400"
