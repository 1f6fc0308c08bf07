import tracemalloc
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures, StandardScaler

from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.engines.protocol import Handback
from foldwise.running import RunSettings, run
from foldwise.running.problems import as_matrix

TIGHT = {"solver": "newton-cholesky", "tol": 1e-10}
STEPS = [
    "passthrough",
    SimpleImputer(),
    SimpleImputer(keep_empty_features=True),
    SimpleImputer(missing_values=0),
    StandardScaler(),
    StandardScaler(with_mean=False),
    PolynomialFeatures(2),
    MinMaxScaler(),
    make_pipeline(SimpleImputer(), StandardScaler()),
]


def chain(*steps):
    return Pipeline(
        [*((f"step{place}", step) for place, step in enumerate(steps[:-1])), ("model", steps[-1])]
    )


class MyRidge(Ridge):
    def predict(self, X):
        return super().predict(X) + 1


@pytest.mark.slow
@settings(max_examples=30)
@given(
    steps=st.lists(st.sampled_from(STEPS), max_size=3, unique_by=id),
    final=st.sampled_from([KNeighborsRegressor(), KNeighborsClassifier(), Ridge()]),
    kind=st.sampled_from([np.array, np.asfortranarray, pd.DataFrame, pl.DataFrame]),
    dtype=st.sampled_from([float, int]),
    width=st.sampled_from([2, 4, 17]),
    subsets=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_route_equals_refitting_on_tied_rows(
    make_work, assert_plain, steps, final, kind, dtype, width, subsets, seed
):
    key = "model__alpha" if isinstance(final, Ridge) else "model__n_neighbors"
    X = np.random.default_rng(seed).integers(0, 4, (60, width)).astype(dtype)
    columns = [np.array([1, 0]), np.arange(width)] if subsets else None
    work = make_work(chain(*steps, final), [{key: 2}, {key: 7}], X=kind(X), seed=seed, columns=columns)
    assert_plain(work, run(work), atol=1e-8)


@pytest.mark.parametrize("kind", [np.array, np.asfortranarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("columns", [None, [np.array([1, 0])] * 2])
@pytest.mark.parametrize("fast", [True, False])
def test_ties_follow_the_tables_layout_in_memory(make_work, assert_plain, kind, columns, fast):
    X = kind(np.random.default_rng(0).integers(0, 4, (60, 2)).astype(float))
    grid = [{"model__n_neighbors": k} for k in (2, 7)]
    work = make_work(chain(StandardScaler(), KNeighborsRegressor()), grid, X=X, columns=columns)
    outcome = run(work, RunSettings(fast=fast))
    assert_plain(work, outcome)
    assert not fast or outcome.declined == (None, None)


@pytest.mark.parametrize(
    "steps",
    [[], ["passthrough"], [SimpleImputer(), StandardScaler()], [PolynomialFeatures(), StandardScaler()]],
)
def test_simple_prefixes_are_never_fitted_per_split(make_work, monkeypatch, steps):
    monkeypatch.setattr("sklearn.base.clone", None)
    outcome = run(make_work(chain(*steps, Ridge()), [{"model__alpha": 1}, {"model__alpha": 2}]))
    assert (outcome.engines, outcome.declined) == (("least-squares",) * 2, (None,) * 2)


def test_gaps_are_imputed_in_each_split_before_the_engine(make_work, assert_plain):
    work = make_work(chain(SimpleImputer(), StandardScaler(), KNeighborsClassifier()), [{}, {}])
    work.X[::7, 1] = np.nan
    work = replace(work, columns=[np.array([0, 1]), np.array([0, 2])])
    outcome = run(work)
    assert outcome.engines == ("knn", "knn")
    assert_plain(work, outcome)


def test_sparse_indicators_reach_the_logistic_engine(make_work, assert_plain):
    work = make_work(chain(OneHotEncoder(), LogisticRegression(**TIGHT)), X=np.arange(60)[:, None] % 4)
    outcome = run(work)
    assert outcome.engines != ("refit",)
    assert_plain(work, outcome, atol=1e-6)


@pytest.mark.parametrize("steps", [[], [PCA(2)]])
def test_class_weights_are_by_label(make_work, assert_plain, steps):
    estimator = chain(*steps, LogisticRegression(class_weight={1: 9, 2: 1}, **TIGHT))
    work = make_work(estimator, y=np.arange(60) % 2 + 1, classes=np.array([1, 2]))
    assert_plain(work, run(work), atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "convert", "reason"),
    [
        (MyRidge(), np.array, "subclass of Ridge"),
        (Ridge(), sparse.csr_array, "sparse"),
        (Ridge(), np.float32, "double precision"),
        (KNeighborsRegressor(metric="cosine"), np.array, "distance"),
    ],
)
def test_the_outcome_says_why_an_engine_declined(make_work, assert_same, estimator, convert, reason):
    work = make_work(estimator)
    work = replace(work, X=convert(work.X))
    outcome = run(work)
    assert reason in outcome.declined[0]
    assert_same(replace(outcome, declined=(None,)), run(work, RunSettings(fast=False)))


@pytest.mark.parametrize(
    ("estimator", "params", "words"),
    [
        (Ridge(), {"alpha": -1}, "The 'alpha' parameter of Ridge must be"),
        (Ridge(fit_intercept="yes"), {}, "The 'fit_intercept' parameter"),
        (KNeighborsRegressor(), {"n_neighbors": 2.0}, "The 'n_neighbors' parameter"),
        (KNeighborsRegressor(), {"n_neighbors": 41}, "n_neighbors <= n_samples_fit"),
        (chain(StandardScaler(with_std="no"), Ridge()), {}, "The 'with_std' parameter"),
        (Pipeline([("a", StandardScaler()), ("a", Ridge())]), {}, "not unique"),
    ],
)
def test_invalid_settings_fail_in_scikit_learns_words(make_work, estimator, params, words):
    assert words in run(make_work(estimator, [params])).failures[0]


def test_the_grid_can_mend_an_invalid_template(make_work):
    assert run(make_work(Ridge(alpha=-1), [{"alpha": 1}])).engines == ("least-squares",)


def test_infinite_values_fail_as_they_would_in_scikit_learn(make_work):
    work = make_work(chain(SimpleImputer(), Ridge()))
    work.X[3, 0] = np.inf
    assert "infinity" in run(work).failures[0]


@pytest.mark.parametrize("steps", [[], [PCA(2)]])
def test_handbacks_are_refitted(make_work, assert_plain, monkeypatch, steps):
    from foldwise.engines.linear import ENGINES

    real = type(ENGINES[0]).run

    def unsure(self, batch, problem, out, advance):
        real(self, batch, problem, out, advance)
        out.predicted[0, out.layout.span(0)] = out.predicted[1] = 99
        return [
            Handback(0, 0, "unsure"),
            *(Handback(1, split, "lost") for split in range(out.layout.n_splits)),
        ]

    monkeypatch.setattr(type(ENGINES[0]), "run", unsure)
    work = make_work(chain(*steps, Ridge()), [{"model__alpha": alpha} for alpha in (1, 2, 3)])
    outcome = run(work)
    assert_plain(work, outcome)
    assert outcome.engines[1:] == ("refit", "least-squares")
    assert outcome.declined == ("unsure", "lost", None)


def test_the_table_is_not_copied_for_engines():
    X = np.asfortranarray(np.ones((5_000, 20)))
    tracemalloc.start()
    matrix = as_matrix(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.shares_memory(matrix[0], X)
    assert peak < X.nbytes / 10
    assert X.flags.writeable


@given(
    estimator=st.sampled_from([DummyClassifier(), DummyRegressor()]),
    weighted=st.booleans(),
    k=st.sampled_from([2, 5, 12]),
    own_rows=st.booleans(),
    seed=st.integers(0, 99),
)
def test_the_baseline_engine_equals_refitting(
    make_work, assert_plain, estimator, weighted, k, own_rows, seed
):
    weights = np.random.default_rng(seed).choice([0.1, 0.2, 0.3], 12) if weighted else None
    work = make_work(estimator, n=12, k=k, seed=seed, weights=weights, X=np.empty((12, 0)))
    work = replace(work, folds=work.folds.on_training_rows()) if own_rows else work
    outcome = run(work)
    assert weighted or outcome.engines == ("baseline",)
    assert_plain(work, outcome, weight_key="sample_weight" if weighted else None, atol=1e-12)


def leave_two_out(n, *, listable):
    def listed():
        if not listable:
            raise InputError("There are too many splits.")
        return Layout.of(map(np.array, combinations(range(n), 2)))

    return Folds(scheme="lpo", n_rows=n, held_out=listed, leave_out=2)


def test_leave_p_out_is_summed_without_listing(make_work, monkeypatch):
    monkeypatch.setattr("foldwise.running.schedule.ALWAYS_LISTED", 0)
    work = make_work(KNeighborsRegressor(2), n=9, folds=leave_two_out(9, listable=False))
    summed = run(work).predictions
    listed = run(replace(work, folds=leave_two_out(9, listable=True)), RunSettings(fast=False)).predictions
    errors = [(each.predicted[0] - work.y[each.layout.rows]) ** 2 for each in (summed, listed)]
    assert np.average(errors[0], weights=summed.mass[0]) == pytest.approx(errors[1].mean())


def test_leave_p_out_is_listed_or_refused_when_the_engine_declines(make_work, assert_plain, monkeypatch):
    monkeypatch.setattr("foldwise.running.schedule.ALWAYS_LISTED", 0)
    work = make_work(
        chain(StandardScaler(), KNeighborsRegressor(2)), n=7, folds=leave_two_out(7, listable=True)
    )
    assert_plain(work, run(work))
    with pytest.raises(InputError, match=r"too many splits.*because scaling"):
        run(replace(work, folds=leave_two_out(7, listable=False)))
