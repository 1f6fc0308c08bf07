"""What presence-background rows ask of the built-in models: that both classes weigh alike.

A model's output is then the presences' density over that of presences and background together. It doesn't
change with the amount of background, and is the same scale for every such model, so they can be averaged.
"""

from typing import Any

import numpy as np

from foldwise.core.data import Data

_BY_CLASS_WEIGHT = ("gam", "logistic", "lightgbm", "boosting")
BALANCED = ("maxent", "forest", *_BY_CLASS_WEIGHT)


def presence_weight(data: Data) -> float:
    """When the classes weigh alike and the mean weight is 1."""
    if not data.kind.balances_classes:
        return 1.0
    return len(data) / (2 * max(1, int(np.sum(data.y == data.positive))))


def balance(name: str, estimator: Any, data: Data) -> None:
    """Each fit finds its own weights. A leaf is shrunk as if it held a few more presences and background."""
    if name in _BY_CLASS_WEIGHT:
        estimator.set_params(class_weight="balanced")
    if penalty := {"lightgbm": "reg_lambda", "boosting": "l2_regularization"}.get(name):
        estimator.set_params(**{penalty: presence_weight(data)})


def is_balanced(candidate: Any) -> bool:
    """Whether it predicts on that scale."""
    name, params = candidate.source.estimator, candidate.params
    if name == "maxent":
        return bool(params.get("output") == "balanced")
    weighs_alike = params.get("balance", True) and params.get("class_weight", "balanced") == "balanced"
    return bool(name in BALANCED and weighs_alike)
