"""Whether a study could fit a model again from its recipe."""

from collections.abc import Iterable, Mapping
from numbers import Real

from foldwise.core.data import Data
from foldwise.core.errors import listing
from foldwise.models import estimators
from foldwise.models.blend import Blend
from foldwise.models.candidate import COLUMN_KEYS, Candidate
from foldwise.models.grids import list_candidates
from foldwise.models.model import Model
from foldwise.models.recipes import allow_list
from foldwise.models.recipes.recipe import foreign_names, stated_settings


def check_storable(models: Mapping[str, Model], data: Data) -> list[str]:
    """A sentence for each model that a study can't hold whole. It fits nothing."""
    stated = {
        name: model
        for name, model in models.items()
        if not model.built_in or any(grid.keys() - COLUMN_KEYS for grid in model.grids)
    }
    return storage_notes(list_candidates(stated, data, len(data))) if stated else []


def storage_notes(candidates: Iterable[Candidate]) -> list[str]:
    """A sentence for each of these candidates, or of a blend's members, that a study can't hold whole."""
    unlike = {}
    for candidate in candidates:
        for member in candidate.members if isinstance(candidate, Blend) else [candidate]:
            # Any number can be stored, so members that differ only in numbers need one look.
            settings = [(key, isinstance(value, Real) or id(value)) for key, value in member.settings.items()]
            unlike[member.model, *settings] = member
    return list(dict.fromkeys(filter(None, map(_note, unlike.values()))))


def _note(candidate: Candidate) -> str | None:
    if foreign := list(dict.fromkeys(foreign_names(candidate.to_recipe()))):
        return (
            f"The model {candidate.model!r} can't be stored, because a study never stores code and it uses "
            f"{listing(foreign)}. If it is chosen, `foldwise predict` and `foldwise test` will refuse; use "
            "selection.fit() and study.test(selection) in the script that defines it."
        )
    dropped = [
        name
        for part in estimators.parts(candidate.build(None))
        if estimators.is_booster(part)
        for name, value in stated_settings(part).items()
        if not allow_list.restores(part, name, value)
    ]
    if not dropped:
        return None
    return (
        f"The model {candidate.model!r} can't be stored whole, because a study restores only settings that "
        f"are known to name no file, host or plugin, and not {listing(dropped)}. If the fit depends on that, "
        "`foldwise predict` and `foldwise test` will refuse; leave it out, or use selection.fit() in Python."
    )
