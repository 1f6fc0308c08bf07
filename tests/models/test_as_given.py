"""On the same folds, a scikit-learn estimator predicts what it does by hand."""

import json
import pickle
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier, TweedieRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import foldwise as fw
from foldwise import model_selection
from foldwise.core.errors import InputError
from foldwise.models import Candidate, list_candidates
from foldwise.models.recipes.recipe import from_recipe, to_recipe

NUMBERS = ["depth", "slope"]
MEMBERS = [("line", Ridge()), ("tree", DecisionTreeRegressor(max_depth=2, random_state=0))]
TIGHT = partial(LogisticRegression, solver="newton-cholesky", tol=1e-10)


def table(plots, target="mass", features=NUMBERS, **roles):
    return fw.Dataset(plots, target=target, features=features, **roles)


@pytest.mark.parametrize(
    ("estimator", "key"),
    [
        (VotingRegressor(MEMBERS), "sample_weight"),
        (StackingRegressor(MEMBERS, cv=2), "sample_weight"),
        (make_pipeline(StandardScaler(), VotingRegressor(MEMBERS)), "votingregressor__sample_weight"),
        (RFE(Ridge(), n_features_to_select=1), "sample_weight"),
        (theirs.GridSearchCV(VotingRegressor(MEMBERS), {"line__alpha": [1, 99]}, cv=2), "sample_weight"),
    ],
)
def test_weights_reach_the_members_of_a_meta_estimator(plots, ours, by_hand, estimator, key):
    found = ours(table(plots, weights="w"), estimator)
    truth = by_hand(partial(clone, estimator), plots[NUMBERS].to_numpy(), plots.mass, **{key: plots.w})
    assert_allclose(found.held_out[0], truth)
    assert found.outcomes[0].weighted


def test_weights_reach_members_that_only_routing_can(plots, ours, by_hand):
    X, scaled = plots[NUMBERS].to_numpy(), make_pipeline(StandardScaler(), Ridge(50))
    found = ours(table(plots, weights="w"), VotingRegressor([("scaled", scaled), MEMBERS[1]]))
    line = by_hand(partial(clone, scaled), X, plots.mass, ridge__sample_weight=plots.w)
    tree = by_hand(partial(clone, MEMBERS[1][1]), X, plots.mass, sample_weight=plots.w)
    assert_allclose(found.held_out[0], (line + tree) / 2)
    found = ours(table(plots, "sick", weights="w"), OneVsRestClassifier(TIGHT()))
    assert_allclose(found.held_out[0], by_hand(TIGHT, X, plots.sick, sample_weight=plots.w), 1e-6)


def test_a_users_own_requests_for_weights_stand(plots, ours, by_hand):
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(
            *(each.set_fit_request(sample_weight=True) for each in (StandardScaler(), Ridge(99)))
        )
        truth = by_hand(partial(clone, model), plots[NUMBERS].to_numpy(), plots.mass, sample_weight=plots.w)
    assert_allclose(ours(table(plots, weights="w"), model).held_out[0], truth)
    with pytest.raises(InputError, match="metadata requests"):
        from_recipe(to_recipe(model))


def test_what_cannot_be_weighted_says_so(plots, ours):
    found = ours(table(plots, weights="w"), VotingRegressor([*MEMBERS, ("near", KNeighborsRegressor())]))
    assert not found.outcomes[0].weighted and not found.candidates[0].reads
    found = ours(table(plots, effort="w"), "knn:k=3,offset=w")
    assert not found.outcomes[0].weighted and found.candidates[0].effort == "w"
    models = ["knn:k=3,offset=w", "ridge:alpha=1,offset=w"]
    (note,) = (each for each in fw.evaluate(table(plots), models).to_dict()["notes"] if "weights" in each)
    assert note.startswith("knn") and "whatever its effort" in note


class Descent(RegressorMixin, BaseEstimator):
    def __init__(self, steps=3):
        self.steps = steps

    def fit(self, X, y):
        self.level_ = y.mean() * (1 - 0.5**self.steps)
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)


def test_a_setting_named_steps(plots, ours, by_hand):
    found = ours(table(plots), fw.Model(Descent(), grid={"steps": [1, 2]}))
    assert_allclose(found.held_out[1], by_hand(partial(Descent, 2), plots[NUMBERS], plots.mass))
    assert fw.evaluate(table(plots), [Descent()], cv=2).names == ["Descent"]


def test_all_predictors_are_the_most_complex_and_unknown_directions_are_named(plots):
    grid = {"k": ["all", 1, 2], "solver": ["svd", "lsqr"], "tol": [0.1]}
    model = fw.Model(make_pipeline(SelectKBest(), Ridge()), grid=grid)
    candidates = list_candidates({"m": model}, table(plots).training().data, 100)
    assert [each.params["k"] for each in sorted(candidates, key=lambda each: each.complexity)][::2] == [
        1,
        2,
        "all",
    ]
    evaluation = fw.evaluate(table(plots), {"m": model}, cv=3)
    (note,) = set(evaluation.select(rule="one-se").to_dict()["notes"]) - set(
        evaluation.select().to_dict()["notes"]
    )
    assert "'solver'" in note and "grid's order" in note


@pytest.mark.parametrize(
    ("settings", "link"),
    [({"power": 1.5}, "log"), ({"power": 0}, "identity"), ({"power": 0, "link": "log"}, "log")],
)
def test_the_tweedie_link(plots, ours, settings, link):
    found = ours(table(plots, "w", task="regression"), fw.Model(TweedieRegressor(), grid=settings))
    equation = found.candidates[0].fit(found.data, 0).equation(found.data)
    linear = equation.values[0, 0] + found.data.X @ equation.values[1:, 0]
    truth = TweedieRegressor(**settings).fit(found.data.X, plots.w).predict(found.data.X)
    assert equation.link == link
    assert_allclose(np.exp(linear) if link == "log" else linear, truth)


def test_a_grid_that_swaps_the_last_step_or_its_loss(plots):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", TIGHT())])
    grid = [
        {"model": [TIGHT(), LinearSVC(random_state=0)]},
        {"model": [RandomForestClassifier(random_state=0)], "model__n_estimators": [3]},
        {"model": [SGDClassifier(random_state=0)], "model__loss": ["log_loss", "hinge"]},
    ]
    dataset, cv = table(plots, "sick"), theirs.KFold(3)
    evaluation = fw.evaluate(dataset, {"m": fw.Model(pipeline, grid=grid)}, cv=cv)
    search = theirs.GridSearchCV(pipeline, grid, cv=cv, scoring="roc_auc").fit(plots[NUMBERS], plots.sick)
    assert_allclose(evaluation.scores("auc").per_split.mean(axis=1), search.cv_results_["mean_test_score"])
    assert np.isfinite(evaluation.scores().score).all()
    candidates = list_candidates({"m": fw.Model(pipeline, grid=grid)}, dataset.training().data, 100)
    assert [each.family for each in candidates] == ["linear", "linear", "ensemble", "linear", "linear"]


@pytest.mark.parametrize("steps", [[StandardScaler()], [SimpleImputer(), StandardScaler()]])
def test_tied_neighbours_when_transformers_give_frames(plots, ours, by_hand, steps):
    X = np.random.default_rng(1).integers(4, size=(len(plots), 3)) * 1.0
    dataset, model = fw.Dataset.from_arrays(X, plots.mass), make_pipeline(*steps, KNeighborsRegressor(4))
    built_in = ours(dataset, "knn:k=4").held_out
    with config_context(transform_output="pandas"):
        assert_allclose(ours(dataset, model).held_out[0], by_hand(partial(clone, model), X, plots.mass))
        found = ours(dataset, "knn:k=4")
    assert found.candidates[0].config == {} and np.array_equal(found.held_out, built_in)


@pytest.mark.parametrize("globally", [False, True])
def test_frames_between_steps_stay_with_the_candidate_its_recipe_and_its_fit(plots, ours, globally):
    model = make_pipeline(StandardScaler(), make_column_transformer(("passthrough", ["slope"])), Ridge())
    with config_context(transform_output="pandas" if globally else "default"):
        model = model if globally else model.set_output(transform="pandas")
        found, truth = (
            ours(table(plots), model),
            clone(model).fit(plots[NUMBERS], plots.mass).predict(plots[NUMBERS]),
        )
    (candidate,), data = found.candidates, found.data
    assert candidate.config == ({"transform_output": "pandas"} if globally else {})
    for each in (candidate, Candidate.from_recipe(json.loads(json.dumps(candidate.to_recipe())), data)):
        assert_allclose(pickle.loads(pickle.dumps(each.fit(data, 0))).predict(data).predicted[0], truth)


def test_a_function_named_like_the_default_is_not_taken_for_it():
    def f_classif(X, y):
        return X[0]

    f_classif.__qualname__ = "f_classif"
    with pytest.raises(InputError, match="never runs stored code"):
        from_recipe(to_recipe(SelectKBest(f_classif)))


def test_the_drop_ins_clip_single_precision_probabilities_as_scikit_learn_does(plots):
    X, y = np.array(plots[NUMBERS], dtype=np.float32), np.array(plots.depth > 0)
    y[:4] = ~y[:4]
    for model, grid in (
        (LogisticRegression(), {"C": [1e3]}),
        (make_pipeline(StandardScaler(), GaussianNB()), {"gaussiannb__var_smoothing": [1e-9, 1]}),
    ):
        X[:4, 0] *= 30
        cv = [(np.arange(50, 150), np.arange(50))]
        found, truth = (
            module.GridSearchCV(model, grid, scoring="neg_log_loss", cv=cv)
            .fit(X, y)
            .cv_results_["mean_test_score"]
            for module in (model_selection, theirs)
        )
        assert_allclose(found, truth, 1e-6)


def test_leave_p_out_on_a_log_scale_is_not_summed_in_closed_form(plots, monkeypatch):
    monkeypatch.setattr("foldwise.running.schedule.ALWAYS_LISTED", 0)
    X, y = plots[NUMBERS].to_numpy()[:9], np.exp(plots.mass.to_numpy()[:9])
    errors = []
    for held_out in map(list, combinations(range(9), 3)):
        fitted = KNeighborsRegressor(2).fit(np.delete(X, held_out, 0), np.log(np.delete(y, held_out)))
        errors += list(np.exp(fitted.predict(X[held_out])) - y[held_out])
    model = fw.Model(KNeighborsRegressor(2), transform="log")
    evaluation = fw.evaluate(fw.Dataset.from_arrays(X, y), {"m": model}, cv=fw.LeavePOut(3))
    assert evaluation.scores("mse").score[0] == pytest.approx(np.mean(np.square(errors)))
