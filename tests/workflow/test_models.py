"""Models as users state them, against plain scikit-learn."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import minimize
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC

import foldwise as fw
from foldwise.models import built_ins

NUMBERS = ["depth", "cover"]


def terms(selection):
    return {each["term"]: each["value"] for each in selection.coefficients["terms"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target"),
    [
        (name, target)
        for name, entry in built_ins().items()
        for target, task in (("fish", "regression"), ("seen", "classification"))
        if entry.task in (None, task)
        and name not in ("kriging", "localkriging", "logkriging", "maxent")  # see their own tests
        and name not in ("persistence", "climatology", "autoregression")  # they need a series
    ],
)
@pytest.mark.parametrize("features", [NUMBERS, [*NUMBERS, "habitat"]])
def test_built_in_models_take_gaps_and_categories_and_equal_refitting(survey, name, target, features):
    gappy = survey.with_columns(pl.when(pl.int_range(pl.len()) % 9 > 0).then(pl.col("cover", "habitat")))
    data = fw.Dataset(
        gappy, target=target, features=features, task="regression" if target == "fish" else None
    )
    stated = {
        "forest": "forest:trees=3,6,leaf=2,10",
        "boosting": "boosting:trees=3,6",
        "knn": "knn:k=1..6",
    }.get(name, name)
    evaluation = fw.evaluate(data, [stated], cv=3)
    held_out = evaluation.held_out
    for line, candidate in enumerate(held_out.candidates):
        for split, (train, validation) in enumerate(held_out.folds):
            refitted = candidate.fit(held_out.data.take(train), 0).predict(held_out.data.take(validation))
            held, kind = held_out.predictions(line), "proba" if held_out.data.classes else "predicted"
            ours = getattr(held, kind)[:, held.layout.span(split)]
            np.testing.assert_allclose(ours, getattr(refitted, kind), rtol=1e-5, atol=1e-5)
    if name != "negbin":  # which has no engine. A widened grid may add a lone setting
        assert len(held_out) == 1 or "refit" not in held_out.engines[:4]


@pytest.mark.parametrize("kind", ["polars", "pandas"])
def test_a_pipeline_that_names_its_columns_runs_as_given(survey, kind):
    prepare = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), ["habitat"]))
    pipeline = make_pipeline(prepare, LogisticRegression(class_weight={"yes": 3, "no": 1}))
    frame = pd.DataFrame(survey.to_dict(as_series=False))
    given = survey if kind == "polars" else frame
    data = fw.Dataset(given, target="seen", features=[*NUMBERS, "habitat"])
    selection = fw.evaluate(data, {"own": pipeline}, cv=KFold(4)).select("error")
    y = survey["seen"].to_numpy()
    assert selection.score == pytest.approx(np.mean(cross_val_predict(pipeline, frame, y, cv=KFold(4)) != y))
    assert (selection.fit().predict(given) == pipeline.fit(frame, y).predict(frame)).all()


def test_coefficients_are_in_the_original_units_with_their_spread(survey):
    data = fw.Dataset(survey, target="mass", features=[*NUMBERS, "habitat"])
    evaluation = fw.evaluate(data, ["linear"], cv=5)
    design = np.column_stack(
        [np.ones(120), survey[NUMBERS], *(survey["habitat"] == each for each in ("sand", "weed"))]
    )
    y = survey["mass"].to_numpy()
    found = evaluation.select().coefficients["terms"]
    assert [each["term"] for each in found] == [
        "(intercept)",
        *NUMBERS,
        "habitat: sand vs reef",
        "habitat: weed vs reef",
    ]
    np.testing.assert_allclose([each["value"] for each in found], np.linalg.lstsq(design, y)[0], rtol=1e-8)
    by_fold = [np.linalg.lstsq(design[train], y[train])[0] for train, _ in evaluation.folds]
    np.testing.assert_allclose([each["sd"] for each in found], np.std(by_fold, axis=0, ddof=1), rtol=1e-6)


def test_coefficients_of_powers_and_of_the_positive_class(survey):
    powers = make_pipeline(PolynomialFeatures(2, include_bias=False), StandardScaler(), LinearRegression())
    found = terms(fw.evaluate(fw.Dataset(survey, target="mass", features=["depth"]), powers).select())
    assert list(found) == ["(intercept)", "depth", "depth^2"]
    np.testing.assert_allclose(
        list(found.values()), np.polyfit(survey["depth"], survey["mass"], 2)[::-1], rtol=1e-7
    )
    slopes = [
        terms(
            fw.evaluate(
                fw.Dataset(survey, target="seen", features=NUMBERS, positive=label), "logistic:C=1"
            ).select()
        )
        for label in ("yes", "no")
    ]
    assert slopes[0]["depth"] == pytest.approx(-slopes[1]["depth"]) and slopes[0]["depth"] > 0


def test_an_offset_gives_the_maximum_likelihood_poisson_model(survey):
    data = fw.Dataset(survey.select("fish", "depth", "hours"), target="fish", task="regression")
    selection = fw.evaluate(data, ["poisson:offset=Hours,alpha=0"]).select("poisson_deviance")
    depth, hours, fish = (survey[name].to_numpy() for name in ("depth", "hours", "fish"))

    def deviance(beta):
        log_mean = beta[0] + beta[1] * depth + np.log(hours)
        return np.sum(np.exp(log_mean) - fish * log_mean)

    best = minimize(deviance, [0, 0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12}).x
    assert terms(selection) == pytest.approx({"(intercept)": best[0], "depth": best[1]}, abs=1e-5)
    np.testing.assert_allclose(
        selection.fit().predict(survey), hours * np.exp(best[0] + best[1] * depth), rtol=1e-4
    )


def test_a_log_scale_model_is_scored_on_the_targets_own(survey):
    X, y = survey[NUMBERS].to_numpy(), survey["mass"].to_numpy()
    evaluation = fw.evaluate(
        fw.Dataset.from_arrays(X, y), {"log": fw.Model(Ridge(), transform="log")}, cv=KFold(5)
    )
    plain = cross_val_predict(
        TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), X, y, cv=KFold(5)
    )
    assert evaluation.scores("mae").score[0] == pytest.approx(np.abs(plain - y).mean())


def test_predictor_sets_in_a_grid_equal_separate_models(survey):
    data = fw.Dataset(survey, target="mass", features=[*NUMBERS, "habitat"])
    sets = [["depth"], NUMBERS, ["habitat", "cover"]]
    together = fw.evaluate(data, {"sets": fw.Model("linear", grid={"features": sets})})
    apart = fw.evaluate(data, {str(each): fw.Model("linear", features=each) for each in sets})
    np.testing.assert_allclose(together.scores().score, apart.scores().score)
    assert together.names[1] == "sets (features=depth + cover)"


def test_scaling_can_be_turned_off(survey):
    data = fw.Dataset(survey, target="mass", features=NUMBERS)
    models = {"raw": "ridge:alpha=50,scale=false", "plain": Ridge(50), "scaled": "ridge:alpha=50"}
    raw, plain, scaled = fw.evaluate(data, models).scores().score
    assert raw == pytest.approx(plain) and raw != pytest.approx(scaled)


def test_weights_apply_to_fitting_and_scoring_and_knn_says_that_it_takes_none(survey):
    data = fw.Dataset(survey, target="mass", features=NUMBERS, weights="hours")
    result = (
        fw.evaluate(data, {"line": LinearRegression(), "knn": "knn:k=3"}, cv=KFold(4)).select("mae").to_dict()
    )
    X, y, hours = survey[NUMBERS].to_numpy(), survey["mass"].to_numpy(), survey["hours"].to_numpy()
    plain = cross_val_predict(LinearRegression(), X, y, cv=KFold(4), params={"sample_weight": hours})
    assert result["candidates"][0]["score"] == pytest.approx(np.average(np.abs(plain - y), weights=hours))
    assert [note for note in result["notes"] if "takes no weights" in note] == [
        "knn takes no weights, so they apply only to its scores."
    ]


def test_a_failing_candidate_is_reported_and_never_ranked(survey):
    data = fw.Dataset(survey, target="mass", features=NUMBERS)
    result = fw.evaluate(data, {"ridge": fw.Model(Ridge(), grid={"alpha": [-1, 1]})}).select().to_dict()
    assert [each["score"] is None for each in result["candidates"]] == [True, False]
    assert "alpha" in result["candidates"][0]["failure"]
    with pytest.raises(fw.InputError, match="Every candidate failed"):
        fw.evaluate(data, {"ridge": Ridge(-1)})


def test_a_classifier_without_probabilities_goes_through_every_step(survey, tmp_path):
    study = fw.Study(fw.Dataset(survey, target="seen", features=NUMBERS), path=tmp_path)
    study.evaluate({"svm": make_pipeline(StandardScaler(), SVC())}, cv=3).select(nested=True)
    result = fw.open_study(tmp_path).test().to_dict()
    assert (result["metric"], result["test"]["metrics"]["brier"]) == ("error", None)
    assert result["test"]["metrics"]["auc"] > 0.7
    json.dumps(result, allow_nan=False)


@pytest.mark.slow
def test_a_stored_model_refits_to_the_same_predictions(survey, tmp_path):
    prepare = make_column_transformer(
        (StandardScaler(), NUMBERS), (OneHotEncoder(sparse_output=False), ["habitat"])
    )
    for number, model in enumerate(
        [make_pipeline(prepare, Ridge(3)), "forest:trees=5", "linear:transform=log"]
    ):
        data = fw.Dataset(survey, target="mass", features=[*NUMBERS, "habitat"])
        fitted = fw.Study(data, seed=3, path=tmp_path / str(number)).evaluate([model], cv=3).select().fit()
        stored = fw.open_study(tmp_path / str(number)).fit()
        far = survey.with_columns(pl.col("depth") * 1.5)
        assert (stored.predict(far) == fitted.predict(far)).all()
        assert (stored.outside_area(far) == fitted.outside_area(far)).all()
        assert 0 < stored.outside_area(far).mean() < 1


@pytest.mark.slow
def test_a_model_with_the_users_own_code_is_tested_in_python_but_never_run_from_disk(survey, tmp_path):
    study = fw.Study(fw.Dataset(survey, target="mass", features=["depth"]), path=tmp_path)
    selection = study.evaluate([make_pipeline(FunctionTransformer(lambda X: np.log(X)), Ridge())]).select()
    with pytest.raises(fw.InputError, match="never runs stored code"):
        fw.open_study(tmp_path).test()
    assert fw.open_study(tmp_path).to_dict()["opened"] == 0
    assert study.test(selection).score == fw.open_study(tmp_path).test().score


def test_results_export_as_tables(survey, tmp_path):
    evaluation = fw.evaluate(
        fw.Dataset(survey, target="mass", features=NUMBERS), {"=<b>": "linear", "b": "baseline"}
    )
    assert evaluation.to_polars()["rmse"].to_list() == evaluation.to_pandas()["rmse"].tolist()
    assert "=&lt;b&gt;" in evaluation.select()._repr_html_() and "<b>" not in evaluation._repr_html_()
    evaluation.to_csv(tmp_path / "scores.csv")
    assert pl.read_csv(tmp_path / "scores.csv")["name"].to_list() == ["'=<b>", "b"]


def test_a_frames_columns_keep_their_types(survey):
    frame = pd.DataFrame(survey.to_dict(as_series=False))[
        ["habitat", "fish", "depth", "year", "seen", "mass"]
    ]
    frame = frame.assign(wet=frame["depth"] > 9).astype(
        {"habitat": "category", "year": "category", "seen": object}
    )
    X, y = frame.drop(columns="mass"), frame["mass"]
    by_type = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include=["category", "bool"])),
        (OrdinalEncoder(), make_column_selector(dtype_include=object)),
        (FunctionTransformer(np.sqrt), make_column_selector(dtype_include="int64")),
        (StandardScaler(), make_column_selector(dtype_include="float64")),
        sparse_threshold=0,
    )
    numbered = make_column_transformer((OneHotEncoder(categories=[list(range(2000, 2012))]), ["year"]))
    trees = HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=5)
    cv = KFold(3, shuffle=True, random_state=0)
    for model, features in (
        (make_pipeline(by_type, Ridge()), list(X)),
        (make_pipeline(numbered, Ridge()), list(X)),
        (trees, ["habitat", "depth"]),
    ):
        ours = fw.evaluate(fw.Dataset(frame, target="mass", features=features), model, cv=cv).scores("mae")
        assert ours.score[0] == pytest.approx(
            np.abs(cross_val_predict(model, X[features], y, cv=cv) - y).mean()
        )


def test_gaps_and_new_categories_in_new_rows_are_named(survey):
    model = (
        fw.evaluate(fw.Dataset(survey, target="mass", features=["depth", "habitat"]), "linear").select().fit()
    )
    assert model.gaps(pl.DataFrame({"depth": [None, None, 3.0], "habitat": ["reef", "mud", "reef"]})) == [
        "The predictor 'depth' is missing in 2 of 3 rows.",
        "The predictor 'habitat' has a category that no training row had in 1 of 3 rows.",
        "There is no prediction interval for 1 row with a new category, since the held-out errors are for "
        "known ones.",
        "There is no prediction interval for 2 rows with missing predictors, since too few held-out rows had "
        "such gaps.",
    ]
    plain = fw.evaluate(fw.Dataset(survey, target="mass", features=NUMBERS), Ridge()).select().fit()
    with pytest.raises(fw.InputError, match="can't predict these rows"):
        plain.predict(pl.DataFrame({"depth": [None, 3.0], "cover": [40, 50]}))
