"""Which of two candidates is the simpler, for breaking ties and for the one-standard-error rule."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

from foldwise.models.estimators import FAMILIES, OwnEstimator, usual_setting

# Settings, by the names that libraries usually give them.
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
    "percentile": 1,
    "n_features_to_select": 1,
    "n_splines": 1,
    "lam": -1,
    "beta_multiplier": -1,
    "multiplier": -1,
    "nugget": -1,
    "range": -1,
    "min_child_samples": -1,
    "min_child_weight": -1,
    "min_impurity_decrease": -1,
    "min_split_gain": -1,
    "reg_alpha": -1,
    "reg_lambda": -1,
    "max_bin": 1,
    "max_bins": 1,
}
_UNLIMITED_IF_NONE = ("k", "n_components", "max_depth", "max_leaf_nodes")


def flexibilities(final: Any, settings: Mapping[str, Any]) -> dict[str, float | None]:
    """Each setting as a number that is lower for a simpler model, or None where that isn't known."""
    directions = _directions(final)
    flexibility: dict[str, float | None] = {}
    for key, given in settings.items():
        name, value = usual_setting(final, key.rpartition("__")[2], given)
        if value is None and name in _UNLIMITED_IF_NONE:
            value = inf
        known = name in directions and isinstance(value, Real)
        flexibility[name] = directions[name] * float(value) if known else None
    return flexibility


def complexity(
    final: Any, family: str, n_features: int, flexibility: Mapping[str, float | None]
) -> tuple[float, ...]:
    """A key that sorts simpler candidates first. `final` is the candidate's last step."""
    return (FAMILIES.index(family), n_features, *[flexibility.get(name) or 0 for name in _directions(final)])


def _directions(final: Any) -> Mapping[str, int]:
    if isinstance(final, OwnEstimator) and final.setting_directions:
        return {**_DIRECTIONS, **final.setting_directions}
    return _DIRECTIONS
