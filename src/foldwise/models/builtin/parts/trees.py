"""What the forests and the boosted trees share."""

from dataclasses import replace
from typing import Any

from foldwise.core.data import Data
from foldwise.models.builtin.definition import Inputs, Size, Values
from foldwise.models.builtin.parts.preprocessing import standard_pipeline
from foldwise.models.builtin.parts.suitability import is_small

SETTING_WORDS = {
    "trees": "{} trees",
    "leaves": "{} leaves per tree",
    "leaf": "a least leaf size of {}",
    "rate": "a learning rate of {}",
}
FLAG_WORDS = {"extra_trees": "randomised splits"}

_MANY_CLASSES = 10


def suits_boosting(data: Data) -> bool:
    """Whether the default trees are boosted. Boosting grows a tree for each class, a forest one for all."""
    return not (is_small(data) and len(data.classes) > _MANY_CLASSES)


def suits_extra_trees(data: Data) -> bool:
    """Whether extra trees join the defaults. On larger tables they cost much and add little."""
    return is_small(data) and suits_boosting(data) and not data.kind.balances_classes


def takes_whole_columns(inputs: Inputs) -> bool:
    """Whether trees are given one column for each predictor, rather than indicators and powers."""
    return not (inputs.format_1 or inputs.powers)


def tree_pipeline(estimator: Any, inputs: Inputs, *, native: bool, most_levels: int | None = None) -> Any:
    """Trees behind their preprocessing. `native` and `most_levels` are settings of `TreeColumns`."""
    if not takes_whole_columns(inputs):
        return standard_pipeline(estimator, replace(inputs, scale=inputs.scale and not inputs.format_1))

    from sklearn.pipeline import Pipeline

    from foldwise.models.builtin.parts.tree_columns import TreeColumns

    columns = TreeColumns(inputs.categories, native=native, most_levels=most_levels)
    return Pipeline([("prepare", columns), ("model", estimator)])


def boosting_for_presences(count: int) -> Values:
    """A grid of single splits for under 50 presences, and five for more, as in Valavi and others (2022)."""
    rate = 0.03 if count < 50 else 0.05 if count < 500 else 0.1
    return {"leaves": [2 if count < 50 else 6], "rate": [rate], "trees": [100]}


def more_trees(last: int, largest: bool, size: Size) -> list[int]:
    """Twice and three times a grid's most trees, unless that is already over 300."""
    return [last * 2, last * 3] if largest and last <= 300 else []
