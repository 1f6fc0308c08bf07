"""Releases of scikit-learn that don't exist yet: slower, perhaps, but never wrong."""

from dataclasses import replace
from inspect import signature

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise import model_selection as ours
from foldwise import running
from foldwise.engines.linear.least_squares import LeastSquaresEngine
from foldwise.engines.protocol import Handback
from foldwise.models.estimators import private_names, release
from foldwise.models.solvers import large_linear
from foldwise.running import run

NEWTON = {"solver": "newton-cholesky", "tol": 1e-10}
CASES = {
    "baseline": (DummyRegressor(), [{}]),
    "ensemble": (RandomForestRegressor(random_state=0), [{"n_estimators": 2}, {"n_estimators": 5}]),
    "knn": (KNeighborsRegressor(), [{"n_neighbors": 1}, {"n_neighbors": 5}]),
    "lasso-path": (Lasso(tol=1e-12), [{"alpha": 0.01}, {"alpha": 0.1}]),
    "least-squares": (Ridge(), [{"alpha": 1}, {"alpha": 10}]),
    "logistic-path": (LogisticRegression(**NEWTON), [{"C": 0.1}, {"C": 1}]),
    "poisson-path": (PoissonRegressor(**NEWTON), [{"alpha": 0.1}, {"alpha": 1}]),
}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = np.exp(X[:, 0] / 2 + RNG.normal(size=60) / 2)


@pytest.fixture
def unchecked(monkeypatch):
    monkeypatch.setattr("sklearn.__version__", "1.99.0")


@pytest.fixture
def case(make_work):
    def make(engine):
        return make_work(*CASES[engine], **({} if engine == "logistic-path" else {"X": X, "y": Y}))

    return make


def learn_from_other_rows(monkeypatch, kind):
    """A changed behaviour that no setting shows: it leaves out the first ten rows."""
    fit = kind.fit
    monkeypatch.setattr(kind, "fit", lambda self, X, y, sample_weight=None: fit(self, X[10:], y[10:]))


@pytest.mark.parametrize(
    ("version", "checked"),
    [
        ("1.7.0", True),
        ("1.9.12", True),
        ("1.10.0", True),
        ("1.11.0", False),
        ("1.70.1", False),
        ("2.0.dev0", False),
    ],
)
def test_a_release_is_known_by_its_series(monkeypatch, version, checked):
    monkeypatch.setattr("sklearn.__version__", version)
    assert release.is_checked() == checked


@pytest.mark.parametrize("engine", CASES)
def test_an_engine_that_still_matches_is_kept(unchecked, case, assert_plain, engine):
    outcome = run(work := case(engine))
    assert set(outcome.engines) == {engine}
    assert_plain(work, outcome, atol=1e-6)


@pytest.mark.parametrize("engine", sorted(CASES.keys() - {"ensemble"}))
def test_a_changed_estimator_is_refitted(unchecked, case, assert_plain, monkeypatch, engine):
    learn_from_other_rows(monkeypatch, type(CASES[engine][0]))
    outcome = run(work := case(engine))
    assert set(outcome.engines) == {"refit"} and all("scikit-learn 1.99" in each for each in outcome.declined)
    assert_plain(work, outcome)


def test_a_forest_that_is_no_longer_an_average_is_refitted(unchecked, case, assert_plain, monkeypatch):
    def median(self, X):
        return np.median([tree.predict(X) for tree in self.estimators_], axis=0)

    monkeypatch.setattr(RandomForestRegressor, "predict", median)
    outcome = run(work := case("ensemble"))
    assert outcome.engines[1] == "refit"
    assert_plain(work, outcome)


def test_a_changed_scaler_is_noticed(unchecked, make_work, assert_plain, monkeypatch):
    transform = StandardScaler.transform
    monkeypatch.setattr(StandardScaler, "transform", lambda self, X: transform(self, X) / 2)
    work = make_work(make_pipeline(StandardScaler(), Ridge(10)))
    assert_plain(work, run(work))


def test_a_changed_imputer_is_noticed_with_many_splits(unchecked, make_work, assert_plain, monkeypatch):
    monkeypatch.setattr(SimpleImputer, "transform", lambda self, X: np.nan_to_num(X, nan=3))
    gappy = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
    work = make_work(make_pipeline(SimpleImputer(keep_empty_features=True), Ridge()), X=gappy, y=Y, k=60)
    assert_plain(work, run(work))


def test_only_the_candidates_that_a_change_touches_are_refitted(unchecked, case, assert_plain, monkeypatch):
    fit = Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: fit(self, X, y + (self.alpha > 5)))
    outcome = run(work := case("least-squares"))
    assert outcome.engines == ("least-squares", "refit")
    assert_plain(work, outcome)


@pytest.mark.parametrize("fault", ["raises", "hands back the trial"])
def test_an_engine_that_gives_no_proof_is_not_used(unchecked, case, assert_plain, monkeypatch, fault):
    def faulty(self, batch, problem, out, advance):
        if fault == "raises":
            raise KeyError("a setting that has gone")
        return [Handback(each, 0, "unsure") for each in range(len(batch.settings))]

    monkeypatch.setattr(LeastSquaresEngine, "run", faulty)
    work = case("least-squares")
    assert_plain(work, run(work))


def test_a_checked_release_needs_no_trial(case, monkeypatch):
    monkeypatch.setattr("sklearn.__version__", "1.9.0")
    monkeypatch.setattr(Ridge, "fit", None)
    assert set(run(case("least-squares")).engines) == {"least-squares"}


def test_the_meaning_of_tol_is_followed(make_work, assert_plain):
    """A weak column carries the signal. From 1.9 LinearRegression drops it, and before that it didn't."""
    work = make_work(LinearRegression(), X=X * [1e-7, 1, 1], y=Y)
    assert_plain(work, run(work), atol=1e-8)


needs_alpha = pytest.mark.skipif(not hasattr(LogisticRegression(), "alpha"), reason="needs scikit-learn 1.10")


@needs_alpha
def test_the_logistic_engine_takes_the_penalty_as_alpha(make_work, assert_plain):
    work = make_work(LogisticRegression(**NEWTON), [{}, {"alpha": 0}, {"alpha": 30}, {"C": 0.01}])
    outcome = run(work)
    assert set(outcome.engines) == {"logistic-path"}
    assert_plain(work, outcome, atol=1e-6)
    assert list(run(make_work(LogisticRegression(), [{}, {"alpha": 2, "C": 2}])).failures) == [1]


@needs_alpha
def test_poisson_regression_with_a_lasso_penalty_is_refitted(make_work, assert_plain):
    work = make_work(PoissonRegressor(tol=1e-9), [{"l1_ratio": 0.5, "alpha": 0.1}], X=X, y=Y)
    outcome = run(work)
    assert outcome.engines == ("refit",)
    assert_plain(work, outcome)


@pytest.mark.filterwarnings("error::FutureWarning")
def test_the_built_in_logistic_models_raise_no_notice_of_deprecation():
    data = fw.Dataset.from_arrays(X, Y > 1)
    for model in ("logistic", "gam", "pls", "logistic ~ x1"):
        selection = fw.evaluate(data, model, cv=3).select()
        selection.fit().predict(X)
        assert "deprecated" not in str(selection.to_dict())


def test_many_new_rows_get_the_changed_neighbours_own_answer(unchecked, monkeypatch):
    monkeypatch.setattr(KNeighborsRegressor, "predict", lambda self, X: np.full(len(X), 7.0))
    model = fw.Study(fw.Dataset.from_arrays(X, Y)).evaluate({"knn": KNeighborsRegressor()}).select().fit()
    many = model.training.take(np.zeros(running.predicting.MANY_ROWS, dtype=np.intp))
    assert set(running.predict(model.fitted, many).predicted[0]) == {7.0}


def test_the_large_lasso_leaves_undocumented_ways_alone(unchecked, monkeypatch):
    monkeypatch.setattr(large_linear, "enet_path", None)
    found = large_linear.LargeLasso(0.05, tol=1e-12).fit(csr_array(X), Y)
    np.testing.assert_allclose(found.predict(X), Lasso(0.05, tol=1e-12).fit(X, Y).predict(X), atol=1e-8)


def test_logistic_regression_without_penalty_and_n_jobs(make_work, assert_plain, monkeypatch):
    """As in 1.10. The estimator's own code still finds them, but nobody else can."""
    gone, real = {"penalty", "n_jobs", "multi_class"}, LogisticRegression.__init__
    kept = [each for name, each in signature(real).parameters.items() if name not in gone]

    def init(self, **settings):
        assert gone.isdisjoint(settings)
        real(self, **settings)

    init.__signature__ = signature(real).replace(parameters=kept)
    monkeypatch.setattr(LogisticRegression, "__init__", init)
    monkeypatch.setattr("sklearn.__version__", "1.10.0")
    assert gone.isdisjoint(LogisticRegression().get_params())
    for kind, engine in ((LogisticRegression, "logistic-path"), (large_linear.LargeLogistic, "penalty-path")):
        outcome = run(work := make_work(kind(**NEWTON), [{"C": 0.1}, {"C": 1}]))
        assert set(outcome.engines) == {engine}
        assert_plain(replace(work, estimator=LogisticRegression(**NEWTON)), outcome, atol=1e-6)
    selection = fw.Study(fw.Dataset.from_arrays(X, Y > 1)).evaluate(["logistic", "gam"]).select()
    assert np.mean(selection.fit().predict(X) == (Y > 1)) > 0.6


CALLS = {
    "GridSearchCV": lambda f, X: f(Ridge(), {"alpha": [1, 9]}).fit(X, Y).cv_results_["mean_test_score"],
    "RandomizedSearchCV": lambda f, X: f(Ridge(), {"alpha": [1, 9]}, n_iter=2).fit(X, Y).best_score_,
    "cross_val_predict": lambda f, X: f(Ridge(), X, Y),
    "cross_val_score": lambda f, X: f(Ridge(), X, Y, scoring="neg_median_absolute_error"),
    "cross_validate": lambda f, X: f(Ridge(), X, Y)["test_score"],
    "validation_curve": lambda f, X: f(Ridge(), X, Y, param_name="alpha", param_range=[1, 9]),
}


@pytest.mark.parametrize("name", ours.__all__)
def test_the_drop_ins_hand_over(unchecked, monkeypatch, name):
    learn_from_other_rows(monkeypatch, Ridge)
    monkeypatch.setattr(running, "run", None)
    np.testing.assert_array_equal(CALLS[name](getattr(ours, name), X), CALLS[name](getattr(theirs, name), X))


def test_a_drop_in_passes_on_a_new_argument_and_leaves_defaults_alone(unchecked, monkeypatch):
    monkeypatch.setattr(theirs, "cross_val_score", lambda *arguments, cv=10, new=None: (cv, new))
    assert ours.cross_val_score(Ridge(), X, Y, new=1) == (10, 1)
    assert ours.cross_val_score(Ridge(), X, Y) == (10, None)


@pytest.fixture(params=[name for name in vars(private_names) if name.isupper()])
def lost(request, monkeypatch):
    """Each private name in turn is one that scikit-learn doesn't have."""
    monkeypatch.setattr(private_names, request.param, getattr(private_names, request.param) + "_gone")
    private_names._checks.cache_clear()
    yield
    private_names._checks.cache_clear()


@pytest.mark.slow
def test_the_drop_ins_can_lose_any_private_name(lost):
    for name, call in CALLS.items():
        found, wanted = (call(getattr(module, name), pd.DataFrame(X)) for module in (ours, theirs))
        np.testing.assert_allclose(found, wanted, atol=1e-9, rtol=0)
    with pytest.raises(ValueError, match="'refit' parameter"):
        ours.GridSearchCV(Ridge(), {"alpha": [1]}, refit=3).fit(X, Y)


@pytest.mark.slow
def test_a_run_can_lose_any_private_name(lost, make_work, assert_plain):
    for table in (X, pd.DataFrame(X), pl.DataFrame(X), csr_array(X)):
        work = make_work(KNeighborsClassifier(), [{}, {}], X=table, columns=[np.array([0, 2]), np.array([1])])
        assert_plain(work, run(work))
    assert "'alpha' parameter" in run(make_work(Ridge(), [{"alpha": -1}])).failures[0]
    assert private_names.rows_held(KNeighborsRegressor()) is None


def test_requests_and_output_settings_are_known_under_any_name(monkeypatch):
    def renamed(self, **given):
        self.kept_elsewhere = given
        return self

    assert private_names.output_setting(StandardScaler().set_output(transform="polars")) == "polars"
    with config_context(enable_metadata_routing=True):
        assert private_names.states_requests(Ridge().set_score_request(sample_weight=False))
    monkeypatch.setattr(private_names, "_left_by", private_names._left_by.__wrapped__)
    monkeypatch.setattr(StandardScaler, "set_output", renamed)
    monkeypatch.setattr(StandardScaler, "set_fit_request", renamed)
    scaler = StandardScaler()
    assert private_names.output_setting(scaler) is None and not private_names.states_requests(scaler)
    private_names.restore_output_setting(scaler, "pandas")
    assert scaler.kept_elsewhere == {"transform": "pandas"}
    assert private_names.output_setting(scaler) == "pandas"
    assert private_names.states_requests(StandardScaler().set_fit_request(sample_weight=False))
