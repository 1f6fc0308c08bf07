"""The additive, kernel and LightGBM models, time and place as predictors, and the default list."""

import pickle
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge
from sklearn.preprocessing import SplineTransformer

import foldwise as fw
from foldwise.models.builtin import lightgbm as lightgbm_model
from foldwise.models.builtin.gam.lognormal import LognormalRidge
from foldwise.models.builtin.gam.splines import Splines
from foldwise.models.builtin.kernel.estimator import KernelClassifier, KernelRegressor
from foldwise.report import tables


def rows(n_rows=150, n_columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] / 2 + rng.normal(size=n_rows) / 5, rng


def dataset(X, y, **options):
    return fw.Dataset(pl.DataFrame(X).with_columns(y=y), target="y", **options)


def models_of(evaluation):
    return list(dict.fromkeys(each.model for each in evaluation.held_out.candidates))


def test_the_kernel_model_is_a_gaussian_process_on_its_scaled_predictors():
    X, y, rng = rows()
    weights, new = rng.uniform(0.3, 2, len(y)), rng.normal(size=(20, 3))
    model = KernelRegressor(alpha=0.2).fit(X, y, weights)
    mean = np.average(y, weights=weights)
    process = GaussianProcessRegressor(Matern(1.0, "fixed", nu=1.5), alpha=0.2 / weights)
    process.fit(model._evened(X) * model.scales_, y - mean)
    assert model.predict(new) == pytest.approx(process.predict(model._evened(new) * model.scales_) + mean)
    assert model.scales_[0] > model.scales_[1] > model.scales_[2]
    assert pickle.loads(pickle.dumps(model)).predict(new) == pytest.approx(model.predict(new))


@pytest.mark.parametrize("landmarks", [40, 2000])
def test_the_kernel_classifiers_left_out_residuals_are_those_of_refitting(landmarks):
    from foldwise.models.builtin.kernel.estimator import matern

    X, y, rng = rows(60)
    weights = rng.uniform(0.3, 2, len(y))
    model = KernelClassifier(landmarks=landmarks).fit(X, y > 0, weights)
    terms, targets = matern(model._evened(X) * model.scales_, model.centres_), model._system[1]
    gram = terms @ np.linalg.solve(matern(model.centres_, model.centres_), terms.T)
    for row in (0, 17):
        rest = np.arange(60) != row
        solved = np.linalg.solve(gram[np.ix_(rest, rest)] + np.diag(0.1 / weights[rest]), targets[rest])
        found = model._coefficients(0.1, left_out=True)[1][row]
        assert found == pytest.approx(targets[row] - gram[row, rest] @ solved, abs=1e-5)


def test_the_kernel_classifiers_probabilities_are_near_the_truth():
    X, _, rng = rows(3000)
    truth = 1 / (1 + np.exp(1 - 3 * np.sin(X[:, 0]) * X[:, 1]))
    model = KernelClassifier(alpha=1.0).fit(X[:1000], rng.random(1000) < truth[:1000])
    assert np.mean(abs(model.predict_proba(X[1000:])[:, 1] - truth[1000:])) < 0.06


def test_splines_are_scikit_learns_where_it_has_them_and_cope_with_ties():
    X, _, rng = rows(101)
    new = rng.normal(size=(30, 3)) * 3
    theirs = SplineTransformer(n_knots=5, degree=2, knots="quantile").fit(X).transform(new)
    ours = Splines().fit(X).transform(new)
    assert np.array_equal(ours[:, :3], new)
    assert ours[:, 3:] @ np.linalg.lstsq(ours[:, 3:], theirs)[0] == pytest.approx(theirs, abs=0.05)
    tied = np.column_stack([np.maximum(X[:, 0], 1), X[:, 1] > 0, np.ones(101)])
    assert np.isfinite(Splines().fit_transform(tied)).all()


def test_a_log_scale_is_turned_back_without_bias():
    X, _, rng = rows(20_000)
    mean = np.exp(1 + X[:, 0] / 2 + 0.5)
    y = np.exp(1 + X[:, 0] / 2 + rng.normal(size=len(X)))
    assert LognormalRidge().fit(X, y).predict(X) == pytest.approx(mean, rel=0.1)
    assert np.exp(Ridge().fit(X, np.log(y)).predict(X)).sum() < 0.65 * y.sum()


@pytest.mark.parametrize("kind", [LGBMRegressor, LGBMClassifier])
@pytest.mark.parametrize(("settings", "engine"), [({}, "ensemble"), ({"boosting_type": "dart"}, "refit")])
def test_lightgbms_sizes_share_a_fit_and_equal_refitting(kind, settings, engine):
    X, y, _ = rows()
    estimator = kind(subsample=0.7, subsample_freq=1, random_state=1, verbose=-1, n_jobs=1, **settings)
    y = y if kind is LGBMRegressor else np.digitize(y, [-0.5, 0.5]).astype(str)
    data = dataset(X, y, task="regression" if kind is LGBMRegressor else "classification")
    found = fw.evaluate(data, fw.Model(estimator, grid={"n_estimators": [9, 2, 30]}), cv=3).held_out
    assert set(found.engines) == {engine}
    for line, size in enumerate([9, 2, 30]):
        train, validation = next(iter(found.folds))
        refitted = estimator.set_params(n_estimators=size).fit(X[train], y[train])
        ours = found.predictions(line)
        expected = getattr(refitted, "predict_proba", refitted.predict)(X[validation])
        assert (ours.predicted if ours.proba is None else ours.proba)[0, : len(validation)] == pytest.approx(
            expected
        )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["forest:trees=20", "boosting:trees=50", "lightgbm:trees=50"])
def test_trees_learn_a_category_of_many_levels_from_one_column(model):
    rng = np.random.default_rng(0)
    level = rng.integers(80, size=2400)
    y = rng.normal(size=80)[level] + rng.normal(size=2400) / 20
    table = pl.DataFrame({"soil": [f"s{each}" for each in level], "y": y})
    selection = fw.evaluate(fw.Dataset(table, target="y"), model, cv=3).select("r2")
    assert selection.score > 0.95
    assert selection.fit().estimator[-1].n_features_in_ == 1
    assert np.isfinite(selection.fit().predict(pl.DataFrame({"soil": ["new"]}))).all()


@pytest.mark.parametrize(
    "model", ["boosting:loss=poisson", "forest:criterion=poisson", "lightgbm:loss=gamma"]
)
def test_trees_take_a_loss_that_needs_a_positive_target(model):
    X, y, _ = rows()
    assert fw.evaluate(dataset(X, np.exp(y)), f"{model},trees=30", cv=3).select("r2").score > 0.2


@pytest.mark.slow
def test_the_default_list_fits_the_table():
    X, y, rng = rows(120)
    assert models_of(fw.evaluate(dataset(X, y), cv=2)) == [
        "baseline",
        "ridge",
        "gam",
        "kernel",
        "extratrees",
        "lightgbm",
        "blend",
    ]
    assert any("lognormal" in name for name in fw.evaluate(dataset(X, np.exp(y)), cv=2).names)
    many = fw.evaluate(dataset(X, np.array([f"c{each % 12}" for each in range(120)])), cv=2)
    assert "forest" in models_of(many) and "lightgbm" not in models_of(many)
    wide = models_of(fw.evaluate(dataset(rng.normal(size=(120, 300)), y), cv=2))
    assert "gam" not in wide and "pls" in wide


def test_counts_get_poisson_losses_and_their_deviance_is_shown():
    X, y, rng = rows(200)
    evaluation = fw.evaluate(dataset(X, rng.poisson(np.exp(1.5 * y)), task="regression"), cv=3)
    assert {name.split()[0] for name in evaluation.names if "poisson" in name} == {
        "poisson",
        "gam",
        "lightgbm",
    }
    shown = tables.scores(evaluation.select().to_dict(), brief=True).rows
    assert "Poisson deviance" in [row[0] for row in shown]


def test_where_lightgbm_cannot_load_the_default_says_so_and_goes_on(monkeypatch):
    def no_openmp(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(lightgbm_model, "import_module", no_openmp)
    lightgbm_model.why_no_lightgbm.cache_clear()
    try:
        evaluation = fw.evaluate(dataset(*rows(40)[:2]), cv=2)
        assert "boosting" in models_of(evaluation) and "lightgbm" not in models_of(evaluation)
        assert any(
            "lightgbm was left out" in each and "libomp" in each for each in evaluation.to_dict()["notes"]
        )
        with pytest.raises(fw.InputError, match="libomp"):
            fw.evaluate(dataset(*rows(40)[:2]), "lightgbm")
    finally:
        lightgbm_model.why_no_lightgbm.cache_clear()


def series(days):
    years = days / 365.2425
    truth = 3 * years + 5 * np.sin(2 * np.pi * years)
    dates = [datetime(2000, 1, 1) + timedelta(days=int(day)) for day in days]
    return pl.DataFrame(
        {"date": dates, "y": truth + np.random.default_rng(0).normal(size=len(days)) / 3}
    ), truth


@pytest.mark.slow
def test_with_time_alone_the_default_forecasts_a_trend_and_a_season(tmp_path):
    study = fw.Study(
        fw.Dataset(series(np.arange(0, 2900, 10))[0], target="y", time="date"), path=tmp_path / "s"
    )
    selection = study.evaluate().select()
    later, truth = series(np.arange(3000, 3400, 40))
    assert selection.fit().predict(later.drop("y")) == pytest.approx(truth, abs=1)
    assert fw.open_study(tmp_path / "s").fit().predict(later) == pytest.approx(selection.fit().predict(later))
    result = study.test(selection).to_dict()
    assert result["features"] == ["date"] and result["baseline"]["beaten"] and result["test"]["score"] < 1
    with pytest.raises(fw.InputError, match="'date'"):
        selection.fit().predict(later.rename({"date": "other"}))


def test_with_time_gives_its_equation_per_year():
    data = fw.Dataset(series(np.arange(0, 2900, 10))[0], target="y", time="date")
    terms = {
        each["term"]: each["value"]
        for each in fw.evaluate(data, "linear:with=time").select().coefficients["terms"]
    }
    found = [terms[name] for name in ("time (years)", "season (sine)", "season (cosine)")]
    assert found == pytest.approx([3, 5, 0], abs=0.1)


def test_with_coords_equals_naming_them_as_predictors():
    X, y, _ = rows()
    table = pl.DataFrame(X, schema=["east", "north", "depth"]).with_columns(y=y)
    roles = {"target": "y", "coords": ("east", "north"), "crs": "planar"}
    named = fw.evaluate(fw.Dataset(table, features=["depth", "east", "north"], **roles), "kernel:alpha=0.1")
    both = fw.evaluate(fw.Dataset(table, **roles), "kernel:alpha=0.1,with=none,coords")
    assert both.names == ["kernel (alpha=0.1)", "kernel (with=coords, alpha=0.1)"]
    assert both.scores().score[1] == pytest.approx(named.scores().score[0])
    assert both.scores().score[1] < both.scores().score[0]
    assert both.select().importance[0].feature == "coords"


@pytest.mark.parametrize("model", ["baseline", "linear:with=time"])
def test_a_model_without_ordinary_predictors_writes_its_columns(model):
    table = series(np.arange(0, 2900, 10))[0]
    columns = fw.evaluate(fw.Dataset(table, target="y", time="date"), model).select().fit().columns(table)
    assert not columns["outside_area"].any() and np.isfinite(columns["predicted"]).all()


def test_a_missing_or_wild_time_is_outside_the_area():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {"year": np.arange(1950.0, 2020), "a": rng.normal(size=70), "y": rng.normal(size=70)}
    )
    model = fw.evaluate(fw.Dataset(table, target="y", time="year"), "linear:with=time").select().fit()
    new = pl.DataFrame({"year": [2021, None, 21], "a": [0.0] * 3})
    assert model.outside_area(new).tolist() == [False, True, True]
    assert model.gaps(new)[0] == "The predictor 'year' is missing in 1 of 3 rows."


def test_surveys_in_one_month_have_no_season():
    dates = [datetime(year, 6, day) for year in range(1990, 2020) for day in (2, 28)]
    data = fw.Dataset(pl.DataFrame({"date": dates, "y": np.arange(60) / 7}), target="y", time="date")
    assert fw.evaluate(data, "linear:with=time").held_out.candidates[0].terms == ("time (years)",)


@pytest.mark.parametrize("model", ["gam", "kernel:transform=log1p", "lightgbm:trees=50"])
@pytest.mark.parametrize("whole", [True, False])
def test_amounts_that_are_often_none_are_never_predicted_below_it(model, whole):
    X, y, _ = rows()
    amounts = np.maximum(5 * y, 0)
    data = dataset(X, amounts.round() if whole else amounts, task="regression")
    assert fw.evaluate(data, model, cv=3).select().fit().predict(3 * X).min() >= 0
