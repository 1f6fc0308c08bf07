"""Spells out the models' grids as candidates for one table."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from math import prod

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.limits import CANDIDATES
from foldwise.geometry.points import Points
from foldwise.models import builtin, estimators
from foldwise.models.background import presence_weight
from foldwise.models.candidate import COLUMN_KEYS, Candidate, expand
from foldwise.models.default_grids import Size, Values, gam_losses
from foldwise.models.model import Model
from foldwise.models.simplicity import flexibilities
from foldwise.models.target import Units, are_counts, fitted_target, is_skewed, natural_floor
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
        for each in expand(name, model, grids[name], data, config, _units(model, grids[name], data))
    ]


def beyond_grid(
    last: Candidate, key: str, data: Data, smallest: int, *, largest: bool, gain: float
) -> list[Candidate]:
    """More candidates past one at an end of a built-in grid, if the `gain` of its last step is enough."""
    model, entry = last.source, builtin.built_in(last.source.estimator, data)
    stated = {entry.aliases.get(each, each).rpartition("__")[2] for grid in model.grids for each in grid}
    if key not in entry.beyond or entry.aliases.get(key, key) in stated or gain <= entry.worthwhile:
        return []
    grid = {name: [value] for name, value in last.params.items()}
    grid[key] = entry.beyond[key](last.params[key], largest, _size(model, data, smallest))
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
        params = {key: value for key, value in candidate.params.items() if key not in COLUMN_KEYS}
        for (key, value), full_key in zip(params.items(), candidate.settings, strict=False):
            seen.setdefault(key, set()).add(settings_key({key: value}))
            if None in flexibilities(final, {full_key: value}).values():
                unknown.add(key)
    return [key for key, values in seen.items() if len(values) > 1 and key in unknown]


def _units(model: Model, grids: list[Values], data: Data) -> Units | None:
    if not model.built_in:
        return None
    entry, (y, weights) = builtin.built_in(model.estimator, data), fitted_target(model, data)
    units = Units(weight=1.0 if weights is None else float(weights.mean()), trees=bool(entry.trees))
    if entry.trees and not data.classes:
        keys = {key.rpartition("__")[2] for grid in grids for key in grid}
        centred = keys.isdisjoint(("loss", "objective", "criterion"))
        units = replace(units, centre=float(y.mean()) * centred, spread=float(y.std()) or 1.0)
    if data.classes or not entry.floored:
        return units
    return replace(units, floor=natural_floor(data.y, None if model.transform else y))


def _size(model: Model, data: Data, smallest_training_set: int) -> Size:
    target, as_is = fitted_target(model, data)[0], not (data.classes or model.transform)
    return Size(
        rows=smallest_training_set,
        columns=len(model.predictors(data)),
        dimensions=sum(
            len(data.levels[name]) - 1 if name in data.levels else 1 for name in model.predictors(data)
        ),
        classes=len(data.classes),
        spread=float(np.std(target)) or 1.0,
        level=abs(float(np.mean(target))) or 1.0,
        counts=as_is and are_counts(data.y),
        skewed=as_is and is_skewed(target),
        presences=int(np.sum(data.y == data.positive)) * data.kind.balances_classes,
        presence_weight=presence_weight(data),
        extent=_extent(data) if model.estimator == "kriging" else 0.0,
    )


def _extent(data: Data) -> float:
    """Of most of the rows, since one stray place would stretch every range."""
    if data.coords is None:
        return 1.0  # it is refused when its terms are made
    xyz = Points.of(data.coords, lonlat=data.lonlat).xyz
    spans = (np.ptp(np.quantile(xyz, [tail, 1 - tail], axis=0), axis=0) for tail in (0.02, 0))
    return next((float(each) for each in map(np.linalg.norm, spans) if each), 1.0)


def _grids(model: Model, data: Data, smallest_training_set: int) -> list[Values]:
    """The stated grids; a built-in model adds its own values for the settings that they leave out."""
    target, _ = fitted_target(model, data)
    if not model.built_in:
        return model.grids
    entry, size = builtin.built_in(model.estimator, data), _size(model, data, smallest_training_set)
    losses = {each for grid in model.grids for each in grid.get("loss", ()) if isinstance(each, str)}
    if "poisson" in (model.estimator, *losses) and target.min() < 0:
        raise InputError(
            f"Poisson regression needs counts, but {data.target!r} has negative values; use 'ridge'."
        )
    stated = model.grids
    if model.estimator == "gam" and not data.classes:  # its penalties depend on its loss
        stated = [{**grid, "loss": [loss]} for grid in stated for loss in grid.get("loss", gam_losses(size))]
    if model.estimator == "forest":  # and its leaves on its balance
        stated = [{"balance": [True], **grid} if data.kind.balances_classes else grid for grid in stated]
        stated = [each for grid in stated for each in _one_for_each(grid, "balance")]
    completed = []
    for grid in stated:
        defaults = entry.grid(
            replace(size, **{key: grid[key][0] for key in ("loss", "balance") if key in grid})
        )
        named = {entry.aliases.get(key, key).rpartition("__")[2] for key in grid}
        completed.append(
            grid | {key: each for key, each in defaults.items() if entry.aliases.get(key, key) not in named}
        )
    return completed


def _one_for_each(grid: Values, key: str) -> list[Values]:
    return [{**grid, key: [value]} for value in grid[key]] if key in grid else [grid]
