"""Which of two candidates is the simpler, for breaking ties and for the one-standard-error rule."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

from foldwise.models.estimators import FAMILIES

# +1 where a larger value makes a more flexible model; the earlier setting counts first.
_DIRECTIONS = {
    "degree": 1,
    "n_knots": 1,
    "n_components": 1,
    "k": 1,
    "n_neighbors": -1,
    "alpha": -1,
    "C": 1,
    "ccp_alpha": -1,
    "max_depth": 1,
    "max_leaf_nodes": 1,
    "min_samples_leaf": -1,
    "min_samples_split": -1,
    "n_estimators": 1,
    "max_iter": 1,
    "learning_rate": 1,
    "l2_regularization": -1,
    "gamma": 1,
}
_UNLIMITED_IF_NONE = ("n_components", "max_depth", "max_leaf_nodes")


def complexity(family: str, n_features: int, settings: Mapping[str, Any]) -> tuple[float, ...]:
    """A key that sorts simpler candidates first. `settings` holds every step's, by their bare names."""
    key: list[float] = [FAMILIES.index(family), n_features]
    for name, direction in _DIRECTIONS.items():
        value = settings.get(name, 0)
        if value is None and name in _UNLIMITED_IF_NONE:
            value = inf
        key.append(direction * float(value) if isinstance(value, Real) else 0)
    return tuple(key)
