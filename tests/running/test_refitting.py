import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.models import Model, list_candidates
from foldwise.models.estimators import fitting
from foldwise.models.estimators.release import reads_polars
from foldwise.running import RunSettings, collecting, run

REFIT = RunSettings(fast=False)


class Counted(TransformerMixin, BaseEstimator):
    fits = 0

    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, X, y=None):
        Counted.fits += 1
        return self

    def transform(self, X):
        return X * self.factor


class Fussy(RegressorMixin, BaseEstimator):
    def __init__(self, mood="fine"):
        self.mood = mood

    def fit(self, X, y):
        if self.mood == "fails" and len(X) == 41:
            raise RuntimeError("too many\nrows")
        if self.mood == "warns":
            warnings.warn(f"stopped at {y[0]:.3f}", RuntimeWarning, stacklevel=1)
        self.mean_ = X.mean()
        X[:] = 0
        return self

    def predict(self, X):
        return np.full((len(X), 2 if self.mood == "wide" else 1), self.mean_)


@pytest.mark.parametrize("kind", [np.asfortranarray, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_any_table_and_any_columns(make_work, assert_plain, kind):
    work = make_work(make_pipeline(StandardScaler(with_mean=False), SVR()), [{"svr__C": 1}, {"svr__C": 9}])
    work = replace(work, X=kind(work.X), columns=[np.array([2, 0]), np.array([1])])
    assert_plain(work, run(work))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_steps_can_pick_columns_by_name(make_work, assert_plain, kind):
    if kind is pl.DataFrame and not reads_polars():
        pytest.skip("this scikit-learn's ColumnTransformer can't read all of a polars frame")
    prepare = make_column_transformer((OneHotEncoder(), ["site"]), (StandardScaler(), ["depth"]))
    X = kind({"site": list("abcd") * 15, "depth": np.arange(60.0) % 7})
    work = make_work(make_pipeline(prepare, Ridge()), X=X)
    outcome = run(work)
    assert outcome.engines != ("refit",)
    assert_plain(work, outcome)


def test_each_distinct_prefix_is_fitted_once_per_split(make_work, assert_plain):
    finals = [{"last__alpha": 1}, {"last__alpha": 5}, {"last": SVR()}, {"last": SVR(), "last__C": 3}]
    grid = [{"first__factor": factor} | final for final in finals for factor in (1, 2)]
    work = make_work(Pipeline([("first", Counted()), ("last", Ridge())]), grid)
    Counted.fits = 0
    outcome = run(work)
    assert Counted.fits == 2 * 3
    assert_plain(work, outcome)


def test_grids_can_replace_any_step(make_work, assert_plain):
    inner = Pipeline([("pca", PCA(2)), ("fit", Ridge())])
    grid = [
        {"scale": "passthrough", "model__fit__alpha": 30},
        {"scale": PCA(), "scale__n_components": 3},
        {"model": SVR(), "model__C": 5},
        {"model": make_pipeline(PCA(1), SVR()), "model__svr__C": 2},
        {"model__fit": KNeighborsRegressor(), "model__fit__n_neighbors": 2, "model__pca": None},
        {"steps": [("only", LinearRegression())]},
    ]
    work = make_work(Pipeline([("scale", StandardScaler()), ("model", inner)]), grid)
    assert_plain(work, run(work))


class CrossFitted(FunctionTransformer):
    """As with TargetEncoder, its training rows come out otherwise than from `transform`."""

    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X) + 1


def test_training_rows_get_fit_transform(make_work, assert_plain):
    X = np.arange(60)[:, None] % 7
    work = make_work(make_pipeline(CrossFitted(), Ridge()), X=X)
    assert_plain(work, run(work))


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        (SVR(kernel="precomputed"), {}),
        (SVR(), {"kernel": "precomputed"}),
        (KNeighborsRegressor(), {"metric": "precomputed"}),
    ],
)
def test_precomputed_matrices_are_split_both_ways(make_work, estimator, params):
    work = make_work(estimator, [params])
    work = replace(work, X=np.abs(work.X @ work.X.T))
    found = run(work).predictions
    expected = cross_val_predict(
        type(estimator)(**estimator.get_params() | params), work.X, work.y, cv=work.folds
    )
    np.testing.assert_allclose(found.predicted[0], expected[found.layout.rows])


def test_a_class_that_a_split_never_saw_gets_its_own_column(make_work, assert_plain):
    y = np.array(["ash"] + ["elm", "oak"] * 29 + ["oak"])
    work = make_work(GaussianNB(), y=y)
    outcome = run(work)
    assert_plain(work, outcome)
    assert not outcome.predictions.proba[0, :20, 0].any()
    decision = run(replace(work, estimator=SVC())).predictions.decision[0, :20]
    assert (decision.argmin(axis=1) == 0).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classifiers_without_probabilities_give_decision_values(make_work, n_classes):
    work = make_work(SVC(), n_classes=n_classes)
    found = run(work).predictions
    expected = cross_val_predict(SVC(), work.X, work.y, cv=work.folds, method="decision_function")
    assert found.proba is None
    np.testing.assert_allclose(
        found.decision[0, :, 1 if n_classes == 2 else slice(3)], expected[found.layout.rows]
    )
    assert run(replace(work, proba=False)).predictions.decision is None


def test_values_for_pairs_of_classes_are_not_taken_for_classes(make_work):
    assert run(make_work(SVC(decision_function_shape="ovo"))).predictions.decision is None


def test_probabilities_that_a_candidate_lacks_have_no_value(make_work):
    found = run(make_work(SGDClassifier(), [{"loss": "hinge"}, {"loss": "log_loss"}])).predictions
    assert np.isnan(found.proba[0]).all()
    np.testing.assert_allclose(found.proba[1].sum(axis=1), 1)


@pytest.mark.parametrize("settings", [REFIT, RunSettings()])
@pytest.mark.parametrize(
    ("estimator", "key"),
    [
        (make_pipeline(StandardScaler(), Ridge(20)), "ridge__sample_weight"),
        (make_pipeline(PCA(2), Ridge(20)), "ridge__sample_weight"),
        (TransformedTargetRegressor(Ridge()), "sample_weight"),
        (make_pipeline(StandardScaler(), KNeighborsRegressor()), None),
    ],
)
def test_weights_reach_a_final_estimator_that_takes_them(make_work, assert_plain, estimator, key, settings):
    work = make_work(estimator, weights=np.arange(60.0) % 5 + 1)
    with config_context(enable_metadata_routing=True):
        outcome = run(work, settings)
    assert outcome.weighted == (key is not None)
    assert_plain(work, outcome, weight_key=key)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(GaussianRandomProjection(2), RandomForestClassifier(3)),
        GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 2, 3]}, cv=KFold(2, shuffle=True)),
    ],
)
def test_unseeded_estimators_follow_the_seed(make_work, assert_same, estimator):
    work, before = make_work(estimator), repr(estimator)
    first = run(work)
    assert_same(first, run(work))
    assert (first.predictions.predicted != run(work, RunSettings(seed=1)).predictions.predicted).any()
    train, held_out = next(iter(work.folds))
    fitted = fitting.fit(fitting.build(estimator, {}, 0), work.X[train], work.y[train], None)
    alone = fitting.predict(fitted, work.X[held_out], work.classes)
    np.testing.assert_array_equal(alone.predicted, first.predictions.predicted[:, :20])
    assert repr(estimator) == before


def test_a_stated_seed_and_no_seed_are_left_alone(make_work):
    work = make_work(DecisionTreeRegressor())
    assert fitting.build(work.estimator, {"random_state": 7}, 0).random_state == 7
    assert fitting.build(work.estimator, {}, None).random_state is None


def test_a_failure_is_reported_and_the_others_finish(make_work):
    grid = [{"mood": "fails"}, {"temper": 1}, {"mood": "wide"}, {}]
    outcome = run(make_work(Fussy(), grid, n=61))
    assert outcome.failures.keys() == {0, 1, 2}
    assert outcome.failures[0] == "RuntimeError: too many rows"
    assert "Invalid parameter 'temper'" in outcome.failures[1]
    assert "shape (21, 2) for 21 rows" in outcome.failures[2]
    assert np.isnan(outcome.predictions.predicted[:3]).all()
    assert np.isfinite(outcome.predictions.predicted[3]).all()


def test_a_failing_prefix_fails_only_its_own_candidates(make_work):
    outcome = run(make_work(make_pipeline(PCA(), Ridge()), [{"pca__n_components": n} for n in (9, 2)]))
    assert list(outcome.failures) == [0]


def test_a_failing_prefix_fails_candidates_of_several_engines(make_work):
    finals = [Ridge(), Ridge(), SVR(), Ridge(), SVR()]
    grid = [
        {"pca__n_components": n, "ridge": final} for n, final in zip((9, 2, 9, 9, 2), finals, strict=True)
    ]
    assert list(run(make_work(make_pipeline(PCA(), Ridge()), grid)).failures) == [0, 2, 3]


@pytest.mark.filterwarnings("error")
def test_warnings_are_gathered_once_each(make_work):
    (notice,) = run(make_work(Fussy(), [{"mood": "warns"}, {}, {"mood": "warns"}])).warnings
    assert (notice.category, notice.candidates) == ("RuntimeWarning", (0, 2))
    (notice,) = run(make_work(LogisticRegression(max_iter=1))).warnings
    assert notice.category == "ConvergenceWarning"


def test_an_estimator_that_overwrites_its_input_harms_no_other(make_work, assert_plain):
    work = make_work(make_pipeline(StandardScaler(with_mean=False, copy=False), Fussy()), [{}, {}])
    before = work.X.copy()
    predicted = run(work).predictions.predicted
    data = Data(X=work.X, y=work.y, features=tuple("abcd"))
    list_candidates({"own": Model(work.estimator)}, data, len(data))[0].fit(data, 0).predict(data)
    assert predicted.all()
    np.testing.assert_array_equal(predicted[0], predicted[1])
    np.testing.assert_array_equal(work.X, before)


@pytest.mark.parametrize("estimator", [SVR(), Ridge(), make_pipeline(PCA(2), Ridge()), Ridge(alpha=-1)])
def test_progress_rises_to_the_total(make_work, estimator):
    calls = []
    run(make_work(estimator, [{}, {}]), RunSettings(progress=lambda _, *call: calls.append(call)))
    assert calls == sorted(set(calls))
    assert (calls[0], calls[-1]) == ((0, 6), (6, 6))


def test_too_much_is_refused_before_any_fit(make_work):
    with pytest.raises(InputError, match="20,001 candidates"):
        run(make_work(SVR(), [{}] * 20_001))
    with pytest.raises(InputError, match="60,000,000 candidates x splits"):
        run(make_work(SVR(), [{}] * 20_000, n=3_000, k=3_000))


@pytest.mark.parametrize("estimator", [GaussianNB(), LogisticRegression()])
def test_large_predictions_live_in_a_nameless_file(make_work, assert_same, monkeypatch, tmp_path, estimator):
    work = make_work(estimator, [{}, {"nonsense": 1}, {}])
    in_memory = run(work)
    monkeypatch.setattr(collecting, "MEMORY_BUDGET", 100)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    on_disk = run(work)
    assert isinstance(on_disk.predictions.proba, np.memmap)
    assert not list(tmp_path.iterdir())
    assert_same(in_memory, on_disk)


def test_predictions_that_the_disk_cannot_hold_are_refused(make_work, monkeypatch):
    usage = collecting.shutil.disk_usage(".")
    monkeypatch.setattr("shutil.disk_usage", lambda path: usage._replace(free=10**9))
    folds = Folds.from_labels(np.arange(20_000) % 2, scheme="kfold")
    with pytest.raises(InputError, match=r"need 3\.2 GB, and .* has 1\.0 GB free"):
        run(make_work(SVR(), [{}] * 20_000, n=20_000, folds=folds))
