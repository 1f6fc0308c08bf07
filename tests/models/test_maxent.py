"""MaxEnt against maxnet's results, and against its definition written out as a whole matrix."""

import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import foldwise as fw
from foldwise.models.builtin.maxent.estimator import MaxEnt


@pytest.mark.slow
@pytest.mark.parametrize("species", ["awt05", "awt22", "nsw09", "nsw27", "swi07"])
def test_it_matches_maxnet(shared, species):
    folder = shared / "golden" / "maxnet"
    train, new = (
        pl.read_csv(folder / f"{species}_{each}.csv", infer_schema_length=None) for each in ("train", "new")
    )
    categories = [name for name in train.columns if name == "calc"]
    data = fw.Dataset(train, "occ", features=new.columns, categorical=categories, presence_background=True)
    for case in json.loads((folder / f"{species}.json").read_text()):
        stated = f"maxent:classes={case['classes']},multiplier={case['multiplier']}"
        model = fw.evaluate(data, stated, cv=2).select().fit()
        gaps = np.abs(model.predict_proba(new)[:, 1] - case["cloglog"])
        assert gaps.mean() < 0.005 and gaps.max() < 0.04  # glmnet stops short of the optimum
        assert model.estimator.inner.entropy_ == pytest.approx(case["entropy"], abs=0.005)


def written_out(X, count, classes):
    """Every term of the numbers and the last column's levels, with its penalty. Presences come first."""
    numbers, terms = X[:, :-1].T, []
    table = {"p": (2.6, 1.6, 0.9, 0.55, 0.05), "q": (1.3, 0.8, 0.5, 0.25, 0.05), "l": (1, 1, 0.72, 0.2, 0.05)}
    factor = np.interp(count, (0, 10, 17, 30, 100), table[next(each for each in "pql" if each in classes)])
    products = {"l": numbers, "q": numbers**2, "p": [a * b for a, b in combinations(numbers, 2)]}
    terms += [(each, factor, 0) for kind in products if kind in classes for each in products[kind]]
    by_level = np.interp(count, (0, 10, 17), (0.65, 0.5, 0.25))
    terms += [(1.0 * (X[:, -1] == level), by_level, 0) for level in np.unique(X[:, -1])]
    for x in numbers if "h" in classes else ():
        knots = np.linspace(x.min(), x.max(), 50)
        spans = [(each, knots[-1]) for each in knots[:-1]] + [(knots[0], each) for each in knots[1:]]
        terms += [(((x - a) / (b - a)).clip(0, 1), 0.5, count**-0.5) for a, b in spans]
    penalties = [
        max(0.001 * np.ptp(each), max(each[:count].std(ddof=1), least) * factor / count**0.5)
        for each, factor, least in terms
    ]
    return np.column_stack([each[0] for each in terms]), count * np.array(penalties)


@given(
    st.integers(0, 999),
    st.integers(2, 120),
    st.sampled_from(["l", "lq", "lqh", "lqhp", "lh"]),
    st.sampled_from([0.05, 1, 4]),
    st.sampled_from([0.5, 3, 30]),
)
def test_it_reaches_the_optimum_of_the_whole_lasso(seed, count, classes, multiplier, sharpness):
    """A convex problem is solved when no term's gradient exceeds its penalty, and the duality gap is 0."""
    rng = np.random.default_rng(seed)
    pool = np.column_stack(
        [2e4 + 300 * rng.normal(size=900), rng.lognormal(size=900), rng.integers(3, size=900)]
    )
    liking = -sharpness * ((pool[:, 0] - 2e4) / 300 - 1) ** 2 + (pool[:, 2] == 1) + rng.gumbel(size=900)
    pool = pool[np.argsort(-liking)]
    model = MaxEnt(classes, multiplier, "balanced", categories=(2,)).fit(pool, np.arange(900) < count)
    rows = np.vstack([pool[:count], pool])  # the presences are background too
    terms, penalties = written_out(rows, count, classes)
    y, proba = np.arange(len(rows)) < count, model.predict_proba(rows)
    link, weights = np.log(proba[:, 1].clip(1e-300)) - np.log(proba[:, 0]), np.where(y, 1, 100)
    link += np.log(count / 90_000)
    for _ in range(20):  # the intercept, which predictions don't show
        link += weights @ (y - expit(link)) / (weights @ (expit(link) * expit(-link)))
    pulls = (weights * (y - expit(link))) @ (terms - terms.mean(axis=0)) / (multiplier * penalties)
    assert np.abs(pulls).max() < 1.002
    assert not model.coef_.any() or np.abs(pulls).max() > 0.998
    assert np.count_nonzero(np.abs(pulls) > 0.998) >= np.count_nonzero(model.coef_)


def small(seed=0):
    X = np.random.default_rng(seed).normal(size=(400, 3))
    return X[np.argsort(-X[:, 0] + X[:, 1] ** 2)], (np.arange(400) < 90) * 1


def test_it_is_clamped_and_fills_gaps_with_the_mean():
    X, y = small()
    model = MaxEnt().fit(X, y)
    beyond, edge = (
        [[99, -99, 0], [np.nan, 0, 0]],
        [[X[:, 0].max(), X[:, 1].min(), 0], [model.means_[0], 0, 0]],
    )
    assert model.predict_proba(beyond) == pytest.approx(model.predict_proba(edge))


@pytest.mark.parametrize("X", [np.ones((400, 2)), np.tile(small()[0][:, :1], 3), np.arange(400.0)[:, None]])
@pytest.mark.parametrize("count", [1, 20])
def test_constant_copied_and_separating_predictors_are_no_trouble(X, count):
    proba = MaxEnt().fit(X, np.arange(400) < count).predict_proba(X)[:, 1]
    assert np.isfinite(proba).all() and proba[:count].mean() >= proba[count:].mean() - 1e-12


def test_the_presences_may_have_either_label():
    X, y = small()
    labels = np.where(y, "found", "random point")
    data = fw.Dataset.from_arrays(X, labels, positive="found", presence_background=True)
    model = fw.evaluate(data, "maxent", cv=2).select().fit()
    assert model.columns(X)["suitability"] == pytest.approx(MaxEnt().fit(X, y).predict_proba(X)[:, 1])


@pytest.mark.parametrize("stated", ["classes=lqt", "multiplier=0", "multiplier=high", "output=raw"])
def test_bad_settings_are_named(stated):
    with pytest.raises(fw.InputError, match=stated.partition("=")[0]):
        fw.evaluate(fw.Dataset.from_arrays(*small(), presence_background=True), f"maxent:{stated}")
