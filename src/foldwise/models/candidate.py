"""Candidates: a Model's grid spelled out for one table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from foldwise.data import Data
from foldwise.errors import InputError, unknown
from foldwise.limits import CANDIDATES
from foldwise.models import builtin
from foldwise.models.model import Model
from foldwise.models.recipe import from_recipe, to_recipe
from foldwise.models.simplicity import FAMILIES, complexity, family_of
from foldwise.models.target import fitted_target


@dataclass(frozen=True, eq=False)
class Candidate:
    """One fully specified way to fit: an estimator, its settings and its predictors."""

    model: str  # the name that its Model was given
    params: Mapping[str, Any]  # under the grid's own keys
    source: Model
    estimator: Any  # unfitted, and shared with the candidates that can run in one batch
    settings: Mapping[str, Any]  # `params` under scikit-learn's keys
    features: tuple[str, ...]
    by_name: bool  # whether the estimator is given a frame with named columns
    complexity: tuple[float, ...]

    @property
    def name(self) -> str:
        stated = ", ".join(f"{key}={_shown(key, value)}" for key, value in self.params.items())
        return f"{self.model} ({stated})" if stated else self.model

    @property
    def family(self) -> str:
        return FAMILIES[int(self.complexity[0])]

    @property
    def plain_params(self) -> dict[str, Any]:
        """`params` as strict JSON values."""
        return {key: _plain(value) for key, value in self.params.items()}

    def within(self, data: Data) -> "Candidate":
        """The same candidate, using those of its predictors that `data` has."""
        kept = tuple(name for name in self.features if name in data.features)
        if kept == self.features:
            return self
        grid = {key: [value] for key, value in self.params.items() if key != "features"}
        model = replace(self.source, grid=grid, features=kept)
        return next(_expand(self.model, model, model.grids, data))

    def to_recipe(self) -> dict[str, Any]:
        source = self.source
        return {
            "model": self.model,
            "estimator": to_recipe(source.estimator),
            "params": {key: to_recipe(value) for key, value in self.params.items()},
            "features": list(self.features),
            "transform": source.transform,
            "offset": source.offset,
            "scale": source.scale,
        }

    @staticmethod
    def from_recipe(recipe: Mapping[str, Any], data: Data) -> "Candidate":
        model = Model(
            from_recipe(recipe["estimator"]),
            grid={key: [from_recipe(value)] for key, value in recipe["params"].items()},
            features=recipe["features"] or None,
            **{option: recipe[option] for option in ("transform", "offset", "scale")},
        )
        return next(_expand(recipe["model"], model, model.grids, data))


def list_candidates(models: Mapping[str, Model], data: Data, smallest_training_set: int) -> list[Candidate]:
    """Every candidate of every model, checked against the table before anything is fitted."""
    grids = {name: _grids(model, data, smallest_training_set) for name, model in models.items()}
    count = sum(prod(map(len, grid.values())) for each in grids.values() for grid in each)
    CANDIDATES.check(count, subject="The comparison")
    candidates = [each for name, model in models.items() for each in _expand(name, model, grids[name], data)]
    for candidate in candidates:
        _check_neighbours(candidate, smallest_training_set)
    return candidates


def final_step(estimator: Any) -> tuple[str, Any]:
    """The estimator at the end of a pipeline, and the prefix of its parameters' keys."""
    prefix = ""
    while hasattr(estimator, "steps"):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _grids(model: Model, data: Data, smallest_training_set: int) -> list[dict[str, list[Any]]]:
    """The stated grids; a built-in model adds its own values for the settings that they leave out."""
    target, _ = fitted_target(model, data)
    if not model.built_in:
        return model.grids
    entry = builtin.built_in(model.estimator, data.task)
    if model.estimator == "poisson" and target.min() < 0:
        raise InputError(
            f"Poisson regression needs counts, but {data.target!r} has negative values; use 'ridge'."
        )
    defaults = entry.grid(builtin.size_of(target, smallest_training_set))
    completed = []
    for grid in model.grids:
        stated = {entry.aliases.get(key, key).rpartition("__")[2] for key in grid}
        missing = {
            key: values for key, values in defaults.items() if entry.aliases.get(key, key) not in stated
        }
        completed.append(grid | missing)
    return completed


def _expand(name: str, model: Model, grids: list[dict[str, list[Any]]], data: Data) -> Iterator[Candidate]:
    aliases = builtin.built_in(model.estimator, data.task).aliases if model.built_in else {}
    if not model.built_in:
        _check_task(name, model.estimator, data)
    named = not model.built_in and _selects_by_name(model.estimator)
    estimators: dict[tuple[str, ...], Any] = {}
    for grid in grids:
        keys = [key for key in grid if key != "features"]
        for features in map(tuple, grid.get("features", [model.predictors(data)])):
            if model.estimator == "baseline" or family_of(model.estimator) == "baseline":
                features = ()
            elif not len(data.positions(features)):
                raise InputError(f"The model {name!r} has no predictors; name some with `features`.")
            categorical = any(feature in data.levels for feature in features)
            shape = features if categorical else ()  # all-numeric sets can share one pipeline, and one batch
            if shape not in estimators:
                estimators[shape] = _estimator(model, data, features)
            estimator = estimators[shape]
            prefix, last = final_step(estimator)
            known = estimator.get_params() if hasattr(estimator, "get_params") else {}
            full_keys = [_full_key(name, key, aliases, prefix, known) for key in keys]
            fixed = {key.rpartition("__")[2]: value for key, value in known.items()}
            for values in product(*(grid[key] for key in keys)):
                params = dict(zip(keys, values, strict=True))
                if "features" in grid:
                    params["features"] = features
                settings = dict(zip(full_keys, values, strict=True))
                bare = fixed | {key.rpartition("__")[2]: value for key, value in settings.items()}
                by_name = named or (categorical and not model.built_in)
                rank = complexity(last, len(features), bare)
                yield Candidate(name, params, model, estimator, settings, features, by_name, rank)


def _estimator(model: Model, data: Data, features: tuple[str, ...]) -> Any:
    if model.built_in:
        powers = any("degree" in grid for grid in model.grids)
        return builtin.pipeline(model.estimator, data, features, scale=model.scale, powers=powers)
    return model.estimator


def _full_key(name: str, key: str, aliases: Mapping[str, str], prefix: str, known: Mapping[str, Any]) -> str:
    for full in (prefix + aliases.get(key, key), key):
        if full in known:
            return full
    earlier = [each for each in known if each.endswith(f"__{key}")]
    if len(earlier) == 1:
        return earlier[0]
    options = [*aliases, *(each.removeprefix(prefix) for each in known if each.startswith(prefix))]
    raise unknown(f"setting of {name!r} called", key, earlier or (known if "__" in key else options))


def _selects_by_name(estimator: Any) -> bool:
    """Whether any part might look at column names. A plain array is much quicker for the rest."""
    parts = [step for _, step in estimator.steps] if hasattr(estimator, "steps") else None
    if parts is None:
        kind = type(estimator)
        if not kind.__module__.startswith("sklearn.") or kind.__name__ in _NAME_READERS:
            return hasattr(estimator, "fit")
        settings = list(vars(estimator).values())
        listed = [pair[1] for each in settings if isinstance(each, list) for pair in each if _is_named(pair)]
        parts = [each for each in settings + listed if hasattr(each, "fit")]
    return any(map(_selects_by_name, parts))


_NAME_READERS = (
    "ColumnTransformer",
    "FunctionTransformer",
    "HistGradientBoostingClassifier",  # constraints and categories may be given by name
    "HistGradientBoostingRegressor",
)


def _is_named(pair: Any) -> bool:
    return isinstance(pair, tuple) and len(pair) > 1


def _check_task(name: str, estimator: Any, data: Data) -> None:
    last = final_step(estimator)[1]
    kind = last.__sklearn_tags__().estimator_type if hasattr(last, "__sklearn_tags__") else None
    if kind == ("regressor" if data.classes else "classifier"):
        raise InputError(
            f"The model {name!r} is a {kind}, but the task for {data.target!r} is {data.task}; "
            "use another model, or set the task."
        )


def _check_neighbours(candidate: Candidate, smallest_training_set: int) -> None:
    prefix, last = final_step(candidate.estimator)
    if type(last).__name__.startswith("KNeighbors"):
        count = candidate.settings.get(f"{prefix}n_neighbors", last.n_neighbors)
        if isinstance(count, int | np.integer) and count > smallest_training_set:
            raise InputError(
                f"The model {candidate.model!r} asks for {count:,} neighbours, but the smallest training set "
                f"has {smallest_training_set:,} rows; keep K at {smallest_training_set:,} or below."
            )


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if (
        value is None
        or isinstance(value, bool | int | str)
        or (isinstance(value, float) and np.isfinite(value))
    ):
        return value
    return getattr(value, "__name__", None) or " ".join(repr(value).split())


def _shown(key: str, value: Any) -> str:
    if key == "features":
        return " + ".join(value)
    return f"{value:g}" if isinstance(value, float) else str(_plain(value))
