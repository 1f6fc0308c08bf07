"""What presences with background ask of the built-in models: that both classes weigh alike.

A model's output is then the presences' density over that of presences and background together. It doesn't
change with the amount of background, and is the same scale for every such model, so they can be averaged.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from foldwise.core.data import Data
from foldwise.models.builtin.definition import Balancing, Values


def count_presences(data: Data) -> int:
    """How many rows are presences, or 0 if the classes need not weigh alike."""
    return int(np.sum(data.y == data.positive)) if data.kind.balances_classes else 0


def presence_weight(data: Data) -> float:
    """The weight of a presence when the classes weigh alike and the mean weight is 1."""
    return len(data) / (2 * max(1, count_presences(data)))


def penalty_for_presences(data: Data) -> Values:
    """The grid of a logistic regression: a penalty of 1, as if each presence weighed 1."""
    return {"C": [float(f"{1 / presence_weight(data):.1g}")]}


def keeps_class_weight(params: Mapping[str, Any]) -> bool:
    """Whether a candidate's grid values leave its classes weighing alike."""
    return bool(params.get("balance", True) and params.get("class_weight", "balanced") == "balanced")


def by_class_weight(leaf_penalty: str | None = None) -> Balancing:
    """Balancing by `class_weight`, with which each fit finds its own weights.

    The setting named `leaf_penalty` shrinks a leaf as if it held a few more presences and background.
    """

    def settings(data: Data) -> dict[str, Any]:
        if leaf_penalty is None:
            return {"class_weight": "balanced"}
        return {"class_weight": "balanced", leaf_penalty: presence_weight(data)}

    return Balancing(holds_for=keeps_class_weight, settings=settings)
