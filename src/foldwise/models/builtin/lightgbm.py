"""`lightgbm`: LightGBM's boosted trees."""

from functools import cache
from importlib import import_module
from math import sqrt
from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.models.builtin.definition import BuiltIn, Inputs, Paper, Size, Values, Words
from foldwise.models.builtin.parts import trees
from foldwise.models.builtin.parts.balancing import by_class_weight, count_presences
from foldwise.models.builtin.parts.suitability import roles_to_try
from foldwise.models.model import Model


@cache
def why_no_lightgbm() -> str | None:
    """Why LightGBM can't be imported, or None if it can. Its wheel needs the system's OpenMP library."""
    try:
        import_module("lightgbm")
    except OSError:
        return "its library can't load. Install OpenMP: `brew install libomp`, or `apt install libgomp1`."
    except ImportError:
        return "it is not installed. Run `pip install lightgbm`."
    return None


def _estimator(data: Data) -> Any:
    if reason := why_no_lightgbm():
        raise InputError(
            f"The model 'lightgbm' can't be used, so name 'boosting' instead, or mend it: {reason}"
        )
    from lightgbm import LGBMClassifier, LGBMRegressor

    booster = LGBMClassifier if data.classes else LGBMRegressor
    # At one thread its sums have one order, and splits can run side by side instead.
    return booster(
        num_leaves=10,
        learning_rate=0.15,
        colsample_bytree=0.7,
        subsample=0.7,
        subsample_freq=1,
        min_child_samples=5,
        reg_lambda=0.3,
        min_data_in_bin=6,
        max_cat_to_onehot=8,
        min_data_per_group=10,
        cat_smooth=5,
        force_col_wise=True,
        n_jobs=1,
        verbose=-1,
    )


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    if inputs.categories and trees.takes_whole_columns(inputs):
        estimator.set_params(categorical_column=inputs.categories)
    return trees.tree_pipeline(estimator, inputs, native=True)


def _grid(stated: Values, size: Size) -> Values:
    """Small tables gain from shallow trees and random splits, and large ones from deep trees."""
    if presences := count_presences(size.data):
        return trees.boosting_for_presences(presences)
    grid: Values
    if size.data.past_terms:  # forecasts of one row repeat each other, so leaves must be large
        leaf = min(40, max(2, size.rows // 10))
        grid = {"extra_trees": [True], "leaf": [leaf], "max_bin": [31], "trees": [25, 50]}
    elif size.rows <= 2_000:
        grid = {"extra_trees": [False, True], "trees": [12, 25, 50, 100, 160]}
    else:
        leaves = 31 if size.rows <= 10_000 else 63 if size.rows <= 100_000 else 127
        rate = 0.2 if size.counts else 0.12  # LightGBM halves the steps of a Poisson loss
        grid = {"leaves": [leaves], "rate": [rate], "subsample": [1], "trees": [12, 25, 50, 100, 150, 250]}
    classes = len(size.data.classes)
    if classes > 4:  # each round grows a tree for every class
        most_rounds = 100 if classes <= 20 else 25
        grid["trees"] = [rounds for rounds in grid["trees"] if rounds <= most_rounds]
    if size.columns > 100:
        grid["colsample_bytree"] = [float(f"{4 / sqrt(size.columns):.1g}")]
    if size.columns > 1_000:  # binning them again costs more than a second kind of tree gains
        grid.pop("extra_trees", None)
    return {"loss": ["poisson"], **grid} if size.counts else grid


def _as_default(data: Data) -> dict[str, Model]:
    if not trees.suits_boosting(data) or why_no_lightgbm():
        return {}
    grid = roles_to_try(data, quick=False)
    if trees.suits_extra_trees(data):  # its own random splits add nothing to theirs
        grid["extra_trees"] = [False]
    return {"lightgbm": Model("lightgbm", grid=grid)}


BUILT_IN = BuiltIn(
    words=Words(
        "LightGBM's gradient-boosted trees",
        Paper(
            "Ke et al. 2017",
            "Ke, G., Meng, Q., Finley, T., Wang, T., Chen, W., Ma, W., Ye, Q. and Liu, T.-Y. (2017). "
            "LightGBM: a highly efficient gradient boosting decision tree. Advances in Neural Information "
            "Processing Systems 30.",
        ),
        settings=trees.SETTING_WORDS,
        flags=trees.FLAG_WORDS,
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    is_trees=True,
    floored=True,
    balancing=by_class_weight(leaf_penalty="reg_lambda"),
    aliases={
        "trees": "n_estimators",
        "leaves": "num_leaves",
        "leaf": "min_child_samples",
        "rate": "learning_rate",
        "loss": "objective",
    },
    grid=_grid,
    beyond={"trees": trees.more_trees},
    worthwhile=0.03,
    as_default=_as_default,
)
