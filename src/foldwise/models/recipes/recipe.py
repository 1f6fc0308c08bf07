"""Estimators as JSON, so that a study can refit its model under later releases of their libraries.

A recipe names plain settings and what `allow_list` has, and nothing else: reading one runs none of its
author's code.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from inspect import Parameter, signature
from math import isfinite
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.models import estimators
from foldwise.models.estimators import private_names
from foldwise.models.recipes import allow_list

_INDEX = ("pandas", "Index")  # as in frame.columns[:3]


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
    if isinstance(value, slice):
        return {"slice": to_recipe([value.start, value.stop, value.step])}
    if isinstance(value, np.ndarray) or (estimators.library_of(value), type(value).__name__) == _INDEX:
        return {"array": to_recipe(value.tolist())}
    if isinstance(value, dict):
        return {"pairs": [[to_recipe(key), to_recipe(item)] for key, item in value.items()]}
    if isinstance(value, type) and value in allow_list.TYPES.values():
        return {"type": value.__name__}
    if type(value) is partial and not value.args:
        return {"partial": to_recipe(value.func), "keywords": to_recipe(value.keywords)}
    if not isinstance(value, type):
        if kind := allow_list.path_of(type(value)):
            return _estimator_recipe(value, kind)
        if path := allow_list.path_of(value):
            return {"function": path}
    return {"foreign": getattr(value, "__qualname__", None) or _class_name(value)}


def from_recipe(recipe: Any) -> Any:
    match recipe:
        case list():
            return [from_recipe(item) for item in recipe]
        case {"number": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(from_recipe(items))
        case {"slice": [_, _, _] as ends}:
            return slice(*from_recipe(ends))
        case {"array": items}:
            return np.array(from_recipe(items))
        case {"pairs": pairs}:
            return {from_recipe(key): from_recipe(item) for key, item in pairs}
        case {"type": str(name)} if name in allow_list.TYPES:
            return allow_list.TYPES[name]
        case {"function": str(path)} if function := allow_list.function_named(path):
            return function
        case {"partial": function, "keywords": keywords}:
            return partial(from_recipe(function), **from_recipe(keywords))
        case {"estimator": str(path), "settings": dict(settings)} if kind := allow_list.class_named(path):
            estimator = _build(kind, {name: from_recipe(item) for name, item in settings.items()})
            if "output" in recipe:
                private_names.restore_output_setting(estimator, str(recipe["output"]))
            return estimator
        case dict():
            unknown = recipe.get("foreign") or recipe.get("estimator") or recipe.get("function")
            raise InputError(
                f"The stored model uses {unknown!r}, which is not something that a study can hold, and a "
                "study never runs stored code; use the Python script that defines it, with "
                "study.test(selection) or selection.fit()."
            )
    return recipe


def foreign_names(recipe: Any) -> Iterator[str]:
    """The names of all in a recipe that `from_recipe` would refuse."""
    if isinstance(recipe, dict) and isinstance(recipe.get("foreign"), str):
        yield recipe["foreign"]
    elif isinstance(recipe, dict | list):
        for item in recipe.values() if isinstance(recipe, dict) else recipe:
            yield from foreign_names(item)


def restored_settings(estimator: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a grid's settings that a study gives back to the estimator, which has them set."""
    inner = {f"{key}__": value for key, value in estimators.settings_of(estimator).items()}
    owners = {"": estimator} | {path: value for path, value in inner.items() if hasattr(value, "set_params")}
    paths = {key: max(filter(key.startswith, owners), key=len) for key in settings}
    return {
        key: value
        for key, value in settings.items()
        if allow_list.restores(owners[paths[key]], key.removeprefix(paths[key]), value)
    }


def stated_settings(estimator: Any) -> dict[str, Any]:
    """The settings that differ from an estimator's defaults.

    A recipe holds no others, since a later release may drop a parameter that the user never touched.
    """
    kind = type(estimator)
    defaults = {name: parameter.default for name, parameter in signature(kind).parameters.items()}
    if hasattr(estimator, "get_params"):
        given = estimator.get_params(deep=False)
    else:  # a splitter or a column selector; a repeated splitter keeps its number of folds apart
        held = vars(estimator) | getattr(estimator, "cvargs", {})
        given = {name: held[name] for name in defaults}
    if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in signature(kind).parameters.values()):
        defaults = kind().get_params()
    return {
        name: value
        for name, value in given.items()
        if name not in defaults or not _is_default(value, defaults[name])
    }


def _build(kind: type[Any], settings: dict[str, Any]) -> Any:
    try:
        return kind(
            **{name: value for name, value in settings.items() if allow_list.restores(kind, name, value)}
        )
    except TypeError as error:
        raise InputError(
            f"The installed {kind.__name__} no longer takes the stored settings ({error}); "
            "run the selection again."
        ) from error


def _estimator_recipe(estimator: Any, path: str) -> dict[str, Any]:
    if hasattr(estimator, "fit") and estimators.holds_more_than_settings(estimator):
        return {"foreign": f"{type(estimator).__name__} with metadata requests or callbacks"}
    settings = {name: to_recipe(value) for name, value in stated_settings(estimator).items()}
    output = private_names.output_setting(estimator)
    return {"estimator": path, "settings": settings, **({"output": output} if output else {})}


def _is_default(value: Any, default: Any) -> bool:
    stated = repr(to_recipe(value))
    return value is default or (stated == repr(to_recipe(default)) and "'foreign'" not in stated)


def _class_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"
