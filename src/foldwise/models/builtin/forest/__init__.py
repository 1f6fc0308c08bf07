"""`forest`: a random forest, which with `balance` draws equally from every class."""

from functools import cache
from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.models.builtin.definition import Balancing, BuiltIn, Paper, Size, Values, Words
from foldwise.models.builtin.parts import trees
from foldwise.models.builtin.parts.balancing import keeps_class_weight
from foldwise.models.builtin.parts.preprocessing import with_last_step
from foldwise.models.builtin.parts.suitability import roles_to_try
from foldwise.models.model import Model


def _estimator(data: Data) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return RandomForestClassifier() if data.classes else RandomForestRegressor(max_features=1 / 3)


@cache
def _classifier(balance: bool) -> Any:
    """The last step for a `balance`. It is cached and never fitted, so that candidates are batched by it."""
    from sklearn.ensemble import RandomForestClassifier

    from foldwise.models.builtin.forest.estimator import BalancedForest

    return BalancedForest() if balance else RandomForestClassifier()


def _grid_for_each_balance(stated: Values, size: Size) -> list[Values]:
    if size.data.kind.balances_classes:
        stated = {"balance": [True], **stated}
    if "balance" not in stated:
        return [stated]
    return [{**stated, "balance": [balance]} for balance in stated["balance"]]


def _grid(stated: Values, size: Size) -> Values:
    if any(stated.get("balance", ())):
        return {"leaf": [1]}
    return {"leaf": [2, 10] if size.rows >= 50 else [1, 3]}


def _further_leaves(last: int, largest: bool, size: Size) -> list[int]:
    if largest:
        return [last * 3]
    return [1] if last > 1 else []


def _settings(params: dict[str, Any], data: Data) -> dict[str, Any]:
    if "balance" not in params:
        return params
    if not data.classes or not isinstance(params["balance"], bool):
        raise InputError("balance is true or false, and is for a forest of classes; correct or remove it.")
    return with_last_step(params, "balance", _classifier(params["balance"]))


def _as_default(data: Data) -> dict[str, Model]:
    if data.kind.balances_classes:
        return {"forest": Model("forest"), "extra trees": Model("forest", grid={"extra_trees": [True]})}
    if trees.suits_boosting(data):
        return {}
    return {"forest": Model("forest", grid=roles_to_try(data, quick=False))}


BUILT_IN = BuiltIn(
    words=Words(
        "random forest",
        Paper("Breiman 2001", "Breiman, L. (2001). Random forests. Machine Learning 45, 5–32."),
        settings=trees.SETTING_WORDS,
        flags={**trees.FLAG_WORDS, "balance": "balanced classes"},
        article="a",
    ),
    estimator=_estimator,
    pipeline=lambda estimator, inputs: trees.tree_pipeline(estimator, inputs, native=False),
    is_trees=True,
    balancing=Balancing(holds_for=keeps_class_weight),
    aliases={"trees": "n_estimators", "leaf": "min_samples_leaf"},
    split_grid=_grid_for_each_balance,
    grid=_grid,
    settings=_settings,
    beyond={"leaf": _further_leaves},
    as_default=_as_default,
)
