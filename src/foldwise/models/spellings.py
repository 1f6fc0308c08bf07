"""A grid's keys, spelled so that every one of them takes effect."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError, unknown
from foldwise.models import estimators
from foldwise.models.builtin import checked_built_in
from foldwise.models.candidate import Candidate
from foldwise.models.estimators.boosters import lightgbm_spellings, spelling_in_force
from foldwise.models.model import Model


def respelled(name: str, model: Model, data: Data) -> Model:
    """The model with each of LightGBM's aliases under the name that is heeded. No setting may come twice."""
    if not any(model.grids):
        return model
    aliases: Mapping[str, str] = {}
    if model.built_in:
        definition = checked_built_in(model.estimator, data)
        aliases = definition.aliases
        path, final = "model__", definition.estimator(data)
    else:
        path, final = estimators.final_step(model.estimator)
    short_names = {setting: alias for alias, setting in aliases.items()}
    grids = []
    for grid in model.grids:
        stated_as: dict[str, str] = {}
        spelled: dict[str, Any] = {}
        for key, values in grid.items():
            bare = aliases.get(key, key).removeprefix(path)
            setting = spelling_in_force(final, bare)
            if stated_as.setdefault(setting, key) != key:
                raise InputError(
                    f"{stated_as[setting]!r} and {key!r} are one setting of {name!r}; give only one."
                )
            spelled[key if setting == bare else short_names.get(setting, setting)] = values
        grids.append(spelled)
    return replace(model, grid=grids)


def check_heeded(candidate: Candidate) -> None:
    """Refuse a setting that LightGBM doesn't have, which it would take without a word."""
    path, final = estimators.final_step(candidate.variant)
    if not estimators.is_lightgbm(final):
        return
    known = {*estimators.arguments_of(final, "__init__"), *lightgbm_spellings()} - {"self", "kwargs"}
    for key in candidate.settings:
        setting = key.removeprefix(path)
        if key.startswith(path) and "__" not in setting and setting not in known:
            raise unknown(f"setting of {candidate.model!r} called", setting, sorted(known))
