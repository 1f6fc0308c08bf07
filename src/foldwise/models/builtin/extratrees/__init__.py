"""`extratrees`: extremely randomised trees, which give small tables a smooth fit with deep interactions."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Paper, Words
from foldwise.models.builtin.parts import trees
from foldwise.models.builtin.parts.suitability import roles_to_try
from foldwise.models.model import Model


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.extratrees.estimator import ExtraTreesClassifier, ExtraTreesRegressor

    return ExtraTreesClassifier() if data.classes else ExtraTreesRegressor()


def _as_default(data: Data) -> dict[str, Model]:
    if not trees.suits_extra_trees(data):
        return {}
    # Every split tries every column, so idle terms cost less than a second run without them would.
    grid = {key: values[-1:] for key, values in roles_to_try(data, quick=False).items()}
    return {"extratrees": Model("extratrees", grid=grid)}


BUILT_IN = BuiltIn(
    words=Words(
        "extremely randomised trees",
        Paper(
            "Geurts et al. 2006",
            "Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. Machine Learning 63, "
            "3–42.",
        ),
        settings=trees.SETTING_WORDS,
    ),
    estimator=_estimator,
    pipeline=lambda estimator, inputs: trees.tree_pipeline(estimator, inputs, native=False),
    is_trees=True,
    floored=True,
    aliases={"trees": "n_estimators", "leaf": "min_samples_leaf"},
    as_default=_as_default,
)
