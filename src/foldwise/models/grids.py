"""Spells out the models' grids as candidates for one table."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from math import copysign, prod

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.limits import CANDIDATES
from foldwise.models import estimators
from foldwise.models.builtin import checked_built_in
from foldwise.models.builtin.definition import BuiltIn, Size, Values
from foldwise.models.candidate import Candidate, expand
from foldwise.models.formula_pipelines import check_formula, maximised_likelihood
from foldwise.models.grid_points import COLUMN_KEYS
from foldwise.models.model import Model
from foldwise.models.simplicity import flexibilities
from foldwise.models.spellings import check_heeded, respelled
from foldwise.models.target import TargetScaling, are_counts, fitted_target, is_skewed, natural_floor
from foldwise.models.variants import settings_key


def list_candidates(models: Mapping[str, Model], data: Data, smallest_training_set: int) -> list[Candidate]:
    """Every candidate of every model, checked against the table before anything is fitted."""
    from sklearn import get_config

    models = {name: respelled(name, model, data) for name, model in models.items()}
    grids = {name: _grids(model, data, smallest_training_set) for name, model in models.items()}
    count = sum(prod(map(len, grid.values())) for of_model in grids.values() for grid in of_model)
    CANDIDATES.check(count, subject="The comparison")
    for name, model in models.items():
        check_formula(name, model, data)
    output = get_config()["transform_output"]
    config = {} if output == "default" else {"transform_output": output}
    candidates = [
        candidate
        for name, model in models.items()
        for candidate in expand(name, model, grids[name], data, config, _scaling(model, grids[name], data))
    ]
    for candidate in candidates:
        check_heeded(candidate)
    return candidates


def beyond_grid(
    last: Candidate, key: str, data: Data, smallest: int, *, largest: bool, gain: float
) -> list[Candidate]:
    """More candidates past one at an end of a built-in grid, if the `gain` of its last step is enough."""
    model = last.source
    definition = checked_built_in(model.estimator, data)
    if key not in definition.beyond or gain <= definition.worthwhile:
        return []
    if any(_states(grid, key, definition) for grid in model.grids):
        return []
    grid = {name: [value] for name, value in last.params.items()}
    grid[key] = definition.beyond[key](last.params[key], largest, _size(model, data, smallest))
    return list(expand(last.model, model, [grid], data, {}, last.scaling))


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
        params = {key: value for key, value in candidate.params.items() if key not in COLUMN_KEYS}
        for (key, value), full_key in zip(params.items(), candidate.settings, strict=False):
            seen.setdefault(key, set()).add(settings_key({key: value}))
            if None in flexibilities(final, {full_key: value}).values():
                unknown.add(key)
    return [key for key, values in seen.items() if len(values) > 1 and key in unknown]


def _scaling(model: Model, grids: list[Values], data: Data) -> TargetScaling | None:
    if not model.built_in:
        return None
    definition = checked_built_in(model.estimator, data)
    y, weights = fitted_target(model, data)
    mean_weight = 1.0 if weights is None else float(weights.mean())
    scaling = TargetScaling(weight=mean_weight, trees=definition.is_trees)
    if data.classes or data.past_terms:  # a forecast's target is scaled by what its origin knew
        return scaling
    if definition.is_trees:
        keys = {key.rpartition("__")[2] for grid in grids for key in grid}
        # Another loss may need a positive target. The zero takes the mean's sign, which a seal digests.
        centre = (
            float(y.mean()) if keys.isdisjoint(("loss", "objective", "criterion")) else copysign(0, y.mean())
        )
        scaling = replace(scaling, centre=centre, spread=float(y.std()) or 1.0)
    if definition.floored:
        scaling = replace(scaling, floor=natural_floor(data.y, None if model.transform else y))
    return scaling


def _size(model: Model, data: Data, smallest_training_set: int) -> Size:
    target, _ = fitted_target(model, data)
    predictors = model.predictors(data)
    plain_number = not (data.classes or model.transform)
    return Size(
        data=data,
        rows=smallest_training_set,
        columns=len(predictors),
        dimensions=sum(len(data.levels[name]) - 1 if name in data.levels else 1 for name in predictors),
        spread=float(np.std(target)) or 1.0,
        level=abs(float(np.mean(target))) or 1.0,
        counts=plain_number and are_counts(data.y),
        skewed=plain_number and is_skewed(target),
    )


def _grids(model: Model, data: Data, smallest_training_set: int) -> list[Values]:
    """The stated grids; a built-in model adds its own values for the settings that they leave out."""
    target, _ = fitted_target(model, data)
    if not model.built_in:
        return model.grids
    definition = checked_built_in(model.estimator, data)
    size = _size(model, data, smallest_training_set)
    losses = {loss for grid in model.grids for loss in grid.get("loss", ()) if isinstance(loss, str)}
    if (definition.needs_counts or "poisson" in losses) and target.min() < 0:
        raise InputError(
            f"Poisson regression needs counts, but {data.target!r} has negative values; use 'ridge'."
        )
    if maximised_likelihood(model):
        return model.grids
    completed = []
    for stated in (part for grid in model.grids for part in definition.split_grid(grid, size)):
        defaults = definition.grid(stated, size)
        left_out = {key: values for key, values in defaults.items() if not _states(stated, key, definition)}
        completed.append(stated | left_out)
    return completed


def _states(grid: Values, key: str, definition: BuiltIn) -> bool:
    """Whether a grid has values for a built-in model's key, under any of its spellings."""
    aliases = definition.aliases
    return aliases.get(key, key) in {aliases.get(stated, stated).rpartition("__")[2] for stated in grid}
