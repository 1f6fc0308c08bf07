"""`boosting`: scikit-learn's histogram boosting, which stands in for LightGBM where that can't load."""

from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import BuiltIn, Inputs, Paper, Size, Values, Words
from foldwise.models.builtin.lightgbm import why_no_lightgbm
from foldwise.models.builtin.parts import trees
from foldwise.models.builtin.parts.balancing import by_class_weight, count_presences
from foldwise.models.builtin.parts.suitability import roles_to_try
from foldwise.models.model import Model


def _estimator(data: Data) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    booster = HistGradientBoostingClassifier if data.classes else HistGradientBoostingRegressor
    # Early stopping would hold out random rows, ignoring groups; the folds choose the size instead.
    return booster(early_stopping=False)


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    most_levels = None
    if inputs.categories and trees.takes_whole_columns(inputs):
        estimator.set_params(categorical_features=list(inputs.categories))
        most_levels = estimator.max_bins
    return trees.tree_pipeline(estimator, inputs, native=True, most_levels=most_levels)


def _grid(stated: Values, size: Size) -> Values:
    if presences := count_presences(size.data):
        return trees.boosting_for_presences(presences)
    return {"trees": [10, 25, 50, 100, 200, 300], "leaf": [min(20, max(2, size.rows // 10))]}


def _as_default(data: Data) -> dict[str, Model]:
    if trees.suits_boosting(data) and why_no_lightgbm():
        return {"boosting": Model("boosting", grid=roles_to_try(data, quick=False))}
    return {}


def _default_note() -> str:
    return f"lightgbm was left out, and the slower boosting stands in for it, because {why_no_lightgbm()}"


BUILT_IN = BuiltIn(
    words=Words(
        "gradient-boosted trees",
        Paper(
            "Friedman 2001",
            "Friedman, J. H. (2001). Greedy function approximation: a gradient boosting machine. Annals of "
            "Statistics 29, 1189–1232.",
        ),
        settings=trees.SETTING_WORDS,
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    is_trees=True,
    balancing=by_class_weight(leaf_penalty="l2_regularization"),
    aliases={
        "trees": "max_iter",
        "leaves": "max_leaf_nodes",
        "leaf": "min_samples_leaf",
        "rate": "learning_rate",
    },
    grid=_grid,
    beyond={"trees": trees.more_trees},
    worthwhile=0.01,
    as_default=_as_default,
    default_note=_default_note,
)
