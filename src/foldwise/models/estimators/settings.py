"""Reading, copying and changing an estimator's settings."""

from collections.abc import Mapping
from copy import deepcopy
from numbers import Real
from typing import Any

from foldwise.models.estimators.private_names import output_attributes
from foldwise.models.estimators.recognising import comes_from, is_booster
from foldwise.models.estimators.structure import final_step, parts

_GAM_TERM_SETTINGS = ("lam", "n_splines", "spline_order", "constraints", "penalties", "basis")


def settings_of(estimator: Any, *, deep: bool = True) -> dict[str, Any]:
    """An estimator's `get_params`, or nothing if it lacks that method."""
    return dict(estimator.get_params(deep=deep)) if hasattr(estimator, "get_params") else {}


def holds_more_than_settings(estimator: Any) -> bool:
    """Whether a copy would keep anything besides its parameters and `set_output`."""
    from sklearn.base import clone

    fresh = type(estimator)(**settings_of(estimator, deep=False))
    return bool(vars(clone(estimator)).keys() - vars(fresh).keys() - output_attributes().keys())


def unfitted_copy(value: Any) -> Any:
    """An unfitted copy of an estimator or any setting.

    `clone` alone would empty the terms of pyGAM's models.
    """
    from sklearn.base import clone

    if isinstance(value, list | tuple) and type(value) in (list, tuple):
        return type(value)(map(unfitted_copy, value))
    if comes_from(value, "pygam"):
        return deepcopy(value)
    copied = clone(value, safe=False)
    if any(comes_from(part, "pygam") for part in parts(value)):
        vars(copied).update(
            {key: unfitted_copy(setting) for key, setting in settings_of(value, deep=False).items()}
        )
    return copied


def cannot_be_reset(estimator: Any) -> bool:
    """Whether an estimator holds a fitted GAM, whose copies keep what it learned from every row."""
    return any(comes_from(part, "pygam") and hasattr(part, "coef_") for part in parts(estimator))


def takes_unlisted(step: Any, name: str) -> bool:
    """Whether a step takes this setting although `get_params` doesn't list it."""
    return is_booster(step) or (comes_from(step, "pygam") and name in _GAM_TERM_SETTINGS)


def apply_settings(estimator: Any, settings: Mapping[str, Any]) -> None:
    estimator.set_params(**settings)
    path, last = final_step(estimator)
    if comes_from(last, "pygam"):  # it ignores settings for terms that it has yet to make
        last.set_params(
            force=True,
            **{name: settings[path + name] for name in _GAM_TERM_SETTINGS if path + name in settings},
        )


def limit_threads(estimator: Any, share: int) -> None:
    """Keep an estimator that is fitted inside a worker to `share` threads, and no workers of its own."""
    for part in parts(estimator):
        if settings_of(part, deep=False).get("n_jobs"):
            part.set_params(n_jobs=1)
        elif is_booster(part):  # to them None means every core
            part.set_params(n_jobs=share)


def usual_setting(final: Any, name: str, value: Any) -> tuple[str, Any]:
    """A setting in scikit-learn's words, where None is "no limit"."""
    if is_booster(final):
        name = {
            "gamma": "min_split_gain",
            "num_leaves": "max_leaf_nodes",
            "max_leaves": "max_leaf_nodes",
        }.get(name, name)
        if value is None:
            return name, "the library's default"
        if name in ("max_depth", "max_leaf_nodes") and isinstance(value, Real) and float(value) <= 0:
            return name, None
    return name, None if name == "k" and isinstance(value, str) and value == "all" else value
