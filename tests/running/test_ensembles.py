from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import ensemble as trees
from threadpoolctl import threadpool_limits

import foldwise as fw
from foldwise.engines import ensembles
from foldwise.running import RunSettings, run

OPTIONS = {
    "RandomForest": [
        {},
        {"max_samples": 0.5, "min_samples_leaf": 3},
        {"bootstrap": False, "max_features": 1},
    ],
    "ExtraTrees": [{}, {"bootstrap": True, "ccp_alpha": 0.01}],
    "GradientBoosting": [{}, {"subsample": 0.5, "max_features": 2}, {"n_iter_no_change": 1, "tol": 0.05}],
    "HistGradientBoosting": [
        {"min_samples_leaf": 3},
        {"min_samples_leaf": 3, "max_features": 0.5},
        {"min_samples_leaf": 3, "early_stopping": True, "n_iter_no_change": 1, "tol": 0.05},
        {"min_samples_leaf": 99},
    ],
}


def sizes(kind, *values, **other):
    setting = "max_iter" if kind.__name__.startswith("Hist") else "n_estimators"
    return [{setting: value, **other} for value in values]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
@pytest.mark.parametrize("family", OPTIONS)
@settings(max_examples=4)
@given(
    data=st.data(),
    values=st.lists(st.integers(1, 8), min_size=2, max_size=3),
    n_classes=st.sampled_from([2, 3]),
    weighted=st.booleans(),
    seed=st.integers(0, 99),
)
def test_sizes_from_one_fit_equal_refitting(
    make_work, assert_plain, family, task, data, values, n_classes, weighted, seed
):
    kind = getattr(trees, family + task)
    estimator = kind(random_state=seed, **data.draw(st.sampled_from(OPTIONS[family])))
    weights = np.arange(60.0) % 3 + 1 if weighted else None
    work = make_work(estimator, sizes(kind, *values), k=2, seed=seed, n_classes=n_classes, weights=weights)
    work = replace(work, X=work.X.round())
    outcome = run(work)
    assert set(outcome.engines) == {"ensemble"}
    assert_plain(work, outcome, weight_key="sample_weight" if weighted else None, atol=0)


@pytest.mark.parametrize("convert", [sparse.csr_array, pd.DataFrame, lambda X: np.where(X > 1, np.nan, X)])
def test_forests_take_any_input_in_blocks(make_work, assert_plain, monkeypatch, convert):
    monkeypatch.setattr(ensembles, "_LEAVES_AT_ONCE", 30)
    work = make_work(trees.RandomForestClassifier(random_state=0), sizes(trees.RandomForestClassifier, 2, 4))
    work = replace(work, X=convert(work.X))
    assert_plain(work, run(work), atol=0)


@pytest.mark.parametrize("kind", [trees.GradientBoostingClassifier, trees.HistGradientBoostingClassifier])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_gives_decision_values_on_request(make_work, kind, n_classes):
    work = make_work(kind(min_samples_leaf=3), sizes(kind, 1, 3), n_classes=n_classes, decision=True)
    fast, slow = (run(work, RunSettings(fast=each)).predictions.decision for each in (True, False))
    assert fast.shape == (2, 60, n_classes)
    np.testing.assert_array_equal(fast, slow)


def test_other_settings_make_families_and_derived_seeds_suffice(make_work, monkeypatch):
    kind, fitted = trees.RandomForestRegressor, []
    work = make_work(kind(), [*sizes(kind, 2, 5), *sizes(kind, 4, 3, max_depth=2), *sizes(kind, 0)], k=2)
    slow, real = run(work, RunSettings(fast=False)), kind.fit
    monkeypatch.setattr(kind, "fit", lambda self, X, y: fitted.append(self.n_estimators) or real(self, X, y))
    fast = run(work)
    assert sorted(fitted) == [0, 4, 4, 5, 5]
    assert list(fast.failures) == [4]
    np.testing.assert_array_equal(fast.predictions.predicted, slow.predictions.predicted)


@pytest.mark.parametrize(
    ("estimator", "engine"),
    [
        (trees.RandomForestRegressor(), "refit"),
        (trees.GradientBoostingRegressor(), "refit"),
        (trees.HistGradientBoostingRegressor(early_stopping=True), "refit"),
        (trees.HistGradientBoostingRegressor(), "ensemble"),
    ],
)
def test_without_a_seed_only_fits_free_of_chance_are_shared(make_work, estimator, engine):
    outcome = run(make_work(estimator, sizes(type(estimator), 1, 2), k=2), RunSettings(seed=None))
    assert outcome.engines == (engine, engine)
    assert engine == "ensemble" or "random_state" in outcome.declined[0]


def test_histogram_boosting_of_a_small_table_keeps_to_one_thread(monkeypatch):
    from sklearn.ensemble._hist_gradient_boosting import gradient_boosting

    threads, count = [], gradient_boosting._openmp_effective_n_threads

    def counted(*arguments):
        threads.append(count(*arguments))
        return threads[-1]

    monkeypatch.setattr(gradient_boosting, "_openmp_effective_n_threads", counted)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    X = np.random.default_rng(0).normal(size=(60, 3))
    with threadpool_limits(2, "openmp"):
        evaluation = fw.evaluate(
            fw.Dataset.from_arrays(X[:, 1:], X[:, 0]), "boosting:trees=2,3", cv=2, n_jobs=1
        )
        evaluation.select().fit().predict(X[:, 1:])
        assert count() == 2
    assert set(threads) == {1}
