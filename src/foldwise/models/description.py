"""What a model is, for a result's readers."""

from typing import Any

from foldwise.models import estimators
from foldwise.models.model import Model
from foldwise.models.recipes import allow_list
from foldwise.models.recipes.recipe import stated_settings
from foldwise.results.result import ModelDict

_UNSTATED = ("n_jobs", "verbose", "verbosity", "memory")  # they don't change the fit


def describe(model: Model, features: list[str] | None = None) -> ModelDict:
    """A built-in model's name; or your estimator's steps, with the plain settings that you gave them."""
    estimator = model.estimator
    if not model.built_in:
        varied = {key.rpartition("__")[2] for grid in model.grids for key in grid}
        estimator = " then ".join(_step(step, varied) for _, step in estimators.steps(estimator))
    entry = ModelDict(estimator=estimator, transform=model.transform, offset=model.offset, features=features)
    if model.formula is not None:
        entry["formula"] = model.formula
    if model.select is not None:
        entry["select"] = model.select
    return entry


def _step(step: Any, varied: set[str]) -> str:
    stated = stated_settings(step) if allow_list.path_of(type(step)) else {}
    settings = [
        f"{name}={shown}"
        for name, value in stated.items()
        if name not in {*_UNSTATED, *varied} and (shown := _value(value))
    ]
    return type(step).__name__ + (f"({', '.join(settings)})" if settings else "")


def _value(value: Any) -> str | None:
    if value is None or isinstance(value, int | float | str):
        return str(value)
    if hasattr(value, "get_params") and not isinstance(value, type):
        return " then ".join(_step(step, set()) for _, step in estimators.steps(value))
    if isinstance(value, list) and all(isinstance(step, tuple) and len(step) > 1 for step in value):
        return " and ".join(filter(None, (_value(step[1]) for step in value)))  # named steps
    return getattr(value, "__name__", None)
