"""Estimators of other libraries run from a file or a frame as they do by hand with pandas."""

import sys
from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pytest
from elapid import MaxentModel
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.pipeline import make_pipeline as with_sampler
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose
from pygam import LinearGAM, LogisticGAM, f, s
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import foldwise as fw
from foldwise.core.errors import InputError
from foldwise.models import list_candidates, named_models, unordered_settings
from foldwise.running import RunSettings

NEEDS_ELAPID = pytest.mark.skipif(
    "random_state" not in MaxentModel().get_params(),
    reason="elapid 1.0.1, the last to install beside scikit-learn 1.7, lacks seeds and categories",
)
SMALL = {"n_estimators": 8, "n_jobs": 1}
LIGHT = SMALL | {"verbose": -1, "min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1}
NUMBERS, MIXED = ["depth", "slope"], ["depth", "soil", "zone"]


def encoded(final):
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["soil"]), ("passthrough", ["depth"])), final
    )


def typed(plots, features):
    return plots[features].astype({name: "category" for name in ("soil", "zone") if name in features})


REGRESSORS = {
    "lightgbm": lambda **_: LGBMRegressor(**LIGHT),
    "xgboost": lambda **told: XGBRegressor(**SMALL, **told),
    "xgboost by name": lambda **told: XGBRegressor(**SMALL, monotone_constraints={"depth": 1}, **told),
    "histogram": lambda **_: HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=5),
    "search": lambda **_: GridSearchCV(LGBMRegressor(**LIGHT), {"num_leaves": [2, 6]}, cv=2),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REGRESSORS)
def test_boosting_reads_text_and_marked_categories_with_weights(dataset, plots, ours, by_hand, name):
    found = ours(dataset("mass", MIXED, categorical=["zone"], weights="w"), REGRESSORS[name]())
    make = partial(REGRESSORS[name], enable_categorical=True)
    assert_allclose(
        found.held_out[0], by_hand(make, typed(plots, MIXED), plots.mass, sample_weight=plots.w), 1e-6
    )


def test_lightgbm_beside_a_pipeline_that_selects_by_name(dataset, plots, ours, by_hand):
    def make():
        return VotingRegressor([("trees", LGBMRegressor(**LIGHT)), ("line", encoded(Ridge()))])

    found = ours(dataset("mass", MIXED[:2]), make())
    assert_allclose(found.held_out[0], by_hand(make, typed(plots, MIXED[:2]), plots.mass))


def test_an_ordered_category_keeps_its_order(dataset, plots, ours, by_hand):
    X = plots[["depth", "grade"]]
    if dataset.form == "csv":  # a file has no order
        X = X.astype({"grade": str}).astype({"grade": "category"})
    make = partial(LGBMRegressor, **LIGHT)
    assert_allclose(
        ours(dataset("mass", ["depth", "grade"]), make()).held_out[0], by_hand(make, X, plots.mass)
    )


@pytest.mark.parametrize("make", [partial(LGBMClassifier, **LIGHT), partial(XGBClassifier, **SMALL)])
def test_boosting_takes_labels_and_a_grid_on_an_unlisted_setting(dataset, plots, ours, by_hand, make):
    found = ours(dataset("sick", NUMBERS), fw.Model(make(), grid={"max_bin": [4, 63]}))
    for line, bins in zip(found.held_out, (4, 63), strict=True):
        assert_allclose(line, by_hand(partial(make, max_bin=bins), plots[NUMBERS], plots.sick == "yes"), 1e-6)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_an_unseen_category_is_missing_to_boosting(dataset, ours, name):
    found = ours(dataset("mass", MIXED[:2]), REGRESSORS[name]())
    fitted, rows = found.candidates[0].fit(found.data, 0), found.data.take(np.arange(2))
    predicted = fitted.predict(replace(rows, X=np.array([[0.5, 4], [0.5, np.nan]]))).predicted[0]
    assert predicted[0] == predicted[1]


def test_boosting_needs_no_pandas_for_a_file_and_maxent_says_that_it_does(plots, tmp_path, ours, monkeypatch):
    plots.to_csv(tmp_path / "plots.csv", index=False)
    data = fw.Dataset(tmp_path / "plots.csv", target="sick", features=MIXED[:2]).training().data
    models = {"a": LGBMClassifier(), "b": XGBClassifier(), "c": MaxentModel()}
    *boosting, maxent = list_candidates(named_models(models), data, 100)
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert [type(each.inputs(data.X, data)) for each in boosting] == [np.ndarray] * 2
    with pytest.raises(InputError, match="pip install pandas"):
        maxent.fit(data, 0)


def test_text_that_a_step_passes_on_to_lightgbm_fails_and_does_not_abort(plots, tmp_path):
    plots.to_csv(tmp_path / "plots.csv", index=False)
    table = fw.Dataset(tmp_path / "plots.csv", target="mass", features=MIXED)
    with pytest.raises(InputError, match="can't read the column 'soil'"):
        fw.evaluate(table, {"m": make_pipeline(FunctionTransformer(), LGBMRegressor())}, cv=2)


SAMPLERS = {
    "smote": (NUMBERS, lambda: with_sampler(SMOTE(random_state=0), StandardScaler(), LogisticRegression())),
    "by name": (
        MIXED[:2],
        lambda: with_sampler(SMOTENC(["soil"], random_state=0), *encoded(LogisticRegression())),
    ),
    "boosting": (
        MIXED[:2],
        lambda: with_sampler(RandomUnderSampler(random_state=0), LGBMClassifier(**LIGHT)),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers_resample_only_the_training_rows(dataset, plots, ours, by_hand, name):
    features, make = SAMPLERS[name]
    found = ours(dataset("sick", features, weights="w"), make())
    assert_allclose(found.held_out[0], by_hand(make, typed(plots, features), plots.sick), 1e-6)
    assert not found.outcomes[0].weighted and "weights" not in found.candidates[0].reads


def test_a_gam_keeps_its_terms_and_takes_weights_categories_and_a_grid(dataset, plots, ours, by_hand):
    def make(**settings):
        return LinearGAM(s(0, n_splines=6) + f(1), **settings)

    found = ours(dataset("mass", MIXED[:2], weights="w"), fw.Model(make(), grid={"lam": [0.1, 100]}))
    X = np.column_stack([plots.depth, plots.soil.astype("category").cat.codes])
    for line, lam in zip(found.held_out, (0.1, 100), strict=True):
        assert_allclose(line, by_hand(partial(make, lam=lam), X, plots.mass, weights=plots.w), 1e-6)


def test_a_logistic_gam_takes_labels(dataset, plots, ours, by_hand):
    found = ours(dataset("sick", NUMBERS), fw.Model(LogisticGAM(), grid={"n_splines": [5]}))
    truth = by_hand(partial(LogisticGAM, n_splines=5), plots[NUMBERS].to_numpy(), plots.sick == "yes")
    assert_allclose(found.held_out[0], truth, 1e-6)


def test_a_gam_ends_a_pipeline_unless_it_was_fitted(plots, ours, by_hand):
    table, make = fw.Dataset(plots, target="mass", features=NUMBERS), lambda: LinearGAM(s(1, n_splines=5))
    found = ours(table, make_pipeline(FunctionTransformer(np.tanh), make()))
    assert_allclose(found.held_out[0], by_hand(make, np.tanh(plots[NUMBERS].to_numpy()), plots.mass), 1e-6)
    with pytest.raises(InputError, match="fitted GAM"):
        ours(table, make().fit(plots[NUMBERS], plots.mass))


@NEEDS_ELAPID
@pytest.mark.parametrize(("features", "positive"), [(NUMBERS, "yes"), (MIXED[:2], "no")])
def test_maxent_takes_the_positive_class_for_presence(dataset, plots, ours, by_hand, features, positive):
    make = partial(MaxentModel, feature_types=["linear"], random_state=0)
    found = ours(dataset("sick", features, weights="w", positive=positive), make())
    truth = by_hand(make, typed(plots, features), (plots.sick == positive) * 1, sample_weight=plots.w)
    assert_allclose(found.held_out[0], truth if positive == "yes" else 1 - truth, 1e-6, 1e-9)
    found.candidates[0].fit(found.data, 0)
    assert found.data.weights.tolist() == plots.w.tolist()


WHOLE_WAY = {
    "lightgbm": partial(LGBMClassifier, **LIGHT),
    "xgboost": partial(XGBClassifier, **SMALL, enable_categorical=True),
    "sampler": SAMPLERS["boosting"][1],
    "gam": lambda: LogisticGAM(s(0, n_splines=5) + f(1)),
    "maxent": partial(MaxentModel, feature_types=["linear"], random_state=0),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[NEEDS_ELAPID] * (name == "maxent")) for name in WHOLE_WAY]
)
def test_the_chosen_model_is_analysed_and_predicts(plots, tmp_path, name):
    plots.to_csv(path := tmp_path / "plots.csv", index=False)
    table = fw.Dataset(path, target="sick", features=MIXED[:2])
    selection = fw.evaluate(table, {name: WHOLE_WAY[name]()}, cv=2).select()
    assert {each.feature for each in selection.importance if each.value} == {"depth", "soil"}
    X = typed(plots, MIXED[:2])
    X = X.assign(soil=X.soil.cat.codes) if name == "gam" else X
    truth = WHOLE_WAY[name]().fit(X, (plots.sick == "yes") * 1).predict_proba(X).reshape(len(X), -1)[:, -1]
    assert_allclose(selection.fit().predict_proba(path)[:, 1], truth, 1e-5)
    assert list(selection.fit().estimator.predict(plots[MIXED[:2]])) == list(selection.fit().predict(path))


@pytest.mark.parametrize(
    ("estimator", "grid", "simplest"),
    [
        (LGBMRegressor(), {"num_leaves": [63, 7]}, 7),
        (LGBMRegressor(), {"max_depth": [-1, 4]}, 4),
        (XGBRegressor(), {"max_depth": [0, 4]}, 4),
        (XGBRegressor(), {"gamma": [0, 5]}, 5),
        (LinearGAM(), {"lam": [1, 100]}, 100),
    ],
)
def test_the_simplest_setting_is_known(plots, estimator, grid, simplest):
    data = fw.Dataset(plots, target="mass", features=NUMBERS).training().data
    candidates = list_candidates({"m": fw.Model(estimator, grid=grid)}, data, 100)
    assert list(min(candidates, key=lambda each: each.complexity).params.values()) == [simplest]
    assert not unordered_settings(candidates)


def test_lightgbm_gets_its_share_of_the_cores_in_a_worker(plots, ours, monkeypatch):
    asked, real = [], LGBMRegressor.fit
    monkeypatch.setattr(
        LGBMRegressor, "fit", lambda self, X, y: asked.append(self.n_jobs) or real(self, X, y)
    )
    monkeypatch.setattr(joblib, "cpu_count", lambda **_: 4)
    with joblib.parallel_config(backend="threading"):
        table = fw.Dataset(plots, target="mass", features=NUMBERS)
        ours(table, LGBMRegressor(n_estimators=2, verbose=-1), RunSettings(n_jobs=2))
    assert asked == [2, 2, 2, None]  # the last is the final fit
