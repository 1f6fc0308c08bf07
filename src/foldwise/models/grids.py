"""Spells out the models' grids as candidates for one table."""

from collections.abc import Hashable, Iterable, Mapping
from math import prod
from typing import Any

import numpy as np

from foldwise.data import Data
from foldwise.errors import InputError
from foldwise.limits import CANDIDATES
from foldwise.models import builtin, estimators
from foldwise.models.candidate import Candidate, expand
from foldwise.models.model import Model
from foldwise.models.simplicity import flexibilities
from foldwise.models.target import Units, fitted_target
from foldwise.models.variants import settings_key


def list_candidates(models: Mapping[str, Model], data: Data, smallest_training_set: int) -> list[Candidate]:
    """Every candidate of every model, checked against the table before anything is fitted."""
    from sklearn import get_config

    grids = {name: _grids(model, data, smallest_training_set) for name, model in models.items()}
    count = sum(prod(map(len, grid.values())) for each in grids.values() for grid in each)
    CANDIDATES.check(count, subject="The comparison")
    output = get_config()["transform_output"]
    config = {} if output == "default" else {"transform_output": output}
    return [
        each
        for name, model in models.items()
        for each in expand(name, model, grids[name], data, config, _units(model, data))
    ]


def beyond_grid(last: Candidate, key: str, largest: bool, data: Data, smallest: int) -> list[Candidate]:
    """Further candidates past one at an end of its grid; none unless that grid is a built-in model's own."""
    model = last.source
    entry = builtin.built_in(model.estimator, data) if model.built_in else None
    if entry is None or key not in entry.beyond or any(key in grid for grid in model.grids):
        return []
    size = builtin.size_of(fitted_target(model, data)[0], smallest)
    grid = {name: [value] for name, value in last.params.items()}
    grid[key] = entry.beyond[key](last.params[key], largest, size)
    return list(expand(last.model, model, [grid], data, {}, last.units))


def check_neighbours(candidates: Iterable[Candidate], smallest: int) -> None:
    """Refuse a K that the smallest training set can't supply."""
    for candidate in candidates:
        path, last = estimators.final_step(candidate.variant)
        if not estimators.counts_neighbours(last):
            continue
        count = candidate.settings.get(f"{path}n_neighbors", last.n_neighbors)
        if isinstance(count, int | np.integer) and count > smallest:
            raise InputError(
                f"The model {candidate.model!r} asks for {count:,} neighbours, but the smallest training set "
                f"has {smallest:,} rows; keep K at {smallest:,} or below."
            )


def unordered_settings(candidates: Iterable[Candidate]) -> list[str]:
    """The keys that vary among one model's candidates without a known simpler direction."""
    seen: dict[str, set[Hashable]] = {}
    unknown = set()
    for candidate in candidates:
        final = estimators.final_step(candidate.variant)[1]
        for (key, value), full_key in zip(candidate.params.items(), candidate.settings, strict=False):
            if key != "features":
                seen.setdefault(key, set()).add(settings_key({key: value}))
                if None in flexibilities(final, {full_key: value}).values():
                    unknown.add(key)
    return [key for key, values in seen.items() if len(values) > 1 and key in unknown]


def _units(model: Model, data: Data) -> Units | None:
    if not model.built_in:
        return None
    return Units.of(*fitted_target(model, data), trees=builtin.built_in(model.estimator, data).trees)


def _grids(model: Model, data: Data, smallest_training_set: int) -> list[dict[str, list[Any]]]:
    """The stated grids; a built-in model adds its own values for the settings that they leave out."""
    target, _ = fitted_target(model, data)
    if not model.built_in:
        return model.grids
    entry = builtin.built_in(model.estimator, data)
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
