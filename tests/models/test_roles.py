"""Groups, time and coordinates reach the estimators that ask, for exactly their rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as with_sampler
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise.core.errors import InputError
from foldwise.models.estimators import release
from foldwise.running import RunSettings
from foldwise.store.fits import FitCache

NUMBERS, BY_GROUP = ["depth", "slope"], GroupKFold(2)


def asking():
    class Trend(RegressorMixin, BaseEstimator):
        """Local, so that it is sent to workers by value."""

        def fit(self, X, y, groups, time=None):
            self.level_ = np.mean(y * groups) + (0 if time is None else np.mean(y * time))
            return self

        def predict(self, X, coords):
            return self.level_ + coords @ [1, 10]

    return Trend()


def located(plots, **roles):
    return fw.Dataset(plots, target="mass", features=NUMBERS, coords=["zone", "w"], crs="planar", **roles)


def expected(plots, time):
    fold, weighted = np.arange(len(plots)) % 3, plots.mass * (plots.site + time)
    return np.array([weighted[fold != each].mean() for each in range(3)])[fold] + plots.zone + 10 * plots.w


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_a_final_estimator_gets_the_roles_that_it_names(plots, ours, steps):
    found = ours(located(plots, groups="site", time="year"), make_pipeline(*steps, asking()))
    assert_allclose(found.held_out[0], expected(plots, plots.year))
    assert found.candidates[0].reads == {"groups", "time", "coords"}
    assert found.candidates[0].reads_to_predict == {"coords"}


def test_roles_reach_worker_processes(plots, ours, monkeypatch):
    monkeypatch.setattr("foldwise.running.workers.START_SECONDS", 0)
    monkeypatch.setattr("foldwise.running.workers.TRIAL_SECONDS", 0)
    found = ours(located(plots, groups="site"), asking(), RunSettings(n_jobs=2))
    assert_allclose(found.held_out[0], expected(plots, 0))


def test_saved_fits_are_not_reused_for_other_roles(plots, ours, tmp_path):
    settings, model = RunSettings(cache=FitCache(tmp_path)), asking()
    for each in (plots, plots.assign(site=plots.site.to_numpy()[::-1])):
        assert_allclose(ours(located(each, groups="site"), model, settings).held_out[0], expected(each, 0))


def test_a_missing_role_is_refused(plots, ours):
    for model in (asking(), GridSearchCV(Ridge(), {}, cv=BY_GROUP)):
        with pytest.raises(InputError, match="needs groups, and the table has none"):
            ours(located(plots), model)
    with pytest.raises(InputError, match="resamples its rows"):
        ours(located(plots, groups="site"), with_sampler(RandomOverSampler(), asking()))
    found = ours(located(plots, groups="site"), asking())
    assert found.candidates[0].reads == {"groups", "coords"}
    with pytest.raises(InputError, match="reads coords"):
        found.candidates[0].fit(found.data, 0).predict(replace(found.data, coords=None))


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(Ridge(), {"alpha": [1, 5, 10, 20, 40]}, cv=BY_GROUP),
        RFECV(Ridge(), cv=BY_GROUP),
        LassoCV(alphas=20, cv=BY_GROUP),
        make_pipeline(RFECV(Ridge(), cv=BY_GROUP), Ridge()),
        make_pipeline(SequentialFeatureSelector(Ridge(), n_features_to_select=1, cv=BY_GROUP), Ridge()),
        GridSearchCV(make_pipeline(RFECV(Ridge(), cv=BY_GROUP), Ridge()), {"ridge__alpha": [1, 40]}, cv=2),
    ],
)
def test_an_inner_splitter_gets_the_groups(plots, ours, by_hand, estimator):
    if "Pipeline" in repr(estimator) and release.installed() in ("1.7", "1.8"):
        pytest.skip("before scikit-learn 1.9, a pipeline can't route groups to a selector's splitter")
    found = ours(fw.Dataset(plots, target="mass", features=NUMBERS, groups="site"), estimator)
    with config_context(enable_metadata_routing=True):
        truth = by_hand(partial(clone, estimator), plots[NUMBERS].to_numpy(), plots.mass, groups=plots.site)
    assert_allclose(found.held_out[0], truth)
    assert "groups" in found.candidates[0].reads and not found.candidates[0].reads_to_predict


@pytest.mark.parametrize("kind", ["search", "path", "selector"])
def test_groups_and_weights_together(plots, ours, by_hand, kind):
    def make(routed=False):
        ridge = (
            Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            if routed
            else Ridge()
        )
        scorer = get_scorer("r2").set_score_request(sample_weight=True) if routed else None
        return {
            "search": GridSearchCV(ridge, {"alpha": [1, 30, 100, 300]}, cv=BY_GROUP),
            "path": LassoCV(alphas=20, cv=BY_GROUP),
            "selector": RFECV(ridge, cv=BY_GROUP, scoring=scorer),
        }[kind]

    found = ours(fw.Dataset(plots, target="mass", features=NUMBERS, groups="site", weights="w"), make())
    with config_context(enable_metadata_routing=True):
        X = plots[NUMBERS].to_numpy()
        truth = by_hand(partial(make, routed=True), X, plots.mass, groups=plots.site, sample_weight=plots.w)
    assert_allclose(found.held_out[0], truth)


def test_roles_reach_the_final_model_and_its_test(plots):
    study = fw.Study(located(plots, groups="site"))
    selection = study.evaluate([asking()], cv=3).select()
    model = selection.fit()
    level = np.mean(model.training.y * model.training.groups)
    assert_allclose(model.predict(plots), level + plots.zone + 10 * plots.w)
    with pytest.raises(InputError, match="zone"):
        model.predict(plots[NUMBERS])
    rows = selection._analysed.test_rows()
    rmse = np.sqrt(np.mean((level + rows.coords @ [1, 10] - rows.y) ** 2))
    assert study.test(selection).to_dict()["test"]["score"] == pytest.approx(rmse)
