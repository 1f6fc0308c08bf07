"""Models that a study holds predict from its folder as they did live, and others are named at once."""

import json
import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import feature_selection, model_selection
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVR
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

import foldwise as fw
from foldwise.cli import run
from foldwise.models.recipes import allow_list
from foldwise.models.recipes.recipe import from_recipe, to_recipe

pytestmark = pytest.mark.filterwarnings("error:.*can't be stored")
NUMBERS = ["rain", "slope"]


def plots(n, seed=0):
    rng = np.random.default_rng(seed)
    rain, slope, soil = rng.uniform(1, 9, n), rng.uniform(0, 30, n), rng.choice(["clay", "loam", "sand"], n)
    biomass = 5 + 6 * (rain > 5) * (slope < 15) + (soil == "loam") + rng.gamma(2, 0.2, n)
    names = [f"P{seed}-{each}" for each in range(n)]
    return pd.DataFrame({"plot": names, "rain": rain, "slope": slope, "soil": soil, "biomass": biomass})


def numeric(*steps, **options):
    return fw.Model(make_pipeline(*steps), features=NUMBERS, **options)


MODELS = {
    "lightgbm": fw.Model(LGBMRegressor(n_estimators=5, verbose=-1, max_bin=20), grid={"lambda_l2": [3.0]}),
    "lightgbm classes": LGBMClassifier(n_estimators=5, verbose=-1, class_weight={"very high": 2, "low": 1}),
    "xgboost": XGBRegressor(n_estimators=4, objective="reg:tweedie", tweedie_variance_power=1.2),
    "xgboost classes": XGBClassifier(n_estimators=4, subsample=0.7),
    "xgboost forest": XGBRFRegressor(n_estimators=4),
    "kernels": numeric(
        GaussianProcessRegressor(
            2 * kernels.Matern([1, 9], nu=2.5) ** 2 + kernels.WhiteKernel(), optimizer=None
        )
    ),
    "pairwise": numeric(SVR(kernel=laplacian_kernel)),
    "score": numeric(
        feature_selection.SelectKBest(partial(feature_selection.mutual_info_regression, random_state=0), k=1),
        Ridge(),
    ),
    "selectors": make_pipeline(
        make_column_transformer(
            (FunctionTransformer(np.sqrt), make_column_selector(dtype_include=np.number)),
            (OneHotEncoder(), make_column_selector(dtype_exclude=[np.number, bool])),
            (FunctionTransformer(np.square), slice(0, 1)),
            (FunctionTransformer(np.cos), pd.Index(NUMBERS, dtype=object)),
        ),
        Ridge(),
    ),
    "splitter": numeric(RidgeCV(cv=model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=1))),
    "target": numeric(TransformedTargetRegressor(Ridge(), func=np.log1p, inverse_func=np.expm1)),
}


def stored(model, folder, classes=False):
    table = plots(70).drop(columns="plot")
    if classes:
        table["biomass"] = np.where(table["biomass"] > 6, "very high", "low")
    return fw.Study(fw.Dataset(table, target="biomass"), path=folder).evaluate({"mine": model}, cv=2)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_predicts_as_the_live_one(name, tmp_path):
    live = stored(MODELS[name], tmp_path, "classes" in name).select(learning_curve=False).fit()
    new = plots(20, seed=1)
    for column, values in fw.open_study(tmp_path).fit().columns(new).items():
        np.testing.assert_array_equal(values, live.columns(new)[column])


def test_every_listed_name_is_found_again():
    for module, names in (*allow_list._FUNCTIONS.items(), *allow_list._CLASSES.items()):
        for path in (f"{module}.{name}" for name in names.split()):
            assert allow_list.path_of(allow_list.function_named(path) or allow_list.class_named(path)) == path


@pytest.mark.parametrize("name", allow_list._CLASSES["sklearn.model_selection"].split())
def test_splitters_survive(name):
    splitter = getattr(model_selection, name)(*[2] * name.startswith("LeaveP"))
    assert repr(from_recipe(json.loads(json.dumps(to_recipe(splitter))))) == repr(splitter)


@pytest.mark.parametrize("function", [np.load, np.loadtxt, np.vectorize(abs), partial(np.save, arr=1)])
def test_numpys_other_functions_are_not_held(function):
    with pytest.raises(fw.InputError, match="never runs stored code"):
        from_recipe(to_recipe(FunctionTransformer(function)))
    with pytest.raises(fw.InputError, match="never runs stored code"):
        from_recipe({"function": "numpy.load"})


def test_settings_that_name_files_or_devices_are_not_restored():
    given = LGBMRegressor(num_leaves=5, output_model="model.txt", num_machines=1, metric="l1 l2")
    assert from_recipe(to_recipe(given)).get_params() == LGBMRegressor(num_leaves=5).get_params()
    assert from_recipe(to_recipe(XGBRegressor(device="cuda"))).device is None


def test_nor_are_they_restored_from_a_grid(tmp_path):
    grid = {"output_model": [str(tmp_path / "model.txt")], "memory": [str(tmp_path / "cache")]}
    with pytest.warns(UserWarning, match="can't be stored whole.*'output_model'"):
        evaluation = stored(numeric(LGBMRegressor(n_estimators=3, verbose=-1), grid=grid), tmp_path / "study")
    evaluation.select()
    pipeline = fw.open_study(tmp_path / "study").fit().fitted.estimator
    assert pipeline.memory is None and "output_model" not in pipeline[-1].get_params()


def test_code_is_named_before_any_fitting(tmp_path):
    calls = []

    def own(X):
        calls.append(X)
        return X

    model = numeric(FunctionTransformer(), Ridge(), grid={"functiontransformer__func": [np.log1p, own]})
    with pytest.raises(UserWarning, match=r"'mine' can't be stored.*own"):
        stored(model, tmp_path)
    assert not calls
    assert stored(model, None).names and calls  # without a folder, nothing is to be stored


def test_the_command_says_so_too(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plots(50).to_csv("plots.csv", index=False)
    model = "lightgbm:trees=3,extra_trees=false,output_model=model.txt"
    assert run(["select", "plots.csv", "--target", "biomass", "--cv", "2", "--model", model, "--json"]) == 0
    printed = capsys.readouterr()
    assert "can't be stored whole" in printed.err and "can't be stored whole" in printed.out


@pytest.mark.slow
def test_the_how_to_page_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/how-to-share-a-model.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    plots(200).to_csv("plots.csv", index=False)
    new = plots(30, seed=1)
    new.drop(columns="biomass").to_csv("new-plots.csv", index=False)
    namespace = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, flags=re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(block, namespace)
        else:
            assert run(shlex.split(block)[1:]) == 0
    assert namespace["selection"].model == "lightgbm"
    errors = pd.read_csv("predictions.csv")["predicted"] - new["biomass"]
    assert errors.std() < new["biomass"].std() / 2
