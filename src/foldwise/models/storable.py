"""Whether a study could fit a model again from its recipe."""

from collections.abc import Iterable, Mapping
from numbers import Real

from foldwise.core.data import Data
from foldwise.core.notes import Note
from foldwise.models import estimators
from foldwise.models.blend import Blend
from foldwise.models.candidate import Candidate
from foldwise.models.grid_points import COLUMN_KEYS
from foldwise.models.grids import list_candidates
from foldwise.models.model import Model
from foldwise.models.recipes import allow_list
from foldwise.models.recipes.recipe import foreign_names, stated_settings


def check_storable(models: Mapping[str, Model], data: Data) -> list[Note]:
    """A note for each model that a study can't hold whole. It fits nothing."""
    stated = {
        name: model
        for name, model in models.items()
        if not model.built_in or any(grid.keys() - COLUMN_KEYS for grid in model.grids)
    }
    return storage_notes(list_candidates(stated, data, len(data))) if stated else []


def storage_notes(candidates: Iterable[Candidate]) -> list[Note]:
    """A note for each of these candidates, or of a blend's members, that a study can't hold whole."""
    unlike = {}
    for candidate in candidates:
        for member in candidate.members if isinstance(candidate, Blend) else [candidate]:
            # Any number can be stored, so members that differ only in numbers need one look.
            settings = [(key, isinstance(value, Real) or id(value)) for key, value in member.settings.items()]
            unlike[member.model, *settings] = member
    return list(dict.fromkeys(filter(None, map(_note, unlike.values()))))


def _note(candidate: Candidate) -> Note | None:
    if foreign := list(dict.fromkeys(foreign_names(candidate.to_recipe()))):
        return Note("model-has-code", model=candidate.model, foreign=foreign)
    dropped = [
        name
        for part in estimators.parts(candidate.build(None))
        if estimators.is_booster(part)
        for name, value in stated_settings(part).items()
        if not allow_list.restores(part, name, value)
    ]
    return Note("model-settings-not-stored", model=candidate.model, settings=dropped) if dropped else None
