import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import loguniform
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from foldwise import model_selection as ours
from foldwise.model_selection import scorers

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(48, 3))
VALUES = X[:, 0] + RNG.normal(size=48)
TWO, THREE = (VALUES > 0) * 1, np.array(["ash", "elm", "oak"])[np.digitize(VALUES, [-0.5, 0.5])]
WEIGHTS = RNG.uniform(0.5, 2, 48)
TIGHT = {"solver": "newton-cholesky", "tol": 1e-10}
KS = {"model__n_neighbors": [1, 4, 4, 15]}


def scaled(model, step=None):
    return Pipeline([("scale", step or StandardScaler()), ("model", model)])


@pytest.fixture
def compare(monkeypatch):
    """Call scikit-learn's and ours; `fast` says whether ours must manage without it."""

    def check(call, *, fast=True, atol=1e-7):
        expected = call(theirs)
        with monkeypatch.context() as patch:
            if fast:
                for module in ("_search", "_validation"):
                    patch.setattr(f"sklearn.model_selection.{module}.Parallel", None)
            else:
                patch.setattr("foldwise.running.run", None)
            assert_equal(call(ours), expected, atol)

    return check


def assert_equal(found, expected, atol=1e-7):
    if hasattr(expected, "cv_results_"):
        found, expected = (
            {key: value for key, value in vars(each).items() if key.endswith("_") and key != "refit_time_"}
            for each in (found, expected)
        )
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert list(found) == list(expected) or ("cv_results_" in found and found.keys() == expected.keys())
        for key in expected:
            if not key.endswith("_time"):
                assert_equal(found[key], expected[key], atol)
    elif isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_equal(*pair, atol)
    elif isinstance(expected, np.ndarray | np.floating) and expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, atol=atol, rtol=0, strict=True)
    elif isinstance(expected, np.ndarray):
        assert (found.dtype, repr(found.tolist())) == (expected.dtype, repr(expected.tolist()))
    elif "Scorer" not in type(expected).__name__:
        assert repr(found) == repr(expected)


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures_are_the_same(name):
    """But for 1.7's deprecated `fit_params`, which scikit-learn's own tests show to be handed over."""

    def shape(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [
            (each.name, each.kind, repr(each.default)) for each in parameters if each.name != "fit_params"
        ]

    assert shape(ours) == shape(theirs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "grid", "y"),
    [
        (KNeighborsClassifier(), KS, THREE),
        (KNeighborsRegressor(), [KS, {"model__weights": ["distance"], "scale": [None]}], VALUES),
        (Ridge(), {"model__alpha": [0.1, 10], "scale": [PCA(2), StandardScaler()]}, VALUES),
        (Ridge(), [{"model__alpha": [1]}, {"model": [SVR()], "model__C": [1, 2]}], VALUES),
        (Lasso(tol=1e-10), {"model__alpha": [0.01, 0.3]}, VALUES),
        (LogisticRegression(**TIGHT), {"model__C": [0.01, 1]}, TWO),
        (PoissonRegressor(**TIGHT), {"model__alpha": [0.1, 1]}, np.exp(VALUES).round()),
        (RandomForestRegressor(random_state=0), {"model__n_estimators": [1, 3]}, VALUES),
    ],
)
@pytest.mark.parametrize("train", [False, True])
def test_searches(compare, model, grid, y, train):
    frame = pd.DataFrame(X, columns=list("abc"))
    compare(
        lambda m: m.GridSearchCV(scaled(model), grid, cv=3, return_train_score=train).fit(frame, pd.Series(y))
    )


@pytest.mark.parametrize("refit", [False, "auc", lambda results: 2])
def test_several_scorers(compare, refit):
    scoring = {"auc": "roc_auc", "f2": make_scorer(fbeta_score, beta=2, pos_label=0), "own": "neg_log_loss"}
    grid, model = {"n_estimators": [1, 2, 5]}, GradientBoostingClassifier(random_state=0)
    compare(lambda m: m.GridSearchCV(model, grid, scoring=scoring, refit=refit, cv=2).fit(X, TWO))


@pytest.mark.slow
@given(
    labels=st.sampled_from([None, (0, 1), (-1, 1), (1, 2), (False, True), ("a", "b"), (3, 4, 5)]),
    size=st.integers(1, 20),
    weights=st.sampled_from([None, WEIGHTS, WEIGHTS.round() - 1 + (WEIGHTS < 0.6)]),
    seed=st.integers(0, 99),
    data=st.data(),
)
def test_bulk_scores_equal_the_scorers(labels, size, weights, seed, data):
    cv = theirs.ShuffleSplit(3, test_size=size, random_state=seed)
    if labels is None:
        model, grid, y, names = Ridge(), {"alpha": [1]}, VALUES.round(), [*scorers._VALUES]
    else:
        model, grid = GradientBoostingClassifier(max_depth=1, random_state=0), {"n_estimators": [1, 3]}
        y = np.array(labels)[VALUES.argsort().argsort() * len(labels) // 48]
        names = [*scorers._ONE_IS_POSITIVE | scorers._MANY]
    scoring = data.draw(st.lists(st.sampled_from(names), min_size=1, max_size=3, unique=True))
    found, expected = (
        m.GridSearchCV(model, grid, cv=cv, scoring=scoring, refit=False).fit(X, y, sample_weight=weights)
        for m in (ours, theirs)
    )
    assert_equal(found, expected, 1e-9)


@pytest.mark.parametrize("name", [*scorers._ONE_IS_POSITIVE])
def test_common_scorers_are_not_called_split_by_split(compare, monkeypatch, name):
    monkeypatch.setattr(scorers, "_Labels", None)
    compare(lambda m: m.cross_val_score(LogisticRegression(**TIGHT), X, TWO, scoring=name, cv=3))


def test_confident_mistakes_are_ranked_by_decision_values():
    far, y = np.vstack([X, [[900, 0, 0], [800, 0, 0]]]), np.append(TWO, [1, 0])
    cv, model = [(np.arange(40), np.arange(40, 50))], LogisticRegression(**TIGHT)
    assert_equal(*(m.cross_val_score(model, far, y, cv=cv, scoring="roc_auc") for m in (ours, theirs)))


@pytest.mark.parametrize(
    "cv",
    [
        theirs.LeaveOneOut,
        theirs.TimeSeriesSplit,
        lambda: theirs.ShuffleSplit(3, random_state=np.random.RandomState(0)),
        lambda: theirs.KFold(3).split(X),
    ],
)
def test_any_splitter(compare, cv):
    options = {
        "return_train_score": True,
        "return_indices": True,
        "scoring": ["neg_mean_squared_error", "r2"],
    }
    compare(lambda m: m.cross_validate(scaled(Ridge()), X, VALUES, cv=cv(), **options))


def test_groups_and_weights(compare):
    groups, cv = np.arange(48) % 5, theirs.GroupKFold(3)
    for model, key in ((Ridge(), ""), (scaled(Ridge()), "model__")):
        given = {"groups": groups, f"{key}sample_weight": WEIGHTS}
        compare(lambda m: m.GridSearchCV(model, {f"{key}alpha": [1, 9]}, cv=cv).fit(X, VALUES, **given))  # noqa: B023


def test_random_searches_draw_the_same(compare):
    space = {"alpha": loguniform(0.1, 100)}
    compare(lambda m: m.RandomizedSearchCV(Ridge(), space, random_state=3).fit(X, VALUES))


def test_predictions_and_curves(compare):
    knn = scaled(KNeighborsClassifier())
    compare(lambda m: m.cross_val_predict(knn, X, THREE))
    compare(lambda m: m.cross_val_predict(Ridge(), X, VALUES, cv=theirs.KFold(shuffle=True, random_state=0)))
    compare(lambda m: m.cross_val_predict(LogisticRegression(**TIGHT), X, THREE, method="predict_proba"))
    compare(lambda m: m.validation_curve(knn, X, THREE, param_name="model__n_neighbors", param_range=[1, 6]))


def test_the_rest_goes_straight_to_scikit_learn(compare):
    def routed(m):
        with config_context(enable_metadata_routing=True):
            model = Ridge().set_fit_request(sample_weight=False).set_score_request(sample_weight=True)
            return m.cross_val_score(model, X, VALUES, params={"sample_weight": WEIGHTS})

    for call in (
        routed,
        lambda m: m.GridSearchCV(SVR(), {"C": [1, 2]}).fit(X, VALUES),
        lambda m: m.cross_val_score(Ridge(), X, VALUES, scoring=lambda model, X, y: model.coef_[0]),
        lambda m: m.cross_val_score(Ridge(), X, X),
        lambda m: m.cross_val_predict(LogisticRegression(), X, TWO, method="predict_proba"),
    ):
        compare(call, fast=False, atol=0)


def test_a_failure_is_scikit_learns_with_the_same_draws():
    def search(m, **options):
        cv = theirs.KFold(3, shuffle=True, random_state=np.random.RandomState(0))
        space, generator = {"n_neighbors": [1, 2, 3, 4, 0, -1]}, np.random.RandomState(1)
        made = m.RandomizedSearchCV(
            KNeighborsRegressor(), space, n_iter=5, cv=cv, random_state=generator, **options
        )
        assert made.fit(X, VALUES).cv is cv
        return made

    with pytest.warns(FitFailedWarning):
        found = search(ours)
    assert_equal(found, search(theirs))
    with pytest.raises(ValueError, match="n_neighbors"):
        search(ours, error_score="raise")


def test_warnings_keep_their_category():
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        ours.cross_val_score(LogisticRegression(max_iter=1), X, TWO)
    assert {each.category for each in heard} == {ConvergenceWarning}


def test_searches_clone_pickle_and_nest():
    search = ours.GridSearchCV(scaled(KNeighborsClassifier()), KS, cv=3).fit(X, THREE)
    assert type(clone(search)) is ours.GridSearchCV
    assert pickle.loads(pickle.dumps(search)).score(X, THREE) == search.score(X, THREE)
    slow = theirs.GridSearchCV(search.estimator, KS, cv=3)
    assert_equal(ours.cross_val_score(search, X, THREE, cv=2), theirs.cross_val_score(slow, X, THREE, cv=2))
