"""Estimators as JSON, so that a study can refit its model under any scikit-learn version.

A recipe names scikit-learn's own estimator classes and plain settings, and nothing else: reading one runs
none of its author's code.
"""

from importlib import import_module
from math import isfinite
from typing import Any

import numpy as np

from foldwise.errors import InputError
from foldwise.models import estimators

_MODULES = (
    "calibration", "cluster", "compose", "cross_decomposition", "decomposition", "discriminant_analysis",
    "dummy", "ensemble", "feature_selection", "gaussian_process", "impute", "isotonic",
    "kernel_approximation", "kernel_ridge", "linear_model", "multiclass", "naive_bayes", "neighbors",
    "neural_network", "pipeline", "preprocessing", "svm", "tree",
)  # fmt: skip
_NUMBER_TYPES = {"float64": np.float64, "float32": np.float32, "int64": np.int64, "int32": np.int32}


def to_recipe(value: Any) -> Any:
    """Describe an estimator or a setting. What a recipe can't hold is recorded as `{"foreign": its name}`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not isfinite(value):
        return {"number": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | range):
        return [to_recipe(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": to_recipe(list(value))}
    if isinstance(value, np.ndarray):
        return {"array": to_recipe(value.tolist())}
    if isinstance(value, dict):
        return {"pairs": [[to_recipe(key), to_recipe(item)] for key, item in value.items()]}
    if isinstance(value, type) and value in _NUMBER_TYPES.values():
        return {"type": value.__name__}
    if hasattr(value, "get_params") and not isinstance(value, type):
        return _estimator_recipe(value)
    return {"foreign": getattr(value, "__qualname__", None) or _class_name(value)}


def from_recipe(recipe: Any) -> Any:
    match recipe:
        case list():
            return [from_recipe(item) for item in recipe]
        case {"number": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(from_recipe(items))
        case {"array": items}:
            return np.array(from_recipe(items))
        case {"pairs": pairs}:
            return {from_recipe(key): from_recipe(item) for key, item in pairs}
        case {"type": name} if name in _NUMBER_TYPES:
            return _NUMBER_TYPES[name]
        case {"estimator": str(path), "settings": dict(settings)} if kind := _allowed(path):
            estimator = _build(kind, {name: from_recipe(item) for name, item in settings.items()})
            if "output" in recipe:
                estimators.restore_output_setting(estimator, str(recipe["output"]))
            return estimator
        case dict():
            name = recipe.get("foreign") or recipe.get("estimator")
            raise InputError(
                f"The stored model uses {name!r}, which is not one of scikit-learn's estimators, and a study "
                "never runs stored code; use the Python script that defines it, with study.test(selection) "
                "or selection.fit()."
            )
    return recipe


def _build(kind: type[Any], settings: dict[str, Any]) -> Any:
    if settings.get("memory") is not None:
        settings["memory"] = None  # a pipeline's cache folder is read with pickle
    try:
        return kind(**settings)
    except TypeError as error:
        raise InputError(
            f"The installed scikit-learn no longer takes the stored settings ({error}); "
            "run the selection again."
        ) from error


def _estimator_recipe(estimator: Any) -> dict[str, Any]:
    from inspect import signature

    kind = type(estimator)
    path = f"{estimators.module_of(kind)}.{kind.__name__}"
    if _allowed(path) is not kind:
        return {"foreign": _class_name(estimator)}
    if estimators.holds_more_than_settings(estimator):
        return {"foreign": f"{kind.__name__} with metadata requests or callbacks"}
    defaults = {name: each.default for name, each in signature(kind).parameters.items()}
    # Only what the user set: a later scikit-learn may have dropped a parameter that they never touched.
    settings = {
        name: to_recipe(value)
        for name, value in estimator.get_params(deep=False).items()
        if not _is_default(value, defaults[name])
    }
    output = estimators.output_setting(estimator)
    return {"estimator": path, "settings": settings, **({"output": output} if output else {})}


def _is_default(value: Any, default: Any) -> bool:
    stated = repr(to_recipe(value))
    return value is default or (stated == repr(to_recipe(default)) and "'foreign'" not in stated)


def _allowed(path: str) -> type[Any] | None:
    from sklearn.base import BaseEstimator

    match path.split("."):
        case ["sklearn", module, name] if module in _MODULES:
            kind = getattr(import_module(f"sklearn.{module}"), name, None)
            if isinstance(kind, type) and issubclass(kind, BaseEstimator):
                return kind
    return None


def _class_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"
