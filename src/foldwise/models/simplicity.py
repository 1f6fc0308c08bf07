"""Which of two candidates is the simpler, for breaking ties and for the one-standard-error rule."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

FAMILIES = ("baseline", "linear", "neighbours", "other", "ensemble")  # the simplest first
_BY_MODULE = {
    "dummy": "baseline",
    "linear_model": "linear",
    "discriminant_analysis": "linear",
    "naive_bayes": "linear",
    "neighbors": "neighbours",
    "ensemble": "ensemble",
}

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


def family_of(final_step: Any) -> str:
    package, _, module = type(final_step).__module__.partition(".")
    return _BY_MODULE.get(module.partition(".")[0], "other") if package == "sklearn" else "other"


def complexity(final_step: Any, n_features: int, settings: Mapping[str, Any]) -> tuple[float, ...]:
    """A key that sorts simpler candidates first. `settings` holds every step's, by their bare names."""
    key: list[float] = [FAMILIES.index(family_of(final_step)), n_features]
    for name, direction in _DIRECTIONS.items():
        value = settings.get(name, 0)
        if value is None and name in _UNLIMITED_IF_NONE:
            value = inf
        key.append(direction * float(value) if isinstance(value, Real) else 0)
    return tuple(key)
