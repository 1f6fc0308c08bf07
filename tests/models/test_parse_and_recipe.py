import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from foldwise import InputError, Model
from foldwise.models import named_models
from foldwise.models.parse import parse
from foldwise.models.recipes.recipe import from_recipe, to_recipe


def test_lists_ranges_and_options():
    model = parse("KNN: k=1..3,7, weights=distance,scale=false,features=a,b c")
    assert model.grids == [{"k": [1, 2, 3, 7], "weights": ["distance"]}]
    assert (model.estimator, model.scale, model.features) == ("knn", False, ("a", "b c"))
    alphas = parse("ridge:alpha=0.01..100").grids[0]["alpha"]
    np.testing.assert_allclose(alphas, np.geomspace(0.01, 100, 20), rtol=5e-3)


@pytest.mark.parametrize(
    "text", ["knn:k=", "knn:k=5..1", "knn:k=a..b", "ridge:alpha=0.0..1", "knn:scale=off"]
)
def test_unreadable_models_are_refused(text):
    with pytest.raises(InputError):
        parse(text)


def test_a_model_named_twice_keeps_both():
    assert list(named_models(["knn:k=1", "knn:k=2", "ridge:alpha=1", Ridge(), Model(Ridge())])) == [
        "knn:k=1", "knn:k=2", "ridge", "Ridge 4", "Ridge 5",
    ]  # fmt: skip


plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text()


@given(
    st.recursive(
        plain, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(), inner)
    )
)
def test_settings_survive_strict_json(value):
    assert repr(from_recipe(json.loads(json.dumps(to_recipe(value), allow_nan=False)))) == repr(value)


def test_a_nested_estimator_survives_with_only_its_stated_settings():
    prepare = make_column_transformer((OneHotEncoder(dtype=np.float32), ["a"]), remainder=SimpleImputer())
    voters = VotingRegressor([("r", Ridge(np.float64(2))), ("t", DecisionTreeRegressor(max_depth=2))])
    recipe = to_recipe(make_pipeline(prepare, voters))
    voters.estimators[0][1].alpha = 2.0
    assert repr(from_recipe(recipe)) == repr(make_pipeline(prepare, voters))
    assert to_recipe(Ridge(2)) == {"estimator": "sklearn.linear_model.Ridge", "settings": {"alpha": 2}}


def test_a_stored_pipeline_never_reads_a_cache():
    assert from_recipe(to_recipe(make_pipeline(Ridge(), memory="somewhere"))).memory is None


def test_subclasses_and_functions_are_never_rebuilt():
    class Ridge(globals()["Ridge"]):
        pass

    recipes = [
        to_recipe(each)
        for each in (Ridge(), FunctionTransformer(lambda X: X + 1), FunctionTransformer(lambda X: X + 2))
    ]
    for recipe in recipes:
        with pytest.raises(InputError, match="never runs stored code"):
            from_recipe(recipe)
